//! A code object as `llvm-objdump` and the loader see it. Nothing here uses the crate under test.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::llvm;

/// One instruction, as `llvm-objdump` prints it.
#[derive(Debug)]
pub struct Line {
    pub address: u64,
    pub size: u64,
    pub text: String,
}

pub struct Listing {
    /// All instructions of the code object, sorted by address.
    pub lines: Vec<Line>,
    pub symbols: HashMap<String, u64>,
    /// The name and size of each function, by address.
    pub functions: BTreeMap<u64, (String, u64)>,
    /// The code object's memory image after loading at address 0, before relocations are applied.
    pub image: Vec<u8>,
    /// For each relocation, the address at which the loader stores a pointer, and the address that
    /// the pointer has.
    pub pointers: Vec<(u64, u64)>,
    pub sections: HashMap<String, Range<u64>>,
}

pub fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits.trim_start_matches("0x"), 16)
        .unwrap_or_else(|_| panic!("not hexadecimal: {digits}"))
}

/// Reads the little-endian number of `width` bytes at `offset`.
pub fn field(bytes: &[u8], offset: u64, width: usize) -> u64 {
    bytes[offset as usize..][..width]
        .iter()
        .rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn set_field(bytes: &mut [u8], offset: u64, width: usize, value: u64) {
    bytes[offset as usize..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
}

/// The file offset of each `PT_LOAD` header.
pub fn load_headers(file: &[u8]) -> Vec<u64> {
    let headers = (0..field(file, 56, 2)).map(|index| field(file, 32, 8) + 56 * index);
    headers
        .filter(|&header| field(file, header, 4) == 1)
        .collect()
}

/// Where the byte at `address` is in the file.
pub fn offset_of(file: &[u8], address: u64) -> u64 {
    let header = load_headers(file)
        .into_iter()
        .rfind(|header| field(file, header + 16, 8) <= address)
        .unwrap();
    field(file, header + 8, 8) + address - field(file, header + 16, 8)
}

/// Builds a code object's memory image as ROCr does, in one allocation that ends with the last
/// segment in the program header table.
fn load(file: &[u8]) -> Vec<u8> {
    let headers = load_headers(file);
    let last = headers.last().unwrap();
    let mut image = vec![0; (field(file, last + 16, 8) + field(file, last + 40, 8)) as usize];
    for header in headers {
        let [offset, address, size] = [8, 16, 32].map(|at| field(file, header + at, 8) as usize);
        image[address..][..size].copy_from_slice(&file[offset..][..size]);
    }
    image
}

impl Listing {
    pub fn of(file: &[u8]) -> Self {
        let text = llvm::printed("llvm-objdump-22 -h -t -R -d -z in", file);
        let (tables, code) = text.split_once("Disassembly of section").unwrap();
        let mut listing = Self {
            lines: code.lines().filter_map(Line::parse).collect(),
            symbols: HashMap::new(),
            functions: BTreeMap::new(),
            image: load(file),
            pointers: Vec::new(),
            sections: HashMap::new(),
        };
        listing.lines.sort_by_key(|line| line.address);
        for row in tables.lines() {
            match row.split_whitespace().collect::<Vec<_>>()[..] {
                [place, kind, value] if kind.starts_with("R_AMDGPU") => {
                    let split = value.find(['+', '-']).unwrap_or(value.len());
                    let base = listing.symbols.get(&value[..split]).copied().unwrap_or(0);
                    let addend = if split < value.len() {
                        number(value[split..].trim_start_matches('+'))
                    } else {
                        0
                    };
                    listing
                        .pointers
                        .push((hex(place), base.wrapping_add(addend)));
                }
                [address, _, kind @ ("F" | "O"), _, size, .., name] => {
                    listing.symbols.insert(name.to_owned(), hex(address));
                    if kind == "F" {
                        listing
                            .functions
                            .insert(hex(address), (name.to_owned(), hex(size)));
                    }
                }
                [index, name, size, address, ..]
                    if index.parse::<u8>().is_ok() && name.starts_with('.') =>
                {
                    listing
                        .sections
                        .insert(name.to_owned(), hex(address)..hex(address) + hex(size));
                }
                _ => {}
            }
        }
        listing
    }

    /// The listing of `input` once it is patched by `rules`.
    pub fn patched(input: &[u8], rules: &str) -> Self {
        Self::of(&crate::patched(input, rules))
    }

    /// The instructions from `address` on, or none if no instruction starts there.
    pub fn from(&self, address: u64) -> &[Line] {
        self.lines
            .binary_search_by_key(&address, |line| line.address)
            .map_or(&[], |index| &self.lines[index..])
    }

    /// The instructions of the function that starts at `address`.
    pub fn body(&self, address: u64) -> &[Line] {
        let (lines, end) = (self.from(address), address + self.functions[&address].1);
        &lines[..lines.partition_point(|line| line.address < end)]
    }

    /// The text of the function of this name.
    pub fn text(&self, name: &str) -> Vec<&str> {
        self.body(self.symbols[name])
            .iter()
            .map(|line| line.text.as_str())
            .collect()
    }

    /// Where the GPU starts the kernel whose descriptor is at `descriptor`.
    pub fn entry(&self, descriptor: u64) -> u64 {
        descriptor.wrapping_add(field(&self.image, descriptor + 16, 8))
    }
}

/// Parses a numeric operand such as `4`, `-1`, `0x10` or `lit64(0x10)`.
pub fn number(text: &str) -> u64 {
    let text = text
        .split_once('(')
        .map_or(text, |(_, inner)| inner.trim_end_matches(')'));
    match text.strip_prefix('-') {
        Some(magnitude) => number(magnitude).wrapping_neg(),
        None if text.starts_with("0x") => hex(text),
        None => text
            .parse()
            .unwrap_or_else(|_| panic!("not a number: {text}")),
    }
}

impl Line {
    fn parse(row: &str) -> Option<Self> {
        let row = row.strip_prefix('\t')?;
        let slash = row.rfind('/')?;
        let (address, words) = row[slash + 2..].split_once(':')?;
        let words = words.split(['<', ';']).next()?.trim();
        let text = row[..slash - 1].trim_ascii_end().to_owned();
        Some(Self {
            address: hex(address),
            size: (words.len() as u64 + 1) / 9 * 4,
            text,
        })
    }

    pub fn mnemonic(&self) -> &str {
        self.text
            .split_once(' ')
            .map_or(&self.text, |(mnemonic, _)| mnemonic)
    }

    /// Splits the instruction into its text up to the last operand, and that operand as a number.
    pub fn split_constant(&self) -> (&str, u64) {
        let (head, constant) = self.text.rsplit_once(' ').unwrap();
        (head, number(constant))
    }

    /// If this is the `s_add_i32` of two numbers with which Tensile's kernels get the distance of a
    /// jump, returns its text up to those numbers, and their sum.
    pub fn distance(&self) -> Option<(&str, u64)> {
        let [head, first, second] = self.text.split(", ").collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_sum = matches!(self.mnemonic(), "s_add_i32" | "s_add_co_i32");
        (is_sum && !first.starts_with('s')).then(|| {
            let sum = number(first).wrapping_add(number(second));
            (head, i64::from(sum as i32) as u64)
        })
    }

    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    /// The address that this instruction jumps to, if it is a branch with a 16-bit offset.
    pub fn branch_target(&self) -> Option<u64> {
        let is_branch = ["s_branch", "s_cbranch_", "s_call_"]
            .iter()
            .any(|prefix| self.text.starts_with(prefix));
        is_branch.then(|| {
            self.end()
                .wrapping_add_signed(4 * i64::from(self.split_constant().1 as i16))
        })
    }
}

/// Whether a mnemonic reads or writes memory.
pub fn is_memory(mnemonic: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "global_",
        "flat_",
        "scratch_",
        "buffer_",
        "tbuffer_",
        "image_",
        "ds_",
        "lds_",
        "tensor_",
        "cluster_",
        "s_load_",
        "s_store_",
        "s_buffer_",
        "s_scratch_",
        "s_atomic_",
        "s_dcache_",
        "s_gl1_inv",
        "s_mem",
        "s_atc_",
        "s_prefetch_",
        "s_get_waveid_in_workgroup",
    ];
    PREFIXES.iter().any(|prefix| mnemonic.starts_with(prefix))
}

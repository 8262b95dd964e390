//! Runs one work-item of a kernel from `llvm-objdump` text. It knows the integer instructions
//! of the fixtures, and stops at any other.

use std::collections::HashMap;

use crate::listing::{Line, Listing, field, number, set_field};

/// The address at which the interpreter loads a code object. It lies just under a multiple of 4
/// GiB, so that address arithmetic has to carry into the upper 32 bits.
const BASE: u64 = 0x7f00_ffff_c000;
const OUTPUTS: u64 = 8;

/// The results that an interpreted kernel left in memory.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub out: Vec<u32>,
    pub counter: u32,
    pub zeroed: u32,
}

struct Machine {
    memory: Vec<u8>,
    registers: HashMap<(char, u64), u32>,
    scc: bool,
}

/// Interprets `kernel(out, n)`, and returns its results with the list of instructions that it
/// executed.
pub fn run<'a>(listing: &'a Listing, kernel: &str, n: u32) -> (Outcome, Vec<&'a Line>) {
    let mut memory = listing.image.clone();
    for &(place, target) in &listing.pointers {
        set_field(&mut memory, place, 8, BASE + target);
    }
    let arguments = (memory.len() as u64).next_multiple_of(16);
    let out = arguments + 16;
    memory.resize((out + 4 * OUTPUTS) as usize, 0);
    set_field(&mut memory, arguments, 8, BASE + out);
    set_field(&mut memory, arguments + 8, 4, n.into());

    // The GPU passes the pointer to a kernel's arguments in the scalar registers after those other
    // ones that the kernel's descriptor asks for.
    let descriptor = listing.symbols[&format!("{kernel}.kd")];
    let wanted = field(&memory, descriptor + 56, 1);
    let first = 4 * (wanted & 1) + (wanted & 2) + (wanted & 4) / 2;
    let mut machine = Machine {
        memory,
        registers: HashMap::new(),
        scc: false,
    };
    machine.set(&format!("s[{first}:{}]", first + 1), BASE + arguments);

    let mut executed = Vec::new();
    let mut pc = Some(listing.entry(descriptor));
    while let Some(address) = pc {
        assert!(executed.len() < 1_000_000, "the kernel does not end");
        let line = listing
            .from(address)
            .first()
            .unwrap_or_else(|| panic!("jumped to {address:#x}"));
        executed.push(line);
        pc = machine.step(line);
    }
    let word = |address| field(&machine.memory, address, 4) as u32;
    let out = (0..OUTPUTS).map(|index| word(out + 4 * index)).collect();
    (
        Outcome {
            out,
            counter: word(listing.symbols["counter"]),
            zeroed: word(listing.symbols["zeroed"]),
        },
        executed,
    )
}

/// The registers of an operand such as `v3` or `s[4:5]`.
fn registers(operand: &str) -> Option<Vec<(char, u64)>> {
    let file = operand.chars().next().filter(|file| "sv".contains(*file))?;
    let numbers = operand[1..].trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(
        (first.parse().ok()?..=last.parse().ok()?)
            .map(|index| (file, index))
            .collect(),
    )
}

impl Machine {
    fn get(&self, operand: &str) -> u64 {
        match registers(operand) {
            Some(names) => names.iter().rfold(0, |value, name| {
                value << 32 | u64::from(*self.registers.get(name).unwrap_or(&0))
            }),
            None if operand == "null" => 0,
            None => number(operand),
        }
    }

    fn set(&mut self, operand: &str, value: u64) {
        for (half, name) in registers(operand)
            .unwrap_or_else(|| panic!("cannot write {operand}"))
            .into_iter()
            .enumerate()
        {
            self.registers.insert(name, (value >> (32 * half)) as u32);
        }
    }

    fn load(&mut self, destination: &str, address: u64) {
        for (index, name) in (0..).zip(registers(destination).unwrap()) {
            self.registers.insert(
                name,
                field(&self.memory, address - BASE + 4 * index, 4) as u32,
            );
        }
    }

    /// Executes a line and gives the next address, or `None` at the end of the program.
    fn step(&mut self, line: &Line) -> Option<u64> {
        let mut next = line.end();
        // The two operations of a dual instruction are executed one after the other. That is safe,
        // because compilers never pair operations that depend on each other.
        for text in line.text.split(" :: ") {
            let words: Vec<_> = text
                .split([' ', ','])
                .filter(|word| !word.is_empty())
                .collect();
            let (name, operands) = (
                words[0].trim_end_matches("_e32").replace("_dual", ""),
                &words[1..],
            );
            let wide = |index: usize| self.get(operands[index]);
            let word = |index: usize| wide(index) & 0xffff_ffff;
            let global = |offset: usize| {
                let scale = if operands.contains(&"scale_offset") {
                    4
                } else {
                    1
                };
                wide(2)
                    + scale * word(offset)
                    + operands
                        .iter()
                        .find_map(|o| o.strip_prefix("offset:"))
                        .map_or(0, number)
            };
            match &*name {
                "s_endpgm" => return None,
                "s_nop" | "s_clause" | "s_delay_alu" | "s_sendmsg" | "s_setreg_imm32_b32"
                | "s_setreg_b32" => {}
                _ if name.starts_with("s_wait")
                    || operands
                        .first()
                        .is_some_and(|o| o.starts_with("flat_scratch")) => {}
                "s_mov_b32" | "s_mov_b64" | "v_mov_b32" => self.set(operands[0], wide(1)),
                "s_sext_i32_i16" => self.set(operands[0], i64::from(word(1) as i16) as u64),
                "s_add_u32" | "s_add_co_u32" | "s_addc_u32" | "s_add_co_ci_u32" => {
                    let carry = self.scc && matches!(&*name, "s_addc_u32" | "s_add_co_ci_u32");
                    let sum = word(1) + word(2) + u64::from(carry);
                    self.scc = sum >> 32 != 0;
                    self.set(operands[0], sum);
                }
                "s_sub_u32" | "s_sub_co_u32" | "s_subb_u32" | "s_sub_co_ci_u32" => {
                    let borrow = self.scc && matches!(&*name, "s_subb_u32" | "s_sub_co_ci_u32");
                    let difference = word(1).wrapping_sub(word(2) + u64::from(borrow));
                    self.scc = difference >> 32 != 0;
                    self.set(operands[0], difference);
                }
                "s_abs_i32" => self.set(operands[0], (word(1) as i32).unsigned_abs().into()),
                "s_cmp_ge_i32" => self.scc = word(0) as i32 >= word(1) as i32,
                "s_add_i32" | "s_add_co_i32" | "s_add_nc_u64" | "v_add_u32" | "v_add_nc_u32" => {
                    self.set(operands[0], wide(1).wrapping_add(wide(2)))
                }
                "v_and_b32" => self.set(operands[0], word(1) & word(2)),
                "v_xor_b32" => self.set(operands[0], word(1) ^ word(2)),
                "v_or3_b32" => self.set(operands[0], word(1) | word(2) | word(3)),
                "v_lshlrev_b32" => self.set(operands[0], word(2) << word(1)),
                "v_lshl_add_u32" => self.set(operands[0], (word(1) << word(2)) + word(3)),
                "s_cmp_eq_u32" => self.scc = word(0) == word(1),
                "s_cmp_lg_u32" => self.scc = word(0) != word(1),
                "s_branch" => next = line.branch_target()?,
                "s_cbranch_scc0" | "s_cbranch_scc1" if self.scc == name.ends_with('1') => {
                    next = line.branch_target()?
                }
                "s_cbranch_scc0" | "s_cbranch_scc1" => {}
                "s_add_pc_i64" => next = next.wrapping_add(wide(0)),
                "s_getpc_b64" | "s_get_pc_i64" => self.set(operands[0], BASE + next),
                "s_setpc_b64" | "s_set_pc_i64" => next = wide(0) - BASE,
                "s_swappc_b64" | "s_swap_pc_i64" => {
                    next = wide(1) - BASE;
                    self.set(operands[0], BASE + line.end());
                }
                _ if name.starts_with("s_load_") => self.load(operands[0], wide(1) + word(2)),
                "global_load_dword" | "global_load_b32" => self.load(operands[0], global(1)),
                "global_store_dword" | "global_store_b32" => {
                    let (address, value) = (global(0), word(1));
                    set_field(&mut self.memory, address - BASE, 4, value);
                }
                _ => panic!("the interpreter does not know `{}`", line.text),
            }
        }
        Some(next)
    }
}

//! The MessagePack note in which the compiler describes each kernel.
//!
//! The note is read as a stream, with no tree built from it, so neither deep nesting nor a large
//! size costs memory.

use object::read::elf::SectionHeader as _;
use rmp::{Marker, decode};

use crate::elf::LE;
use crate::{CodeObject, Error, Result};

const NT_AMDGPU_METADATA: u32 = 32;

/// The resources of one kernel. Its serialised form is what `aqltap inspect --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol, still mangled, without `.kd`.
    pub name: String,
    /// Scalar registers of a wavefront.
    pub sgprs: u64,
    /// Vector registers of a work-item. On gfx90a and later CDNA this includes `agprs`.
    pub vgprs: u64,
    /// Accumulation registers of a work-item.
    pub agprs: u64,
    /// Static LDS of a work-group.
    pub lds_bytes: u64,
    /// Static scratch of a work-item.
    pub scratch_bytes: u64,
    /// Whether it needs more scratch than that, for recursion or indirect calls.
    pub dynamic_stack: bool,
    /// The size of its arguments, hidden ones included.
    pub kernarg_bytes: u64,
    /// Work-items in a wavefront.
    pub wavefront_size: u64,
}

/// The kernels that the metadata of `object` lists.
pub fn kernels(object: &CodeObject) -> Result<Vec<Kernel>> {
    let corrupt = |error: object::Error| Error::corrupt(error.to_string());
    let mut kernels = Vec::new();
    let descriptors = object
        .functions()
        .iter()
        .map(|function| function.descriptors.len())
        .sum();
    for section in object.elf.sections {
        let Some(mut notes) = section.notes(LE, object.elf.bytes).map_err(corrupt)? else {
            continue;
        };
        while let Some(note) = notes.next().map_err(corrupt)? {
            if note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA {
                Reader(note.desc())
                    .document(&mut kernels, descriptors)
                    .ok_or_else(|| {
                        Error::corrupt(
                            "the kernel metadata is malformed, or lists kernels that are not there",
                        )
                    })?;
            }
        }
    }
    Ok(kernels)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn document(&mut self, kernels: &mut Vec<Kernel>, most: usize) -> Option<()> {
        for _ in 0..decode::read_map_len(&mut self.0).ok()? {
            if self.string()? != b"amdhsa.kernels" {
                self.skip()?;
                continue;
            }
            for _ in 0..decode::read_array_len(&mut self.0).ok()? {
                kernels.push(self.kernel().filter(|_| kernels.len() < most)?);
            }
        }
        Some(())
    }

    fn kernel(&mut self) -> Option<Kernel> {
        let mut kernel = Kernel::default();
        for _ in 0..decode::read_map_len(&mut self.0).ok()? {
            match self.string()? {
                b".symbol" => {
                    let symbol = self.string()?;
                    kernel.name =
                        String::from_utf8_lossy(symbol.strip_suffix(b".kd").unwrap_or(symbol))
                            .into_owned();
                }
                b".sgpr_count" => kernel.sgprs = self.number()?,
                b".vgpr_count" => kernel.vgprs = self.number()?,
                b".agpr_count" => kernel.agprs = self.number()?,
                b".group_segment_fixed_size" => kernel.lds_bytes = self.number()?,
                b".private_segment_fixed_size" => kernel.scratch_bytes = self.number()?,
                b".kernarg_segment_size" => kernel.kernarg_bytes = self.number()?,
                b".wavefront_size" => kernel.wavefront_size = self.number()?,
                b".uses_dynamic_stack" => {
                    kernel.dynamic_stack = decode::read_bool(&mut self.0).ok()?
                }
                _ => self.skip()?,
            }
        }
        Some(kernel)
    }

    fn number(&mut self) -> Option<u64> {
        decode::read_int(&mut self.0).ok()
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = decode::read_str_len(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }

    /// Skips one MessagePack value, with all that is nested in it. Every turn of the loop consumes
    /// at least one byte, so a hostile count cannot make it run for long.
    fn skip(&mut self) -> Option<()> {
        use Marker::*;
        let mut values = 1u64;
        while values > 0 {
            let input = &mut self.0;
            let (children, bytes) = match Marker::from_u8(*input.first()?) {
                FixArray(_) | Array16 | Array32 => {
                    (u64::from(decode::read_array_len(input).ok()?), 0)
                }
                FixMap(_) | Map16 | Map32 => (2 * u64::from(decode::read_map_len(input).ok()?), 0),
                FixStr(_) | Str8 | Str16 | Str32 => (0, decode::read_str_len(input).ok()?),
                Bin8 | Bin16 | Bin32 => (0, decode::read_bin_len(input).ok()?),
                FixPos(_) | FixNeg(_) | Null | True | False => (0, 1),
                U8 | I8 => (0, 2),
                U16 | I16 => (0, 3),
                U32 | I32 | F32 => (0, 5),
                U64 | I64 | F64 => (0, 9),
                _ => (0, decode::read_ext_meta(input).ok()?.size),
            };
            input.split_off(..bytes as usize)?;
            values = (values - 1).checked_add(children)?;
        }
        Some(())
    }
}

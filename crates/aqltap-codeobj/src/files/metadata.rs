//! The resources of each kernel, from the note in which the compiler describes them.

use aqltap_metadata::{NOTE_NAME, NOTE_TYPE, Reader};
use object::read::elf::SectionHeader as _;

use crate::elf::LE;
use crate::{CodeObject, Error, Result};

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
            if note.name() == NOTE_NAME && note.n_type(LE).0 == NOTE_TYPE {
                list_kernels(note.desc(), &mut kernels, descriptors).ok_or_else(|| {
                    Error::corrupt(
                        "the kernel metadata is malformed, or lists kernels that are not there",
                    )
                })?;
            }
        }
    }
    Ok(kernels)
}

fn list_kernels(note: &[u8], kernels: &mut Vec<Kernel>, most: usize) -> Option<()> {
    Reader::new(note).kernels(|reader| {
        kernels.push(kernel(reader).filter(|_| kernels.len() < most)?);
        Some(())
    })
}

fn kernel(reader: &mut Reader<'_>) -> Option<Kernel> {
    let mut kernel = Kernel::default();
    reader.map(|reader, key| {
        match key {
            b".symbol" => kernel.name = String::from_utf8_lossy(reader.symbol()?).into_owned(),
            b".sgpr_count" => kernel.sgprs = reader.number()?,
            b".vgpr_count" => kernel.vgprs = reader.number()?,
            b".agpr_count" => kernel.agprs = reader.number()?,
            b".group_segment_fixed_size" => kernel.lds_bytes = reader.number()?,
            b".private_segment_fixed_size" => kernel.scratch_bytes = reader.number()?,
            b".kernarg_segment_size" => kernel.kernarg_bytes = reader.number()?,
            b".wavefront_size" => kernel.wavefront_size = reader.number()?,
            b".uses_dynamic_stack" => kernel.dynamic_stack = reader.boolean()?,
            _ => reader.skip()?,
        }
        Some(())
    })?;
    Some(kernel)
}

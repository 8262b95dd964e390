//! Lays out the block of arguments for a kernel that a tool launches.

use std::io;

use aqltap_metadata::{Parameter, ParameterKind};

use super::launch::Size;
use crate::hsa::Kernel;
use crate::os::invalid;

/// The hidden arguments that lead to a service of HIP's. A kernel has one only if it may use the
/// service, and would fault on a null pointer.
const SERVICES: [&str; 3] = [
    "hidden_hostcall_buffer",
    "hidden_heap_v1",
    "hidden_printf_buffer",
];

/// A kernel's parameters, with the block of arguments that a dispatch has for them.
pub(super) struct Given<'a> {
    pub parameters: &'a [Parameter],
    pub block: Vec<u8>,
}

fn is_hidden(parameter: &Parameter) -> bool {
    parameter.kind == ParameterKind::Hidden
}

fn place(parameter: &Parameter) -> std::ops::Range<usize> {
    let start = parameter.offset as usize;
    start..start + parameter.bytes as usize
}

pub(super) fn parameters_of(kernel: &Kernel) -> io::Result<&[Parameter]> {
    let parameters = kernel.parameters();
    let parameters =
        parameters.ok_or_else(|| invalid(format!("{} has no metadata", kernel.name())))?;
    if (parameters.iter()).any(|it| place(it).end > kernel.kernarg_bytes() as usize) {
        let name = kernel.name();
        return Err(invalid(format!("{name} has a parameter beyond its block")));
    }
    Ok(parameters)
}

impl Given<'_> {
    /// The value of each parameter that is in the source.
    pub(super) fn values(&self) -> impl Iterator<Item = &[u8]> {
        let explicit = self.parameters.iter().filter(|it| !is_hidden(it));
        explicit.map(|parameter| &self.block[place(parameter)])
    }

    fn hidden(&self, wanted: &Parameter) -> Option<&[u8]> {
        let is_same = |it: &&Parameter| it.name == wanted.name && it.bytes == wanted.bytes;
        let mut hidden = self.parameters.iter().filter(|it| is_hidden(it));
        Some(&self.block[place(hidden.find(is_same)?)])
    }
}

/// The block for a launch of `kernel` with these `values`. Hidden arguments follow from `size`, or
/// else are taken from the `program`'s dispatch, or else are 0. With `has_own_grid`, the offset of the
/// program's grid is not taken.
pub(super) fn block(
    kernel: &Kernel,
    values: &[&[u8]],
    size: &Size,
    has_own_grid: bool,
    program: Option<&Given>,
) -> io::Result<Vec<u8>> {
    let (name, parameters) = (kernel.name(), parameters_of(kernel)?);
    let (hidden, explicit): (Vec<_>, Vec<_>) = parameters.iter().partition(|it| is_hidden(it));
    if explicit.len() != values.len() {
        let (wanted, given) = (explicit.len(), values.len());
        let text = format!("{name} takes {wanted} arguments, and was given {given}");
        return Err(invalid(text));
    }
    let mut block = vec![0; kernel.kernarg_bytes() as usize];
    for (index, (parameter, value)) in explicit.into_iter().zip(values).enumerate() {
        let (wanted, given) = (parameter.bytes as usize, value.len());
        if wanted != given {
            let text = format!("argument {index} of {name} has {wanted} bytes, and not {given}");
            return Err(invalid(text));
        }
        block[place(parameter)].copy_from_slice(value);
    }
    for parameter in hidden {
        let purpose = parameter.name.as_deref().unwrap_or_default();
        let into = &mut block[place(parameter)];
        let is_taken = !(has_own_grid && purpose.starts_with("hidden_global_offset"));
        if let Some(number) = of_size(purpose, size) {
            (into.iter_mut().zip(number.to_le_bytes())).for_each(|(to, from)| *to = from);
        } else if let Some(value) = program
            .filter(|_| is_taken)
            .and_then(|it| it.hidden(parameter))
        {
            into.copy_from_slice(value);
        } else if SERVICES.contains(&purpose) {
            let text = format!("{name} needs {purpose}, which the program's dispatch lacks");
            return Err(invalid(text));
        }
    }
    Ok(block)
}

/// The value of a hidden argument that describes the launch's size.
fn of_size(purpose: &str, size: &Size) -> Option<u32> {
    match purpose {
        "hidden_grid_dims" => return Some(size.dimensions.into()),
        "hidden_dynamic_lds_size" => return Some(size.dynamic_lds),
        _ => {}
    }
    let (what, axis) = purpose.rsplit_once('_')?;
    let axis = ["x", "y", "z"].iter().position(|&name| name == axis)?;
    let (grid, workgroup) = (size.grid[axis], u32::from(size.workgroup[axis]));
    match what {
        // This counts only whole workgroups.
        "hidden_block_count" => grid.checked_div(workgroup),
        "hidden_group_size" => Some(workgroup),
        "hidden_remainder" => grid.checked_rem(workgroup),
        _ => None,
    }
}

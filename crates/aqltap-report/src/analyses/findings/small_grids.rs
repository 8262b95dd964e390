//! Kernels have fewer workgroups than the GPU has compute units, and nothing runs beside them.

use super::Kind;
use super::draft::{Case, Draft, SIGNIFICANT};
use crate::gather::flow::Cause::SmallGrid;

pub fn find(case: &Case<'_>) -> Option<Draft> {
    let mut draft = case.draft(Kind::SmallKernels, SmallGrid, SIGNIFICANT)?;
    let (kernel, share) = case.losses.main(SmallGrid, |place| place.kernel)?;
    let name = case.words.brief_kernel(kernel?);
    let which = match share {
        0.9.. => format!("the kernel {name} is"),
        _ => format!("kernels such as {name} are"),
    };
    let what = format!(
        "{which} too small to fill the GPU{}, with fewer workgroups than its {} compute units",
        case.place(SmallGrid),
        case.losses.lane.compute_units,
    );
    draft.kernel = kernel;
    Some(draft.says(what, "larger grids or several streams", "grids"))
}

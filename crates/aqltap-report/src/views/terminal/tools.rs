//! Shows what tools and rules did to packets.

use std::fmt;

use super::summary::SummaryWriter;
use crate::gather::tools::NO_KERNEL;
use crate::text::ns;

impl SummaryWriter<'_, '_> {
    pub(super) fn tools(&mut self) -> fmt::Result {
        let report = self.report;
        let name = |kernel: &Option<String>| kernel.as_deref().unwrap_or(NO_KERNEL).to_owned();
        let actions = report.tool_actions.iter().map(|it| {
            let action = it.action.name().to_owned();
            vec![
                it.packets.to_string(),
                ns(it.total_ns),
                action,
                name(&it.kernel),
            ]
        });
        let heading = ["packets", "time", "action", "kernel"];
        self.table("Done by tools and rules", &heading, actions)?;
        let annotations = report.annotations.iter().map(|it| {
            let figures = [
                it.count.to_string(),
                it.min.to_string(),
                format!("{:.1}", it.mean),
            ];
            let rest = [
                it.max.to_string(),
                format!("{}: {}", it.key, name(&it.kernel)),
            ];
            figures.into_iter().chain(rest).collect()
        });
        let heading = ["count", "min", "mean", "max", "key and kernel"];
        self.table("Annotations", &heading, annotations)
    }
}

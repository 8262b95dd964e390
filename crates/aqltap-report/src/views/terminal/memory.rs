//! Shows the use of memory as text: a failed allocation, and each GPU's peak.

use std::fmt::{self, Formatter};

use super::table::Table;
use crate::memory::Holding;
use crate::summary::Report;
use crate::text::{Layout, bytes, printable};
use crate::views::sentences::place;

/// How many holders are shown of a failure or a peak, unless all rows were asked for.
const HOLDERS: usize = 5;

impl Report {
    fn write_holders(
        &self,
        f: &mut Formatter<'_>,
        layout: Layout,
        (holdings, total): (&[Holding], u64),
    ) -> fmt::Result {
        let most = match layout.rows {
            rows if rows > Layout::ROWS => rows,
            rows => rows.min(HOLDERS),
        };
        let mut table = Table::new(&["held", "buffers", "allocated"], layout.width);
        let mut rest = total;
        for holding in holdings.iter().take(most) {
            rest = rest.saturating_sub(holding.bytes);
            let (buffers, place) = match place(&holding.caller, &holding.range).trim_start() {
                _ if holding.unknown => ("?".into(), "at places that the trace lacks".into()),
                "" => (
                    holding.buffers.to_string(),
                    "outside any traced range".into(),
                ),
                place => (holding.buffers.to_string(), place.to_owned()),
            };
            let of = self.which(holding.process).map(|who| format!(", {who}"));
            table.row([
                bytes(holding.bytes),
                buffers,
                place + &of.unwrap_or_default(),
            ]);
        }
        if rest > 0 {
            table.row([bytes(rest), String::new(), "elsewhere".into()]);
        }
        write!(f, "{table}")
    }

    /// Writes the last failed allocation with the largest holders, and a blank line, if one failed.
    pub(super) fn write_failed_allocation(
        &self,
        f: &mut Formatter<'_>,
        layout: Layout,
    ) -> fmt::Result {
        let Some(sentence) = self.about_failed_allocation() else {
            return Ok(());
        };
        writeln!(f, "{}", printable(&sentence))?;
        if let Some((_, failure)) = self.last_failure().filter(|it| !it.1.holders.is_empty()) {
            let total =
                (failure.held_bytes).saturating_add(failure.held_by_others_bytes.unwrap_or(0));
            self.write_holders(f, layout, (&failure.holders, total))?;
            if failure.holders.iter().all(|it| it.caller.is_none()) {
                writeln!(
                    f,
                    "  `aqltap run --stacks` names the line of each allocation."
                )?;
            }
        }
        writeln!(f)
    }

    /// Writes each GPU's peak, with its largest holders if the trace tells them apart.
    pub(super) fn write_memory(&self, f: &mut Formatter<'_>, layout: Layout) -> fmt::Result {
        let gpus = self.memories().take(self.gpus.len());
        let mut used = gpus.filter(|(_, memory)| memory.peak_bytes > 0).peekable();
        if used.peek().is_some() {
            writeln!(f)?;
        }
        for (name, memory) in used.by_ref().take(layout.rows) {
            let bound = if memory.peak_is_lower_bound {
                "at least "
            } else {
                ""
            };
            let peak = bytes(memory.peak_bytes);
            writeln!(f, "peak memory: {bound}{peak} on {}", printable(&name))?;
            let tells = |it: &Holding| it.range.is_some() || it.caller.is_some() || it.unknown;
            if memory.at_peak.len() > 1 || memory.at_peak.iter().any(tells) {
                self.write_holders(f, layout, (&memory.at_peak, memory.peak_bytes))?;
            }
        }
        match used.count() {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more; `aqltap report --top 0` shows all"),
        }
    }
}

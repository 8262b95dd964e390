//! Shows groups of dispatches as a table.

use std::fmt;

use super::table::Table;
use crate::groups::{Group, Groups};
use crate::text::{Layout, duration, ns, printable, shorten};

/// The fewest characters that a key's column gets, however narrow the terminal is.
const NARROWEST: usize = 16;
/// About how many characters the figures of a row take.
const FIGURES: usize = 52;

impl Groups {
    /// The groups as text for people. Control characters from the traces are escaped.
    pub fn display(&self, layout: Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let shown = &self.groups[..self.groups.len().min(layout.rows)];
            let headings = Vec::from_iter(self.by.iter().map(|&key| match key {
                "grid" => "grid (work-items)",
                _ => key,
            }));
            let widths = self.widths(&headings, shown, layout.width.saturating_sub(FIGURES));
            let join = |texts: &mut dyn Iterator<Item = &str>| {
                let cell = |(text, &width)| format!("{:width$}", shorten(&printable(text), width));
                let cells = Vec::from_iter(texts.zip(&widths).map(cell));
                cells.join("  ").trim_end().to_owned()
            };

            let keys = join(&mut headings.iter().copied());
            let mut table = Table::new(
                &["time", "share", "calls", "mean", "max", &keys],
                usize::MAX,
            );
            let all_ns: f64 = self.groups.iter().map(|group| group.total_ns as f64).sum();
            for group in shown {
                table.row([
                    ns(group.total_ns),
                    format!("{:.1}%", 100.0 * group.total_ns as f64 / all_ns.max(1.0)),
                    group.calls.to_string(),
                    duration(group.mean_ns),
                    ns(group.max_ns),
                    join(&mut self.by.iter().map(|key| &*group.key[key])),
                ]);
                for caller in &group.replayed_at {
                    let text = format!("  replayed at {caller}");
                    let room = layout.width.saturating_sub(FIGURES).max(2 * NARROWEST);
                    table.row(["", "", "", "", "", &shorten(&text, room)].map(String::from));
                }
            }
            write!(f, "Kernel time by {}\n{table}", self.by.join(", "))?;
            if let more @ 1.. = self.groups.len() - shown.len() {
                writeln!(f, "  and {more} more; `--top 0` shows all")?;
            }
            (self.warnings.iter()).try_for_each(|it| writeln!(f, "warning: {}", printable(it)))
        })
    }

    /// Shares `room` characters among the keys' columns. What a short one leaves goes to the others.
    fn widths(&self, headings: &[&str], shown: &[Group], mut room: usize) -> Vec<usize> {
        /// A column is never padded to more than this, and its longer texts are cut.
        const WIDEST: usize = u16::MAX as usize;
        let longest = |(key, heading): (&&str, &&str)| {
            let texts = shown
                .iter()
                .map(|it| printable(&it.key[key]).chars().count());
            texts.fold(heading.len(), usize::max).min(WIDEST)
        };
        let mut widths = Vec::from_iter(self.by.iter().zip(headings).map(longest));
        let mut shortest_first = Vec::from_iter(widths.iter_mut());
        shortest_first.sort();
        for (left, width) in (1..=headings.len()).rev().zip(shortest_first) {
            *width = (*width).min((room / left).saturating_sub(2).max(NARROWEST));
            room = room.saturating_sub(*width + 2);
        }
        widths
    }
}

//! Shows the comparison of two runs as text.

use std::fmt;

use super::table::Table;
use crate::diff::{Change, Diff};
use crate::summary::Timed;
use crate::text::{Layout, count, duration};

impl Diff {
    /// The comparison as text for people. Control characters from the traces are escaped.
    pub fn display(&self, layout: Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let (before, after) = (self.before_ns as f64, self.after_ns as f64);
            writeln!(
                f,
                "kernel time: {} in A, {} in B ({:+.1}%), over {}",
                duration(before),
                duration(after),
                100.0 * (after - before) / before.max(1.0),
                count(self.kernels.len() as u64, "kernel"),
            )?;
            let heading = [
                "calls A",
                "mean ± sd",
                "calls B",
                "mean ± sd",
                "change",
                "margin",
                "kernel",
            ];
            let mut table = Table::new(&heading, layout.width);
            let shown = &self.kernels[..self.kernels.len().min(layout.rows)];
            shown.iter().for_each(|change| table.row(row(change)));
            write!(f, "\n{table}")?;
            if let more @ 1.. = self.kernels.len() - shown.len() {
                writeln!(f, "  and {more} more; `--top 0` shows all")?;
            }
            if shown.iter().any(Change::is_noise) {
                writeln!(f, "\n~ marks a change within its 95% margin.")?;
            }
            (self.warnings.iter()).try_for_each(|warning| writeln!(f, "warning: {warning}"))
        })
    }
}

fn row(change: &Change) -> Vec<String> {
    let side = |side: &Option<Timed>| match side {
        Some(t) if t.timed_calls() == 0 => [t.calls.to_string(), "-".to_owned()],
        Some(t) => [
            t.calls.to_string(),
            format!("{} ± {}", duration(t.mean_ns), duration(t.stddev_ns)),
        ],
        None => ["0".to_owned(), "-".to_owned()],
    };
    let verdict = match change.change_percent {
        Some(percent) if change.is_noise() => format!("~{percent:+.1}%"),
        Some(percent) => format!("{percent:+.1}%"),
        None if change.before.is_none() => "new".to_owned(),
        None if change.after.is_none() => "gone".to_owned(),
        None => "untimed".to_owned(),
    };
    let margin = change.margin_percent.map(|margin| format!("±{margin:.1}%"));
    let mut row = [side(&change.before), side(&change.after)].concat();
    row.extend([verdict, margin.unwrap_or("-".into()), change.name.clone()]);
    row
}

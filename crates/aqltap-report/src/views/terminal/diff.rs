//! Shows the comparison of two runs as text.

use std::fmt::{self, Formatter};

use super::table::Table;
use crate::diff::{Diff, Group, Outcome, Shift, Verdict};
use crate::summary::Sample;
use crate::text::{Layout, duration, printable};

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = match self.outcome {
            Outcome::Pass => "pass",
            Outcome::Inconclusive => "inconclusive",
            Outcome::Fail => "fail",
            Outcome::Incomparable => "fail: cannot compare",
        };
        write!(f, "{word}: {}", printable(&self.reason))
    }
}

impl Diff {
    /// The comparison as text for people, with the verdict as its last line. Control characters from
    /// the traces are escaped.
    pub fn display(&self, layout: Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            self.write_totals(f, layout)?;
            self.write_groups(f, layout)?;
            writeln!(f)?;
            let groups = self.groups.iter().take(layout.rows).filter_map(|g| g.shift);
            let mut shifts = groups.chain(self.totals.iter().map(|total| total.shift));
            if shifts.any(|shift| shift.is_noise()) {
                writeln!(f, "~ marks a change within its 95% margin.")?;
            }
            (self.warnings.iter()).try_for_each(|warning| writeln!(f, "warning: {warning}"))?;
            writeln!(f, "{}", self.verdict)
        })
    }

    fn write_totals(&self, f: &mut Formatter<'_>, layout: Layout) -> fmt::Result {
        match self.steps {
            Some([a, b]) if a == b => writeln!(f, "Totals, over {a} steps"),
            Some([a, b]) => writeln!(f, "Totals, as if B had A's {a} steps and not {b}"),
            None => writeln!(f, "Totals"),
        }?;
        let mut table = Table::new(&["A", "B", "change", "margin", ""], layout.width);
        for total in &self.totals {
            let times = [total.before_ns, total.after_ns].map(duration);
            let figures = times.into_iter().chain(change(total.shift));
            table.row(figures.chain([total.name.to_owned()]));
        }
        write!(f, "{table}")
    }

    fn write_groups(&self, f: &mut Formatter<'_>, layout: Layout) -> fmt::Result {
        let Some(first) = self.groups.first() else {
            return Ok(());
        };
        // The kernel comes last, where the table shortens it.
        let mut keys: Vec<_> = first.key.keys().copied().collect();
        keys.sort_by_key(|&key| key == "kernel");
        let by_total = !self.by.is_empty();
        let time = if by_total { "total" } else { "mean ± sd" };
        let figures = ["calls A", time, "calls B", time, "change", "margin"];
        let headings = keys
            .iter()
            .map(|&key| if key == "grid" { GRID } else { key });
        let heading = Vec::from_iter(figures.into_iter().chain(headings));
        let mut table = Table::new(&heading, layout.width);
        for group in self.groups.iter().take(layout.rows) {
            let texts = keys.iter().map(|key| group.key[key].clone());
            table.row(row(group, by_total).into_iter().chain(texts));
        }
        write!(f, "\nLike with like\n{table}")?;
        match self.groups.len().saturating_sub(layout.rows) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more; `--top 0` shows all"),
        }
    }
}

/// The heading of a column of grids.
pub(super) const GRID: &str = "grid in work-items";

fn change(shift: Shift) -> [String; 2] {
    let doubt = if shift.is_noise() { "~" } else { "" };
    [
        format!("{doubt}{:+.1}%", shift.change_percent),
        format!("±{:.1}%", shift.margin_percent),
    ]
}

fn row(group: &Group, by_total: bool) -> Vec<String> {
    let side = |side: Option<Sample>, total_ns| match side {
        Some(sample) if by_total => [sample.calls.to_string(), duration(total_ns)],
        Some(sample) => [
            sample.calls.to_string(),
            format!(
                "{} ± {}",
                duration(sample.mean_ns),
                duration(sample.stddev_ns)
            ),
        ],
        None => ["0".to_owned(), "-".to_owned()],
    };
    let verdict = match (group.shift, group.before) {
        (Some(shift), _) => change(shift),
        (None, None) => ["new", "-"].map(str::to_owned),
        (None, Some(_)) => ["gone", "-"].map(str::to_owned),
    };
    [
        side(group.before, group.before_ns),
        side(group.after, group.after_ns),
        verdict,
    ]
    .concat()
}

//! Shows the findings and the steps, with which a summary begins.

use std::fmt;

use super::summary::SummaryWriter;
use crate::text::{duration, ns, printable};

impl SummaryWriter<'_, '_> {
    /// Writes a sentence after `first`, broken at spaces to fit the width. A command in backquotes is
    /// never broken, so that it can be copied.
    fn paragraph(&mut self, first: &str, text: &str) -> fmt::Result {
        let (text, mut is_quoted) = (printable(text), false);
        let words = text.split(|letter| {
            is_quoted ^= letter == '`';
            letter == ' ' && !is_quoted
        });
        let (mut line, indent) = (first.to_owned(), " ".repeat(first.len()));
        for word in words {
            let length = line.chars().count();
            if length > indent.len() && length + 1 + word.chars().count() > self.layout.width {
                writeln!(self.f, "{}", std::mem::replace(&mut line, indent.clone()))?;
            }
            line.extend([" ", word]);
        }
        writeln!(self.f, "{line}")
    }

    pub(super) fn findings(&mut self) -> fmt::Result {
        let report = self.report;
        if !report.gpus.iter().any(|gpu| gpu.busy_ns > 0) {
            return Ok(());
        }
        let none = if report.findings.is_empty() {
            ": none"
        } else {
            ""
        };
        writeln!(self.f, "\nFindings{none}")?;
        for (n, finding) in (1..).zip(&report.findings) {
            self.paragraph(&format!("  {n}."), &finding.text)?;
        }
        let mut limits = report.not_judged.iter();
        limits.try_for_each(|why| self.paragraph("  note:", why))
    }

    pub(super) fn steps(&mut self) -> fmt::Result {
        let Some(steps) = &self.report.steps else {
            return Ok(());
        };
        let times = [steps.p50_ns, steps.p99_ns, steps.max_ns].map(ns);
        let means = [steps.time.mean_ns, steps.busy_ns, steps.idle_ns].map(duration);
        let slowest = steps.slowest.first().map(|step| match &step.difference {
            // A step that is barely slower than the median differs only by chance.
            Some(how) if step.length_ns as f64 > 1.05 * steps.p50_ns as f64 => {
                format!("{}: {how}", step.name(steps.count))
            }
            _ => step.name(steps.count),
        });
        let figures = times
            .into_iter()
            .chain(means)
            .chain([kernels(steps.dispatches)]);
        let heading = ["p50", "p99", "max", "mean", "busy", "idle", "kernels", ""];
        let row = figures.chain([String::new()]).collect();
        self.table(&self.report.title_of(steps), &heading, [row].into_iter())?;
        slowest.map_or(Ok(()), |text| self.paragraph("  slowest:", &text))
    }
}

/// A mean number of kernels, with a decimal only if it is not whole.
fn kernels(mean: f64) -> String {
    format!("{mean:.*}", usize::from(mean.fract() != 0.0))
}

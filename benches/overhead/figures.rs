//! Collects one measured quantity for each contender in each round, and prints it as a table.

use crate::bench::{Contender, DEFAULT};

pub struct Figures(Vec<(Contender, Vec<f64>)>);

impl Figures {
    pub fn new(contenders: &[Contender]) -> Self {
        Self(
            contenders
                .iter()
                .map(|one| (one.clone(), Vec::new()))
                .collect(),
        )
    }

    pub fn push(&mut self, contender: &Contender, value: f64) {
        let row = self.row(contender);
        self.0[row].1.push(value);
    }

    fn row(&self, contender: &Contender) -> usize {
        let row = self.0.iter().position(|(one, _)| one == contender);
        row.expect("the contender took part")
    }

    fn rounds(&self, contender: &Contender) -> &[f64] {
        &self.0[self.row(contender)].1
    }

    /// Returns, for each round, the contender's value minus the untraced run's value in that round.
    fn differences(&self, contender: &Contender) -> Vec<f64> {
        let pairs = self
            .rounds(contender)
            .iter()
            .zip(self.rounds(&Contender::Untraced));
        pairs.map(|(traced, untraced)| traced - untraced).collect()
    }

    /// Returns what `contender` adds to an untraced run, as the median over the rounds.
    pub fn added(&self, contender: &Contender) -> f64 {
        median(&self.differences(contender))
    }

    /// Returns what aqltap adds to an untraced run, divided by what the contender `other` adds.
    pub fn added_over(&self, other: &Contender) -> f64 {
        ratio(self.added(&DEFAULT), self.added(other))
    }

    /// Divides aqltap's value by the untraced run's value in each round, and returns the median
    /// ratio.
    pub fn over_untraced(&self) -> f64 {
        let pairs = self
            .rounds(&DEFAULT)
            .iter()
            .zip(self.rounds(&Contender::Untraced));
        median(&Vec::from_iter(
            pairs.map(|(&ours, &none)| ratio(ours, none)),
        ))
    }

    pub fn print(&self, title: &str) {
        self.print_table(title, None);
    }

    /// Prints these mean costs with a further column for `p99`, the same runs' 99th percentiles.
    pub fn print_with_p99(&self, title: &str, p99: &Figures) {
        self.print_table(title, Some(p99));
    }

    fn print_table(&self, title: &str, p99: Option<&Figures>) {
        let print_row = |name: &str, whole: &str, added: &str, p99: &str| {
            let line = format!("  {name:24}{whole:30}{added:30}{p99}");
            println!("{}", line.trim_end());
        };
        println!("\n  {title}");
        print_row(
            "",
            "whole",
            "added",
            p99.map_or("", |_| "whole, 99th percentile"),
        );
        for (contender, rounds) in &self.0 {
            let added = match contender {
                Contender::Untraced => String::new(),
                _ => spread(&self.differences(contender)),
            };
            let p99 = p99.map_or(String::new(), |p99| spread(p99.rounds(contender)));
            print_row(&contender.name(), &spread(rounds), &added, &p99);
        }
    }
}

/// Divides `value` by `divisor`. Returns NaN if noise has made the divisor zero or negative,
/// because a negative ratio would meet any target by accident.
pub fn ratio(value: f64, divisor: f64) -> f64 {
    if divisor > 0.0 {
        value / divisor
    } else {
        f64::NAN
    }
}

/// Formats a number with three significant digits, but never rounds away digits before the point.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0]
        .iter()
        .filter(|&&limit| value.abs() < limit)
        .count();
    let decimals = if value.fract() == 0.0 { 0 } else { decimals };
    format!("{value:.decimals$}")
}

/// Prints a figure that has no target, lined up with the figures that have one.
pub fn print_figure(what: &str, value: f64) {
    println!("         {what}: {}", number(value));
}

pub fn quartiles(values: &[f64]) -> [f64; 3] {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    [0.25, 0.5, 0.75].map(|share| {
        let place = share * (sorted.len() - 1) as f64;
        let (below, above) = (
            sorted[place.floor() as usize],
            sorted[place.ceil() as usize],
        );
        below + (above - below) * place.fract()
    })
}

pub fn median(values: &[f64]) -> f64 {
    quartiles(values)[1]
}

pub fn spread(values: &[f64]) -> String {
    let [low, median, high] = quartiles(values).map(number);
    match values {
        [_] => median,
        _ => format!("{median} ({low} to {high})"),
    }
}

//! Sets of whole numbers, such as ranks or a kernel's dispatches.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Numbers and ranges of them, as in `0-3,8`. Brackets, as in `[1, [5-8]]`, mean nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbers(Vec<RangeInclusive<u64>>);

impl Numbers {
    /// Whether `number` is in the set.
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// The largest number in the set.
    pub fn last(&self) -> u64 {
        self.0.iter().map(|range| *range.end()).max().unwrap_or(0)
    }
}

impl FromStr for Numbers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected numbers and ranges, as in 1-3,8";
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (first.parse::<u64>(), last.parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                (Ok(_), Ok(_)) => Err(format!("the range {item} ends before it starts")),
                _ => Err(EXPECTED.to_owned()),
            }
        };
        let text = Vec::from_iter(text.split('-').map(str::trim)).join("-");
        let items = text.split(|c: char| c.is_whitespace() || ",[]".contains(c));
        let ranges = items.filter(|item| !item.is_empty()).map(range);
        match ranges.collect::<Result<Vec<_>, _>>()? {
            none if none.is_empty() => Err(EXPECTED.to_owned()),
            ranges => Ok(Self(ranges)),
        }
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = (self.0.iter()).map(|range| format!("{}-{}", range.start(), range.end()));
        f.write_str(&Vec::from_iter(ranges).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_with_or_without_brackets() {
        for text in ["1,3-5", "[1, [3-5]]", "[1] [3 - 5]"] {
            assert_eq!(text.parse(), Ok(Numbers(vec![1..=1, 3..=5])), "{text}");
        }
        for text in ["", "[]", "5-3", "1-", "-1", "1-2-3", "one"] {
            assert!(text.parse::<Numbers>().is_err(), "{text}");
        }
    }
}

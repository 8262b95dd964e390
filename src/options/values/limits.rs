//! Parsers for the limits on memory, compute units and GPU time, which accept them as people type
//! them. The command and the library both use these parsers.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::options::units;

/// An amount of device memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl Size {
    /// The smallest memory limit that is accepted, which is 1 MiB.
    const SMALLEST: u64 = 1 << 20;
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let has_unit = text.ends_with(char::is_alphabetic);
        match units::size(text) {
            Ok(bytes) if bytes >= Self::SMALLEST => Ok(Self(bytes)),
            Ok(1..) if !has_unit => Err(format!("it needs a unit, as in {text}M or {text}G")),
            Ok(_) => Err("a limit is at least 1M".into()),
            Err(_) if text.contains(',') => {
                Err("a comma is ambiguous: write a size as in 1.5G or 1500M".into())
            }
            Err(_) => Err("expected a size such as 8G, 1.5GiB or 8192M".into()),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A share of a GPU: more than 0, and at most 100.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(f64);

impl Percent {
    pub(crate) fn fraction(self) -> f64 {
        self.0 / 100.0
    }

    /// How many compute units this share comes to, on a GPU that has `count` of them.
    ///
    /// Unless the share is the whole GPU, the result is rounded down to whole pairs of units, which
    /// gfx10 and later demand. It is at least a 32nd of the GPU, so that each die of a GPU that has
    /// several gets a unit.
    pub fn of_units(self, count: u32) -> u32 {
        /// Even the smallest share gets one pair of units for every this many that the GPU has.
        const UNITS_FOR_EACH_PAIR: u32 = 64;
        let units = (f64::from(count) * self.0 / 100.0) as u32;
        if units == count {
            return count;
        }
        let fewest = 2 * count.div_ceil(UNITS_FOR_EACH_PAIR);
        (units & !1).max(fewest).min(count)
    }
}

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let number = text.strip_suffix('%').unwrap_or(text).trim_end();
        let plain = number.bytes().all(|c| c.is_ascii_digit() || c == b'.');
        match number.parse::<f64>().ok().filter(|_| plain) {
            None => Err("expected a percentage such as 50, 50% or 12.5%".into()),
            Some(value) if value <= 0.0 || value > 100.0 => {
                Err("a share is more than 0% and at most 100%".into())
            }
            Some(value) if value <= 1.0 && number == text => Err(format!(
                "it could be a fraction or a percentage: write {}% or {value}%",
                (value * 100.0) as f32
            )),
            Some(value) => Ok(Self(value)),
        }
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// A set of numbers that identify compute units or GPUs. It is kept as sorted ranges that neither
/// overlap nor touch, and is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Vec<RangeInclusive<u32>>);

impl Ranges {
    /// The number of a compute unit or a GPU must be below this limit.
    const END: u32 = 4096;

    /// The set of the numbers from 0 to `count - 1`. `count` should be at least 1.
    pub fn first(count: u32) -> Self {
        Self(vec![0..=count.saturating_sub(1)])
    }

    pub(crate) fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// The largest number in the set.
    pub fn last(&self) -> u32 {
        self.0.last().map_or(0, |range| *range.end())
    }

    /// Whether the set consists only of whole pairs, each an even number and the odd one after it.
    pub fn is_paired(&self) -> bool {
        (self.0.iter()).all(|range| range.start() % 2 == 0 && range.end() % 2 == 1)
    }

    /// Whether the set has at least one whole pair: an even number and the odd one after it.
    pub fn has_pair(&self) -> bool {
        (self.0.iter()).any(|range| range.start().next_multiple_of(2) < *range.end())
    }

    /// Makes a set from `ranges`, by sorting them and merging those that overlap or touch.
    fn joined(mut ranges: Vec<RangeInclusive<u32>>) -> Result<Self, String> {
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        match ranges.last() {
            None => Err("it leaves no compute unit".into()),
            Some(last) if *last.end() >= Self::END => Err(format!("{} is too large", last.end())),
            Some(_) => Ok(Self(ranges)),
        }
    }

    /// Parses a hexadecimal bit mask, without its `0x`, into the numbers of the bits that are set.
    fn from_hex(digits: &str) -> Result<Self, String> {
        let mut ranges = Vec::new();
        for (place, digit) in (0..).zip(digits.chars().rev().filter(|&c| c != '_')) {
            let value = digit.to_digit(16);
            let value = value.ok_or_else(|| format!("{digit:?} is no hexadecimal digit"))?;
            let units = (0..4).filter(|bit| value >> bit & 1 == 1);
            ranges.extend(units.map(|bit| 4 * place + bit..=4 * place + bit));
        }
        Self::joined(ranges)
    }
}

impl FromStr for Ranges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            return Self::from_hex(digits);
        }
        let range = |item: &str| {
            let item = item.trim();
            let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
            match (first.trim().parse::<u32>(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                (Ok(first), Ok(last)) => {
                    Err(format!("{item} runs backwards: write {last}-{first}"))
                }
                _ => Err(format!("{item:?} is no number or range, as in 0-7, 16-23")),
            }
        };
        let items = text.strip_suffix(',').unwrap_or(text).split(',');
        Self::joined(items.map(range).collect::<Result<_, _>>()?)
    }
}

impl fmt::Display for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |range: &RangeInclusive<u32>| format!("{}-{}", range.start(), range.end());
        f.write_str(&self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }
}

/// The compute units that queues may use: either one set for every GPU, as in `0-7`, or a set for
/// each of the GPUs that are named, as in `0:0-7; 1-3:8-15`. Each part pairs its GPUs, where `None`
/// means all of them, with their units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CuMask(pub Vec<(Option<Ranges>, Ranges)>);

impl CuMask {
    /// Parses the value of `HSA_CU_MASK` as the runtime does. The runtime accepts only parts that
    /// name their GPUs, and ignores everything from the first malformed part on.
    pub(crate) fn as_the_runtime_reads(text: &str) -> Option<Self> {
        let ends = text
            .match_indices(';')
            .map(|(end, _)| end)
            .chain([text.len()]);
        let masks = ends.map_while(|end| text[..end].parse::<Self>().ok());
        masks
            .last()
            .filter(|mask| mask.0.iter().all(|(gpus, _)| gpus.is_some()))
    }

    /// The compute units that the GPU with this index may use, or `None` if the mask does not
    /// restrict that GPU.
    pub(crate) fn of_gpu(&self, index: u32) -> Option<&Ranges> {
        let mut parts = self.0.iter();
        let part = parts.find(|(gpus, _)| gpus.as_ref().is_none_or(|gpus| gpus.contains(index)));
        part.map(|(_, units)| units)
    }
}

impl FromStr for CuMask {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(number @ 1..) = text.parse::<u32>() {
            return Err(format!(
                "it could be a count or one unit: write 0-{} or {number}-{number}",
                number - 1
            ));
        }
        if !text.contains(':') {
            return Ok(Self(vec![(None, text.parse()?)]));
        }
        let mut mask = Self(Vec::new());
        for part in text.strip_suffix(';').unwrap_or(text).split(';') {
            let (gpus, units) = part
                .split_once(':')
                .ok_or_else(|| format!("{:?} names no GPU, as in 0:0-7; 1:8-15", part.trim()))?;
            let gpus: Ranges = gpus.parse()?;
            let mut each = gpus.0.iter().cloned().flatten();
            if let Some(twice) = each.find(|&gpu| mask.of_gpu(gpu).is_some()) {
                return Err(format!("GPU {twice} is named twice"));
            }
            mask.0.push((Some(gpus), units.parse()?));
        }
        Ok(mask)
    }
}

impl fmt::Display for CuMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|part| match part {
            (Some(gpus), units) => format!("{gpus}:{units}"),
            (None, units) => units.to_string(),
        });
        f.write_str(&parts.collect::<Vec<_>>().join(";"))
    }
}

/// The name of a group of processes. It becomes part of a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupName(String);

impl GroupName {
    const MOST_BYTES: usize = 128;
}

impl FromStr for GroupName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let fits = (1..=Self::MOST_BYTES).contains(&text.len());
        if fits && !text.contains(|c: char| c == '/' || c.is_control()) {
            Ok(Self(text.into()))
        } else {
            Err("a name has 1 to 128 bytes, with no slash or control character".into())
        }
    }
}

impl fmt::Display for GroupName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asserts that each of `texts` parses to a value that prints as `wanted`. So must `wanted`
    /// itself, because the command passes a value to the library in its printed form.
    fn all_mean<T: FromStr<Err = String> + fmt::Display>(wanted: &str, texts: &[&str]) {
        for text in texts.iter().chain([&wanted]) {
            let read = text.parse::<T>().map(|value| value.to_string());
            assert_eq!(read.as_deref(), Ok(wanted), "{text:?}");
        }
    }

    fn all_refused<T: FromStr<Err = String> + fmt::Debug>(cause: &str, texts: &[&str]) {
        for text in texts {
            let error = text.parse::<T>().expect_err(text);
            assert!(error.contains(cause), "{text:?}: {error}");
        }
    }

    #[test]
    fn the_runtimes_variable_counts_up_to_its_first_bad_part() {
        for text in ["0:8-15", "0:8-15;1:", "0:8-15;0:2-3;1:0-1"] {
            assert_eq!(CuMask::as_the_runtime_reads(text), "0:8-15".parse().ok());
        }
        assert_eq!(CuMask::as_the_runtime_reads("0xff00"), None);
    }

    #[test]
    fn sizes_are_read_as_people_type_them() {
        let binary = [
            "8G", "8g", "8GiB", "8Gi", "8192m", " 8 GiB\r", "8\u{a0}G", "8.0G",
        ];
        all_mean::<Size>("8589934592", &binary);
        all_mean::<Size>("1500000000", &["1.5GB", "1500 MB"]);
        all_mean::<Size>("536870912", &[".5G", "524288k"]);
    }

    #[test]
    fn an_ambiguous_or_impossible_size_is_refused() {
        all_refused::<Size>("needs a unit", &["8", "8192", "1.5"]);
        all_refused::<Size>("comma", &["1,5G", "8,192M"]);
        all_refused::<Size>("at least", &["0", "0G", "4k"]);
        all_refused::<Size>(
            "expected",
            &["", "-1G", "8X", "50%", "8G 4M", "99999999999T"],
        );
    }

    #[test]
    fn percentages_are_read_as_people_type_them() {
        all_mean::<Percent>("50%", &["50", "50 %", " 50.0% ", "050", "50\u{202f}%"]);
        all_mean::<Percent>("0.5%", &[".5%"]);
        all_mean::<Percent>("100%", &["100"]);
    }

    #[test]
    fn an_ambiguous_or_impossible_percentage_is_refused() {
        all_refused::<Percent>("write 50% or 0.5%", &["0.5", ".5"]);
        all_refused::<Percent>("write 100% or 1%", &["1", "1.0"]);
        all_refused::<Percent>("at most 100%", &["0", "0%", "100.1", "250%"]);
        all_refused::<Percent>(
            "expected",
            &["", "%", "-5", "nan", "1e1", "1/2", "12,5", "5%%"],
        );
    }

    #[test]
    fn a_share_of_the_units_is_whole_pairs_and_never_none() {
        let units = |share: &str, count| share.parse::<Percent>().unwrap().of_units(count);
        assert_eq!(units("25", 304), 76);
        assert_eq!(units("50", 110), 54);
        assert_eq!(units("1%", 16), 2);
        assert_eq!(units("1%", 304), 10);
        assert_eq!(units("100", 11), 11);
    }

    #[test]
    fn masks_are_read_as_people_type_them() {
        let texts = [
            "0-3, 8-11",
            " 8 - 11 ,0–3,",
            "0,1,2,3,8-10,9-11",
            "0x0F0f",
            "0x0f_0f",
        ];
        all_mean::<CuMask>("0-3,8-11", &texts);
        all_mean::<CuMask>("0-0:0-7;1-2:8-8", &["0:0-7; 1,2: 8;", "0:0xff;1-2:0x100"]);
        all_mean::<CuMask>("32-32", &["0x100000000"]);
    }

    #[test]
    fn an_ambiguous_or_impossible_mask_is_refused() {
        all_refused::<CuMask>("write 0-7 or 8-8", &["8"]);
        all_refused::<CuMask>("backwards", &["7-0"]);
        all_refused::<CuMask>(
            "no number",
            &["", "0..7", "0-", "-3", "1,,2", "0-3 8-11", "ff"],
        );
        all_refused::<CuMask>("no compute unit", &["0x0", "0x"]);
        all_refused::<CuMask>("too large", &["0-4096", "0-4294967295, 5"]);
        all_refused::<CuMask>("twice", &["0-1:0-3;1:4-7"]);
        all_refused::<CuMask>("names no GPU", &["0:0-3;4-7"]);
    }

    #[test]
    fn a_group_name_cannot_leave_its_folder() {
        all_mean::<GroupName>("équipe 7", &[" équipe 7 "]);
        all_refused::<GroupName>("slash", &["", "../x", "a\nb", &"x".repeat(129)]);
    }
}

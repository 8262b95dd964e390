//! Parsers for quantities on the command line and in variables.

/// Parses a decimal number followed by a unit, such as `1.5GiB`, into a whole number of the
/// smallest unit. `factor_of` says how many of those a unit stands for, or gives `None` for an
/// unknown unit.
fn scaled(text: &str, factor_of: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = text.split_at(end.unwrap_or(text.len()));
    let factor = u128::from(factor_of(unit.trim_start())?);
    let fraction = number.split_once('.').map_or("", |(_, digits)| digits);
    let digits: u128 = number.replacen('.', "", 1).parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(factor)? / divisor).try_into().ok()
}

/// Parses a size in bytes. `K`, `M`, `G`, `T` and `KiB`… are powers of 1024; `KB`… of 1000.
pub fn size(text: &str) -> Result<u64, String> {
    scaled(text, |unit| {
        let unit = unit.to_ascii_lowercase();
        if matches!(unit.as_str(), "" | "b") {
            return Some(1);
        }
        let (prefix, rest) = unit.split_at_checked(1)?;
        let power = "kmgt".find(prefix)? as u32 + 1;
        match rest {
            "" | "i" | "ib" => Some(1024u64.pow(power)),
            "b" => Some(1000u64.pow(power)),
            _ => None,
        }
    })
    .ok_or_else(|| "expected a size such as 4096, 64M or 1.5GiB".to_owned())
}

/// Parses a length of time. The unit is one of `ns`, `us`, `ms`, `s`, `m` or `min`, and `h`.
pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    let ns = scaled(text, |unit| match unit {
        "ns" => Some(1),
        "us" | "µs" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(1_000_000_000),
        "m" | "min" => Some(60_000_000_000),
        "h" => Some(3_600_000_000_000),
        _ => None,
    });
    ns.map(std::time::Duration::from_nanos)
        .ok_or_else(|| "expected a time with a unit, such as 250ms, 1.5s or 2min".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        assert_eq!(size("4096"), Ok(4096));
        assert_eq!(size("64M"), Ok(64 << 20));
        assert_eq!(size("1.5GiB"), Ok(3 << 29));
        assert_eq!(size("2 kB"), Ok(2000));
    }

    #[test]
    fn a_malformed_or_overflowing_size_is_refused() {
        for text in ["", "M", "-1", "1.2.3", "5x", "1é", "99999999999T"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}

//! The parser for rules, which serialize, fence, delay or skip the dispatches of chosen kernels.
//! The command and the library both use it.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::options::{self, Pattern, Variable, units};

/// How many rules a run can have: each takes one of the trace's labels.
pub const MOST_RULES: usize = 16;
const LONGEST_DELAY: Duration = Duration::from_secs(3600);

/// What a rule does to the dispatches that it picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Puts a barrier before and after each dispatch.
    Serialize,
    /// Gives each dispatch memory fences of system scope.
    Fence,
    /// Holds each dispatch back for a given time.
    Delay,
    /// Drops each dispatch, so that its kernel does not run.
    Skip,
}

impl Action {
    pub(crate) const ALL: [Self; 4] = [Self::Serialize, Self::Fence, Self::Delay, Self::Skip];

    /// The variable that lists rules of this kind.
    pub const fn variable(self) -> Variable<String> {
        match self {
            Self::Serialize => options::SERIALIZE,
            Self::Fence => options::FENCE,
            Self::Delay => options::DELAY,
            Self::Skip => options::SKIP,
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Serialize => "--serialize",
            Self::Fence => "--fence",
            Self::Delay => "--delay",
            Self::Skip => "--skip",
        }
    }
}

/// An action, and the dispatches that it applies to. A rule prints as the command-line option that
/// would create it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) action: Action,
    pub(crate) pattern: Pattern,
    /// The rule applies only to this range of the dispatches that match its pattern, counted from
    /// 1.
    pub(crate) dispatches: RangeInclusive<u64>,
    /// How long to hold each dispatch back. It is zero unless the action is a delay.
    pub(crate) delay: Duration,
    text: String,
}

impl Rule {
    /// The text that separates rules when one variable lists several.
    pub const SEPARATOR: &str = ";";

    /// Reads `REGEX[@N-M]`, or for a delay `REGEX=TIME[@N-M]` or `REGEX[@N-M]=TIME`.
    ///
    /// # Errors
    /// The error says which part of the rule is wrong, and what is expected there.
    pub fn parse(action: Action, text: &str) -> Result<Self, String> {
        let (mut head, mut delay) = (text, Duration::ZERO);
        let mut range = None;
        if action == Action::Delay {
            let tail;
            (head, tail) = text
                .rsplit_once('=')
                .ok_or("expected REGEX=TIME, such as gemm=5ms")?;
            let time;
            (time, range) = split_range(tail);
            delay = parse_time(time)?;
        }
        let (pattern, before_time) = split_range(head);
        if range.is_some() && before_time.is_some() {
            return Err("a rule takes one range of dispatches".into());
        }
        if pattern.is_empty() {
            return Err("the pattern is empty; write . for every kernel".into());
        }
        let dispatches = range
            .or(before_time)
            .map_or(Ok(1..=u64::MAX), parse_range)?;
        Ok(Self {
            action,
            pattern: pattern.parse()?,
            dispatches,
            delay,
            text: text.into(),
        })
    }

    /// The text that the rule was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action.flag(), self.text)
    }
}

/// Splits a rule's text at its last `@`, into what comes before and the range of dispatches after
/// it. An `@` that a backslash escapes belongs to the pattern, and the text then has no range.
fn split_range(text: &str) -> (&str, Option<&str>) {
    let escapes = |head: &str| (head.len() - head.trim_end_matches('\\').len()) % 2 == 1;
    match text.rsplit_once('@') {
        Some((head, range)) if !escapes(head) => (head, Some(range)),
        _ => (text, None),
    }
}

fn parse_range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let number = |digits: &str| {
        let number = digits.parse::<u64>().ok();
        number.ok_or_else(|| {
            format!(r"expected @N, @N-M or @N- but found @{text}; write \@ for an @ in a name")
        })
    };
    let (first, last) = match text.split_once('-') {
        None => (number(text)?, number(text)?),
        Some((first, "")) => (number(first)?, u64::MAX),
        Some((first, last)) => (number(first)?, number(last)?),
    };
    match first {
        0 => Err("dispatches are counted from 1".into()),
        _ if last < first => Err(format!("the range {text} ends before it starts")),
        _ => Ok(first..=last),
    }
}

fn parse_time(text: &str) -> Result<Duration, String> {
    match units::duration(text) {
        Ok(time) if time > LONGEST_DELAY => Err("a delay is an hour at most".into()),
        time => time.map_err(|expected| format!("{expected}, but found `{text}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(action: Action, text: &str) -> (String, RangeInclusive<u64>, u128) {
        let rule = Rule::parse(action, text).unwrap();
        (
            rule.pattern.to_string(),
            rule.dispatches,
            rule.delay.as_nanos(),
        )
    }

    #[test]
    fn a_range_is_one_dispatch_several_or_all_from_one_on() {
        for (text, range) in [
            ("k", 1..=u64::MAX),
            ("k@3", 3..=3),
            ("k@3-7", 3..=7),
            ("k@3-", 3..=u64::MAX),
        ] {
            assert_eq!(parts(Action::Skip, text), ("k".into(), range, 0));
        }
    }

    #[test]
    fn a_delay_takes_its_range_on_either_side_of_its_time() {
        for text in ["operator=@2-4=1.5ms", "operator==1500us@2-4"] {
            assert_eq!(
                parts(Action::Delay, text),
                ("operator=".into(), 2..=4, 1_500_000)
            );
        }
    }

    #[test]
    fn an_escaped_at_sign_belongs_to_the_pattern() {
        assert_eq!(
            parts(Action::Fence, r"a\@1"),
            (r"a\@1".into(), 1..=u64::MAX, 0)
        );
        assert_eq!(parts(Action::Fence, r"a\\@1"), (r"a\\".into(), 1..=1, 0));
    }

    #[test]
    fn a_bad_rule_is_refused_with_its_cause() {
        for (action, text, cause) in [
            (Action::Skip, "", "empty"),
            (Action::Skip, "@2", "empty"),
            (Action::Skip, "gemm(", "regular expression"),
            (Action::Skip, "k@", "expected @N"),
            (Action::Skip, "k@-3", "expected @N"),
            (Action::Skip, "k@99999999999999999999", "expected @N"),
            (Action::Skip, "k@0-3", "from 1"),
            (Action::Skip, "k@5-3", "ends before"),
            (Action::Delay, "k", "REGEX=TIME"),
            (Action::Delay, "k=5", "unit"),
            (Action::Delay, "k=-5ms", "unit"),
            (Action::Delay, "k=1.2.3s", "unit"),
            (Action::Delay, "k=61min", "an hour"),
            (Action::Delay, "k@1=5ms@2", "one range"),
        ] {
            let error = Rule::parse(action, text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

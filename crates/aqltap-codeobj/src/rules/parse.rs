//! The one parser of rule words, for the command line and for the environment.

use std::ops::Range;
use std::str::FromStr;

use regex_lite::{Regex, RegexBuilder};

use super::{Action, EVERY_SITE, GROUPS, Placement, Rule, Rules, Side, Where};
use crate::{Error, Result};

const MAX_RULES: usize = 64;
const MAX_NOPS: u16 = 1024;
const MAX_PATTERN_BYTES: usize = 1 << 16;

fn bad<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::BadRule(why.into()))
}

/// The words from one rule up to the next, or those before the first.
#[derive(Default)]
struct Clause {
    head: Option<Head>,
    position: Option<(Side, Where)>,
    kernel: Option<Regex>,
    sites: Option<Range<u64>>,
}

enum Head {
    Complete(Action),
    /// `--nops N`, which still needs its position.
    Nops(u16),
}

impl Rules {
    /// Parses words that a shell has already split.
    pub fn from_words<S: AsRef<str>>(words: &[S]) -> Result<Self> {
        let mut words = words.iter().map(AsRef::as_ref).peekable();
        let mut clauses = Vec::new();
        let mut clause = Clause::default();
        let mut placement = None;
        while let Some(word) = words.next() {
            let (option, mut attached) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (word, None),
            };
            let mut value = || match attached
                .take()
                .or_else(|| words.next_if(|w| !w.starts_with("--")))
            {
                Some(value) => Ok(value),
                None => bad(format!("{option} needs a value")),
            };
            let head = match option {
                "--wait-after-memory" => Some(Head::Complete(Action::WaitAfterMemory)),
                "--wmma-hazard" => Some(Head::Complete(Action::WmmaHazard)),
                "--trap" => Some(Head::Complete(Action::Trap(
                    value().map_or(Ok(Where::Entry), place)?,
                ))),
                "--nops" => Some(Head::Nops(nops(value()?)?)),
                "--before" => once(
                    option,
                    &mut clause.position,
                    (Side::Before, place(value()?)?),
                )?,
                "--after" => once(
                    option,
                    &mut clause.position,
                    (Side::After, place(value()?)?),
                )?,
                "--kernel" => once(option, &mut clause.kernel, pattern(value()?)?)?,
                "--sites" => once(option, &mut clause.sites, range(value()?)?)?,
                "--placement" => once(option, &mut placement, how(value()?)?)?,
                _ => return bad(format!("`{word}` is unknown; the rules are {RULE_NAMES}")),
            };
            if attached.is_some() {
                return bad(format!("{option} takes no value"));
            }
            if head.is_some() {
                clauses.push(std::mem::replace(
                    &mut clause,
                    Clause {
                        head,
                        ..Clause::default()
                    },
                ));
            }
            if clauses.len() > MAX_RULES {
                return bad(format!("there are more than {MAX_RULES} rules"));
            }
        }
        clauses.push(clause);

        let shared = clauses.remove(0);
        if shared.position.is_some() {
            return bad(STRAY_POSITION);
        }
        if clauses.is_empty() {
            return bad(format!("no rule is given; the rules are {RULE_NAMES}"));
        }
        let list = clauses
            .into_iter()
            .map(|clause| clause.finish(&shared))
            .collect::<Result<_>>()?;
        Ok(Self {
            list,
            placement: placement.unwrap_or(Placement::Auto),
        })
    }
}

const RULE_NAMES: &str = "--wait-after-memory, --nops, --wmma-hazard and --trap";
const STRAY_POSITION: &str = "--before and --after must follow --nops N";

impl Clause {
    fn finish(self, shared: &Clause) -> Result<Rule> {
        let action = match (self.head, self.position) {
            (Some(Head::Complete(action)), None) => action,
            (Some(Head::Nops(count)), Some((side, at))) => Action::Nops { count, side, at },
            (_, None) => return bad("--nops needs --before WHERE or --after WHERE"),
            (_, Some(_)) => return bad(STRAY_POSITION),
        };
        Ok(Rule {
            action,
            kernel: either("--kernel", self.kernel, &shared.kernel)?,
            sites: either("--sites", self.sites, &shared.sites)?.unwrap_or(EVERY_SITE),
        })
    }
}

/// Refuses `--kernel a RULE --kernel b RULE`, whose author means something else than it says.
fn either<T: Clone>(option: &str, own: Option<T>, shared: &Option<T>) -> Result<Option<T>> {
    if own.is_some() && shared.is_some() {
        return bad(format!(
            "{option} stands both before the first rule and after a rule; put each after the rule that it narrows"
        ));
    }
    Ok(own.or_else(|| shared.clone()))
}

/// Stores the value of an option that starts no rule.
fn once<T>(option: &str, slot: &mut Option<T>, value: T) -> Result<Option<Head>> {
    match slot.replace(value) {
        None => Ok(None),
        Some(_) => bad(format!("{option} repeats or contradicts an earlier word")),
    }
}

fn number(text: &str) -> Option<u64> {
    let (digits, radix) = text
        .strip_prefix("0x")
        .map_or((text, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
}

fn nops(text: &str) -> Result<u16> {
    match number(text).and_then(|count| u16::try_from(count).ok()) {
        Some(count @ 1..=MAX_NOPS) => Ok(count),
        _ => bad(format!(
            "--nops takes a count from 1 to {MAX_NOPS}, not `{text}`"
        )),
    }
}

fn place(text: &str) -> Result<Where> {
    if text == "entry" {
        return Ok(Where::Entry);
    }
    if let Some(group) = GROUPS.iter().find(|group| group.0 == text) {
        return Ok(Where::Group(group));
    }
    // An address must say `0x`: llvm-objdump prints it without, and decimal would be a silent miss.
    match (
        text.strip_prefix('+').and_then(number),
        number(text).filter(|_| text.starts_with("0x")),
    ) {
        (Some(n), _) | (_, Some(n)) if !n.is_multiple_of(4) => bad(format!(
            "no instruction starts at `{text}`, which is not a multiple of 4"
        )),
        (Some(offset), _) => Ok(Where::Offset(offset)),
        (_, Some(address)) => Ok(Where::Address(address)),
        _ => {
            let classes: Vec<_> = GROUPS.iter().map(|group| group.0).collect();
            bad(format!(
                "`{text}` is not `entry`, an address (0x1a40), an offset (+0x40) or a class ({})",
                classes.join(", ")
            ))
        }
    }
}

fn pattern(text: &str) -> Result<Regex> {
    if text.len() > MAX_PATTERN_BYTES {
        return bad(format!(
            "a --kernel pattern is longer than {MAX_PATTERN_BYTES} bytes"
        ));
    }
    let regex = RegexBuilder::new(text).size_limit(4 << 20).build();
    regex.or_else(|error| bad(format!("--kernel `{text}`: {error}")))
}

fn range(text: &str) -> Result<Range<u64>> {
    let bound = |text: &str, open| {
        if text.is_empty() {
            Some(open)
        } else {
            number(text)
        }
    };
    let bounds = match text.split_once("..") {
        Some((start, end)) => bound(start, 0).zip(bound(end, u64::MAX)),
        None => number(text).map(|site| (site, site.saturating_add(1))),
    };
    match bounds {
        Some((start, end)) if start < end => Ok(start..end),
        Some(_) => bad(format!("--sites {text} is empty; the end is not included")),
        None => bad(format!("--sites takes A..B, A.., ..B or A, not `{text}`")),
    }
}

fn how(text: &str) -> Result<Placement> {
    match text {
        "auto" => Ok(Placement::Auto),
        "trampoline" => Ok(Placement::Trampoline),
        "copy" => Ok(Placement::Copy),
        _ => bad(format!(
            "--placement takes auto, trampoline or copy, not `{text}`"
        )),
    }
}

impl FromStr for Rules {
    type Err = Error;

    /// Splits `line` at white space, outside single or double quotes. A backslash is an ordinary
    /// character, so that patterns need no second escaping.
    fn from_str(line: &str) -> Result<Self> {
        let mut words = Vec::new();
        let mut word = None::<String>;
        let mut quote = None;
        for c in line.chars() {
            match quote {
                Some(open) if c == open => quote = None,
                None if c.is_whitespace() => words.extend(word.take()),
                None if c == '\'' || c == '"' => {
                    quote = Some(c);
                    word.get_or_insert_default();
                }
                _ => word.get_or_insert_default().push(c),
            }
        }
        if let Some(open) = quote {
            return bad(format!("a {open} is never closed"));
        }
        words.extend(word);
        Self::from_words(&words)
    }
}

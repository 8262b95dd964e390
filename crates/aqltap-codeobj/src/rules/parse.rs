//! Parses patch rules, whether they come from the command line or from `AQLTAP_PATCH`.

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

/// The options that have been read for one rule so far. One more of these, with no `head`, holds
/// the options that stand before the first rule and narrow all rules.
#[derive(Default)]
struct PartialRule {
    head: Option<Head>,
    position: Option<(Side, Where)>,
    kernel: Option<Regex>,
    sites: Option<Range<u64>>,
}

enum Head {
    Complete(Action),
    /// The option `--nops N`, which is a whole rule only once `--before` or `--after` follows.
    Nops(u16),
}

impl Rules {
    /// Parses words that a shell has already split.
    pub fn from_words<S: AsRef<str>>(words: &[S]) -> Result<Self> {
        let mut words = words.iter().map(AsRef::as_ref).peekable();
        let mut rules = Vec::new();
        let mut rule = PartialRule::default();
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
                "--before" => once(option, &mut rule.position, (Side::Before, place(value()?)?))?,
                "--after" => once(option, &mut rule.position, (Side::After, place(value()?)?))?,
                "--kernel" => once(option, &mut rule.kernel, pattern(value()?)?)?,
                "--sites" => once(option, &mut rule.sites, range(value()?)?)?,
                "--placement" => once(option, &mut placement, how(value()?)?)?,
                _ => return bad(format!("`{word}` is unknown; the rules are {RULE_NAMES}")),
            };
            if attached.is_some() {
                return bad(format!("{option} takes no value"));
            }
            if head.is_some() {
                rules.push(std::mem::replace(
                    &mut rule,
                    PartialRule {
                        head,
                        ..PartialRule::default()
                    },
                ));
            }
            if rules.len() > MAX_RULES {
                return bad(format!("there are more than {MAX_RULES} rules"));
            }
        }
        rules.push(rule);

        let shared = rules.remove(0);
        if shared.position.is_some() {
            return bad(STRAY_POSITION);
        }
        if rules.is_empty() {
            return bad(format!("no rule is given; the rules are {RULE_NAMES}"));
        }
        let list = rules
            .into_iter()
            .map(|rule| rule.finish(&shared))
            .collect::<Result<_>>()?;
        Ok(Self {
            list,
            placement: placement.unwrap_or(Placement::Auto),
        })
    }
}

const RULE_NAMES: &str = "--wait-after-memory, --nops, --wmma-hazard and --trap";
const STRAY_POSITION: &str = "--before and --after must follow --nops N";

impl PartialRule {
    fn finish(self, shared: &PartialRule) -> Result<Rule> {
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

/// Picks a rule's own value of a narrowing option, or else the value given before the first rule.
/// Having both is refused: whoever writes `--kernel a RULE --kernel b RULE` means each pattern for
/// the rule after it, which is not how it would be read.
fn either<T: Clone>(option: &str, own: Option<T>, shared: &Option<T>) -> Result<Option<T>> {
    if own.is_some() && shared.is_some() {
        return bad(format!(
            "{option} stands both before the first rule and after a rule; put each after the rule that it narrows"
        ));
    }
    Ok(own.or_else(|| shared.clone()))
}

/// Stores the value of an option that does not start a new rule, and refuses the option if it was
/// given already.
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
    // An address must start with `0x`. llvm-objdump prints addresses without that prefix, and one
    // that was copied from there and read as decimal would silently name the wrong instruction.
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

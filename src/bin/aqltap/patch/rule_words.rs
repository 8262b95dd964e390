//! The patching rules on the command line of `aqltap patch`. They are declared to clap so that the
//! help shows them, and are then handed, in their original order, to the parser that `run --patch`
//! uses.

use aqltap_codeobj::Rules;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};

/// The value that clap records for an option that was given without one. It cannot clash with a
/// real value, because no command-line argument can hold a NUL.
const NO_VALUE: &str = "\0";
const RULES: &str = "Rules";
const NARROWING: &str = "After a rule, to narrow it; or before the first, to narrow all";

/// For each option of a patching rule: its heading in the help, its name, the name of its value
/// (empty if it takes none), and its help text.
#[rustfmt::skip]
const OPTIONS: &[(&str, &str, &str, &str)] = &[
    (RULES,     "wait-after-memory", "",      "Wait for all memory counters after each memory instruction"),
    (RULES,     "nops",              "N",     "Insert N s_nop, from 1 to 1024; needs --before or --after"),
    (RULES,     "before",            "WHERE", "Put the nops before such instructions"),
    (RULES,     "after",             "WHERE", "Put the nops after such instructions"),
    (RULES,     "wmma-hazard",       "",      "Pad integer WMMA and SWMMAC to 8 v_nop, as gfx1250 A0 needs"),
    (RULES,     "trap",              "WHERE", "Insert s_trap 2 before such instructions [default: entry]"),
    (RULES,     "placement",         "HOW",   "Reach new code by `trampoline` or by `copy` only [default: auto]"),
    (NARROWING, "kernel",            "REGEX", "Only functions whose mangled name matches, and those they call"),
    (NARROWING, "sites",             "A..B",  "Only the sites from A up to but not including B; also A.., ..B or A"),
];

pub struct RuleWords(pub Rules);

impl clap::Args for RuleWords {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|&(heading, name, value, help)| {
            let option = Arg::new(name).long(name).help(help).help_heading(heading);
            let option = option
                .action(ArgAction::Append)
                .default_missing_value(NO_VALUE);
            match (name, value) {
                (_, "") => option.num_args(0),
                ("trap", _) => option.value_name(value).num_args(0..=1),
                _ => option.value_name(value),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for RuleWords {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for &(_, name, ..) in OPTIONS {
            let places = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            words.extend(
                places
                    .zip(values)
                    .map(|(place, value)| match value.as_str() {
                        NO_VALUE => (place, format!("--{name}")),
                        _ => (place, format!("--{name}={value}")),
                    }),
            );
        }
        words.sort();
        let words: Vec<_> = words.into_iter().map(|(_, word)| word).collect();
        let rules = Rules::from_words(&words);
        rules
            .map(Self)
            .map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, format!("{error}\n")))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

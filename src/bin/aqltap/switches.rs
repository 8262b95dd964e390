//! Makes every switch accept a value, as rocprofv3's do: `--stats`, `--stats=no`, `AQLTAP_STATS=1`.

use std::any::TypeId;
use std::env;
use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgAction, Command};

use crate::options::{self, truth};

/// Pairs of an aqltap variable and the variable of rocprofv3 or HAMi that is read in its place when
/// aqltap's is not set.
const FALLBACKS: &[(&str, &str)] = &[
    (options::OUTPUT.name, "ROCPROF_OUTPUT_PATH"),
    ("AQLTAP_OUTPUT_FILE", "ROCPROF_OUTPUT_FILE_NAME"),
    ("AQLTAP_OUTPUT_FORMAT", "ROCPROF_OUTPUT_FORMAT"),
    ("AQLTAP_PRELOAD", "ROCPROF_PRELOAD"),
    (options::MEMORY_LIMIT.name, options::HAMI_MEMORY_LIMIT.name),
];

/// Lets each switch that has an environment variable take a yes-or-no value, makes that value
/// optional for any option that takes one, and makes clap treat an empty variable as unset.
pub fn accept_values(command: Command) -> Command {
    command.mut_args(|mut arg| {
        let takes_truth = arg.get_value_parser().type_id() == TypeId::of::<bool>();
        if takes_truth && matches!(arg.get_action(), ArgAction::Set) {
            arg = take_value(arg);
        }
        let Some(variable) = arg.get_env() else {
            return arg;
        };
        let is_set = |name: &OsStr| env::var_os(name).is_some_and(|value| !value.is_empty());
        if !is_set(variable) {
            let fallback = FALLBACKS.iter().find(|(ours, _)| *ours == variable);
            match fallback {
                Some(&(_, theirs)) if is_set(theirs.as_ref()) => arg = arg.env(theirs),
                _ if env::var_os(variable).is_some() => arg = arg.env(None),
                _ => {}
            }
        }
        if matches!(arg.get_action(), ArgAction::SetTrue) {
            arg = take_value(arg)
                .default_value("false")
                .hide_default_value(true);
        }
        arg.hide_env_values(true)
    })
}

fn take_value(switch: Arg) -> Arg {
    switch
        .action(ArgAction::Set)
        .value_parser(truth)
        .value_name("BOOL")
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
}

/// Turns `--stats no … --` into `--stats=no … --`, so that `no` is not taken for the program.
pub fn join_values(grammar: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(command) = words.get(1).and_then(|name| grammar.find_subcommand(name)) else {
        return words;
    };
    let find = |word: &str| {
        command.get_arguments().find(|arg| {
            arg.get_long()
                .is_some_and(|long| word == format!("--{long}"))
                || arg.get_short().is_some_and(|c| word == format!("-{c}"))
        })
    };
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let mut at = 2;
    let mut values_left = 0;
    while words.iter().skip(at).any(|word| word == "--") && words[at] != "--" {
        let word = text(&words[at]);
        if let Some(arg) = find(&word) {
            values_left = match arg.get_num_args() {
                _ if arg.is_require_equals_set() => 0,
                Some(range) => range.max_values(),
                None => usize::from(arg.get_action().takes_values()),
            };
            let next = text(&words[at + 1]);
            if arg.is_require_equals_set() && truth(&next).is_ok() {
                words.splice(at..at + 2, [format!("{word}={next}").into()]);
            }
        } else if word.starts_with('-') {
            values_left = 0;
        } else if values_left == 0 {
            // This word is the traced program's name, so any later `--` is one of the program's own
            // arguments.
            break;
        } else {
            values_left -= 1;
        }
        at += 1;
    }
    words
}

#[cfg(test)]
mod tests {
    fn joined(line: &str) -> String {
        let words = line.split(' ').map(Into::into).collect();
        let words = super::join_values(&crate::grammar(), words);
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn a_switch_takes_a_separate_value_before_the_double_dash() {
        assert_eq!(
            joined("aqltap run -d out --strict no -- app --strict no --"),
            "aqltap run -d out --strict=no -- app --strict no --"
        );
    }

    #[test]
    fn the_programs_own_words_are_left_alone() {
        for line in [
            "aqltap run --strict true",
            "aqltap run app --strict no -- x",
        ] {
            assert_eq!(joined(line), line);
        }
    }
}

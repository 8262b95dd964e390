//! The options that a run was given, as text.

use std::collections::{BTreeMap, BTreeSet};

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use serde_json::{Value, json};

/// It declares no option, and notes the values of the others.
#[derive(Default)]
pub struct Given {
    /// The values of each option that is not at its default, by its long name.
    values: BTreeMap<String, Vec<String>>,
    /// The options that were on the command line, and not in a variable.
    typed: BTreeSet<String>,
}

impl Given {
    /// Whether the option with this long name was on the command line.
    pub fn was_typed(&self, option: &str) -> bool {
        self.typed.contains(option)
    }

    /// The options as an input file that `-i` takes.
    pub fn as_input_file(&self) -> String {
        let settings = self.values.iter().filter(|(option, _)| *option != "input");
        let job = settings.map(|(option, values)| {
            let value = match &values[..] {
                [one] => json!(one),
                several => json!(several),
            };
            (option.replace('-', "_"), value)
        });
        format!("{:#}", json!({ "jobs": [Value::Object(job.collect())] }))
    }
}

impl clap::Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl clap::FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Self::default();
        let options = <super::Options as clap::Args>::augment_args(Command::new("run"));
        for option in options.get_arguments() {
            let id = option.get_id().as_str();
            let (Some(long), Some(values)) = (option.get_long(), matches.get_raw(id)) else {
                continue;
            };
            match matches.value_source(id) {
                Some(ValueSource::DefaultValue) => continue,
                Some(ValueSource::CommandLine) => _ = given.typed.insert(long.into()),
                _ => {}
            }
            let values = values.map(|value| value.to_string_lossy().into_owned());
            given.values.insert(long.into(), values.collect());
        }
        Ok(given)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

//! `-i FILE`: options in rocprofv3's input files, which are YAML or JSON.
//!
//! Each job of a file is turned into words of the command line, which is then parsed again. So a
//! file takes every option, with the checks that the command line has.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aqltap_report::text::printable;
use clap::{Arg, ArgAction, Command, FromArgMatches};
use serde::Deserialize;
use serde_json::Value;

use super::Args;
use super::given::Given;

/// The most bytes that an input file may have.
const MAX_BYTES: usize = 1 << 20;
/// How deeply its lists and mappings may nest.
const MAX_DEPTH: usize = 16;
/// The most jobs that it may have.
const MAX_JOBS: usize = 1000;

const SHAPE: &str =
    "A file looks like this:\n    jobs:\n      - kernel_trace: true\n        output_format: [csv]";

/// The arguments of each run that the file asks for. An option that was typed wins over the file.
pub fn jobs(path: &Path, given: &Given) -> Result<Vec<Args>> {
    let name = printable(&path.to_string_lossy()).into_owned();
    let grammar = crate::grammar();
    let run = grammar.find_subcommand("run").expect("this is `run`");
    let jobs = read(path, run).with_context(|| format!("cannot use the input file {name}"))?;
    let numbered = (1..).zip(&jobs);
    let args = numbered.map(|(n, job)| {
        let args = words(job, run, given).and_then(|words| parse(&grammar, words));
        args.with_context(|| format!("job {n} of {name}"))
    });
    args.collect()
}

fn read(path: &Path, run: &Command) -> Result<Vec<Value>> {
    let mut bytes = Vec::new();
    (File::open(path)?.take(MAX_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than 1 MiB");
    ensure!(
        path.extension().is_none_or(|end| end != "txt"),
        "a text file lists hardware counters, which aqltap does not read\n  \
         Use rocprofv3 for that run. Other options go in a .yaml or .json file."
    );
    // JSON is a part of YAML, so one parser reads both. Words such as `no` stay text, because they
    // may be a file's name, and a switch understands them anyway.
    let options = || {
        serde_saphyr::options! {
            budget: serde_saphyr::budget! { max_depth: MAX_DEPTH },
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            allow_numeric_underscores: false,
            with_snippet: false,
        }
    };
    let document: Value =
        serde_saphyr::from_reader_with_options(&bytes[..], options()).map_err(|error| {
            anyhow!(
                "it is not valid YAML or JSON: {}",
                printable(&error.to_string())
            )
        })?;
    let Some(Value::Array(jobs)) = document.get("jobs") else {
        bail!("it has no list named `jobs`\n  {SHAPE}");
    };
    let mut keys = document.as_object().into_iter().flat_map(|top| top.keys());
    if let Some(key) = keys.find(|key| option_for(key, run).is_some()) {
        bail!("`{key}` is beside `jobs`, and not in a job\n  {SHAPE}");
    }
    ensure!(!jobs.is_empty(), "its list of jobs is empty");
    ensure!(jobs.len() <= MAX_JOBS, "it has more than {MAX_JOBS} jobs");
    let mut jobs = jobs.clone();
    // This fails only for a job of the wrong shape, which is refused later.
    if let Ok(typed) = serde_saphyr::from_reader_with_options::<_, Typed>(&bytes[..], options()) {
        (jobs.iter_mut().zip(typed.jobs)).for_each(|(job, names)| names.restore(job));
    }
    Ok(jobs)
}

/// The file again, with its files' names as they were typed. As a number, `1.10` would become `1.1`.
#[derive(Deserialize)]
struct Typed {
    jobs: Vec<Names>,
}

#[derive(Deserialize)]
struct Names {
    #[serde(alias = "output-file")]
    output_file: Option<String>,
    #[serde(alias = "output-directory")]
    output_directory: Option<String>,
    #[serde(alias = "summary-output-file")]
    summary_output_file: Option<String>,
}

impl Names {
    fn restore(mut self, job: &mut Value) {
        let entries = job.as_object_mut().into_iter().flatten();
        for (key, value) in entries.filter(|(_, value)| value.is_number()) {
            let typed = match &*key.replace('-', "_") {
                "output_file" => self.output_file.take(),
                "output_directory" => self.output_directory.take(),
                "summary_output_file" => self.summary_output_file.take(),
                _ => None,
            };
            if let Some(text) = typed {
                *value = text.into();
            }
        }
    }
}

/// The option that a key stands for, and its long name.
fn option_for<'a>(key: &str, run: &'a Command) -> Option<(&'a Arg, &'a str)> {
    let long = key.trim().replace('_', "-");
    let option = run
        .get_arguments()
        .find(|it| it.get_long() == Some(&long))?;
    Some((option, option.get_long()?))
}

/// A job as words of the command line.
fn words(job: &Value, run: &Command, given: &Given) -> Result<Vec<String>> {
    let Some(job) = job.as_object() else {
        bail!("it is not a mapping of options to values\n  {SHAPE}");
    };
    let mut words = Vec::new();
    for (key, value) in job {
        let shown = printable(key);
        let (option, long) = option_for(key, run)
            .filter(|(_, long)| !matches!(*long, "input" | "version"))
            .with_context(|| {
                format!(
                    "`{shown}` is not an option\n  \
                     The keys are the long names in `aqltap run --help`, such as kernel_trace."
                )
            })?;
        let values = texts(value).with_context(|| format!("`{shown}` cannot take a mapping"))?;
        ensure!(
            values.len() < 2 || matches!(option.get_action(), ArgAction::Append),
            "`{shown}` takes one value, and has a list of {}",
            values.len()
        );
        if !given.was_typed(long) {
            words.extend(values.iter().map(|value| format!("--{long}={value}")));
        }
    }
    Ok(words)
}

/// The texts in a value and in its lists, or `None` if it holds a mapping. An empty value has none.
fn texts(value: &Value) -> Option<Vec<String>> {
    Some(match value {
        Value::Null => Vec::new(),
        Value::String(text) if text.is_empty() => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
        Value::Array(items) => items
            .iter()
            .map(texts)
            .collect::<Option<Vec<_>>>()?
            .concat(),
        Value::Object(_) => return None,
    })
}

/// Parses this command's own line again, with `words` before its options.
fn parse(grammar: &Command, words: Vec<String>) -> Result<Args> {
    let mut line = crate::command_line(grammar);
    line.splice(2..2, words.into_iter().map(Into::into));
    let matches = grammar.clone().try_get_matches_from(line);
    let args = matches.and_then(|matches| {
        Args::from_arg_matches(matches.subcommand_matches("run").expect("this is `run`"))
    });
    let args = args.map_err(|error| {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default();
        anyhow!("{}", cause.trim_start_matches("error: "))
    })?;
    args.options.refused.check()?;
    Ok(args)
}

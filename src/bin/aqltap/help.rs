//! Lays out the help: the commands by the user's question, and the main options of `run` first.

use std::fmt::Write;

use clap::Command;

/// Each question, with the commands that answer it.
const QUESTIONS: [(&str, &[&str]); 6] = [
    ("How do I get a trace?", &["run", "demo", "doctor"]),
    (
        "Where did the time go?",
        &["report", "diff", "export", "log"],
    ),
    (
        "What is it doing now, or why is it stuck?",
        &["top", "explain"],
    ),
    (
        "How do I leave it on in a server?",
        &["metrics", "snapshot", "start", "stop"],
    ),
    (
        "What is in this GPU code, and can I change it?",
        &["inspect", "patch"],
    ),
    ("What else is there?", &["apis", "lib", "completions"]),
];

/// The options of `run` that most users need, in the order in which its help shows them.
const MAIN_OPTIONS: [&str; 12] = [
    "output-directory",
    "stacks",
    "marker-trace",
    "runtime-trace",
    "output-format",
    "kernel-include-regex",
    "range",
    "hang-timeout",
    "max-size",
    "snapshot-on",
    "tool",
    "software-gpu",
];

const EXAMPLES: &str = "\
Examples:
  aqltap demo                        trace a built-in workload
  aqltap run -- python train.py      trace a program, and print a summary
  aqltap report aqltap-out           print the summary again
  aqltap explain aqltap-out          say why a job hangs
  aqltap export aqltap-out -f csv    write rocprofv3's CSV files

`aqltap help COMMAND` lists a command's options.";

pub fn arrange(grammar: Command) -> Command {
    let bold = *grammar.get_styles().get_literal();
    let heading = *grammar.get_styles().get_header();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (question, names) in QUESTIONS {
        _ = writeln!(template, "\n{heading}{question}{heading:#}");
        for command in names
            .iter()
            .filter_map(|name| grammar.find_subcommand(name))
        {
            let (name, about) = (
                command.get_name(),
                command.get_about().cloned().unwrap_or_default(),
            );
            _ = writeln!(template, "  {bold}{name:12}{bold:#} {about}");
        }
    }
    _ = write!(
        template,
        "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    let grammar = grammar.help_template(template).after_help(EXAMPLES);
    grammar.mut_subcommands(|command| match command.get_name() {
        "run" => main_options_first(command),
        _ => command,
    })
}

fn main_options_first(run: Command) -> Command {
    run.mut_args(|option| {
        match MAIN_OPTIONS
            .iter()
            .position(|&name| option.get_long() == Some(name))
        {
            Some(place) => option.help_heading(None).display_order(place),
            None => option,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_each_command_once_under_its_question() {
        let mut grammar = crate::grammar();
        let help = grammar.render_help().to_string();
        let shown = grammar.get_subcommands().filter(|it| !it.is_hide_set());
        for name in shown.map(Command::get_name).filter(|&name| name != "help") {
            assert_eq!(
                help.matches(&format!("\n  {name} ")).count(),
                1,
                "{name}: {help}"
            );
        }
    }

    #[test]
    fn the_help_of_run_begins_with_the_main_options() {
        let mut grammar = crate::grammar();
        let help = grammar
            .find_subcommand_mut("run")
            .unwrap()
            .render_help()
            .to_string();
        let flags = help
            .lines()
            .filter_map(|line| line.get(6..)?.strip_prefix("--"));
        let names = flags.filter_map(|rest| rest.split([' ', '[']).next());
        assert_eq!(Vec::from_iter(names.take(MAIN_OPTIONS.len())), MAIN_OPTIONS);
    }
}

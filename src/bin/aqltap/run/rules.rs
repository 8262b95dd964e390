//! Options that change how chosen kernels run.

use crate::options::{Action, MOST_RULES, Rule};
use anyhow::{Result, ensure};

use super::{Environment, OptionGroup};

#[derive(clap::Args)]
#[command(
    next_help_heading = "Rules (each may be repeated; @N-M keeps to the Nth to Mth dispatch that matches)"
)]
pub struct Rules {
    /// Put a barrier before and after each kernel whose name matches
    #[arg(long, env = Action::Serialize.variable().name, value_name = "REGEX[@N-M]", value_delimiter = ';')]
    #[arg(value_parser = |text: &str| Rule::parse(Action::Serialize, text))]
    serialize: Vec<Rule>,

    /// Give each kernel whose name matches fences of system scope
    #[arg(long, env = Action::Fence.variable().name, value_name = "REGEX[@N-M]", value_delimiter = ';')]
    #[arg(value_parser = |text: &str| Rule::parse(Action::Fence, text))]
    fence: Vec<Rule>,

    /// Start each kernel whose name matches TIME late, as in gemm=5ms
    #[arg(long, env = Action::Delay.variable().name, value_name = "REGEX=TIME[@N-M]", value_delimiter = ';')]
    #[arg(value_parser = |text: &str| Rule::parse(Action::Delay, text))]
    delay: Vec<Rule>,

    /// Do not run the kernels whose names match. Their signals still complete
    #[arg(long, env = Action::Skip.variable().name, value_name = "REGEX[@N-M]", value_delimiter = ';')]
    #[arg(value_parser = |text: &str| Rule::parse(Action::Skip, text))]
    skip: Vec<Rule>,
}

impl OptionGroup for Rules {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let lists = [
            (Action::Serialize, &self.serialize),
            (Action::Fence, &self.fence),
            (Action::Delay, &self.delay),
            (Action::Skip, &self.skip),
        ];
        let count: usize = lists.iter().map(|(_, rules)| rules.len()).sum();
        ensure!(
            count <= MOST_RULES,
            "there are {count} rules, and a run takes {MOST_RULES} at most\n  Join patterns with `|`."
        );
        for (action, rules) in lists {
            let texts: Vec<_> = rules.iter().map(Rule::text).collect();
            let list = (!texts.is_empty()).then(|| texts.join(Rule::SEPARATOR));
            environment.option(action.variable().name, list);
        }
        Ok(())
    }
}

use std::process::ExitCode;

use super::work::{Detach, Terminal};
use crate::error::Result;
use crate::supervisor::{Project, Until};
use crate::workflow::{Command, Order, Selection, Strategy};

/// Merge ready tasks, one at a time, each tested on the base as it then stands
#[derive(clap::Args)]
pub struct Args {
    /// The tasks, or `all` for each one that is ready
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// Land one commit (the default)
    #[arg(long, group = "strategy")]
    squash: bool,
    /// Land the task's commits with a merge commit
    #[arg(long, group = "strategy")]
    merge: bool,
    /// Land the task's commits on top of the base
    #[arg(long, group = "strategy")]
    rebase: bool,
    /// Merge a blocked head, waiving its verdict and the failed checks that you were shown
    #[arg(long = "override")]
    overriding: bool,
    #[command(flatten)]
    how: Detach,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let overriding = if self.overriding { " --override" } else { "" };
        let command =
            self.command(format!("rolegate merge {} --{}{overriding}", self.tasks.join(" "), self.strategy()))?;
        Terminal::with(Project::here()?, async |terminal| {
            terminal.carry_out(Some(command), Until::Merged, self.how).await
        })
        .await
    }

    /// `words` go into the log as the user's own.
    pub fn command(&self, words: String) -> Result<Command> {
        let selection = match self.tasks.as_slice() {
            [all] if all.eq_ignore_ascii_case("all") => Selection::All,
            tasks => Selection::Named(tasks.iter().map(|task| task.parse()).collect::<Result<_>>()?),
        };
        let order = Order { selection, strategy: self.strategy(), overriding: self.overriding };
        Ok(Command::Merge { order, words, seen: None })
    }

    fn strategy(&self) -> Strategy {
        match (self.merge, self.rebase) {
            (true, _) => Strategy::Merge,
            (_, true) => Strategy::Rebase,
            _ => Strategy::Squash,
        }
    }
}

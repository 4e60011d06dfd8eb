//! The commands that do one thing and then `run`.

use std::process::ExitCode;

use super::work::{Detach, Terminal};
use crate::error::Result;
use crate::supervisor::{Project, Until};
use crate::workflow::{self, TaskId};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send the PM one message, or give the word, then run
    Say {
        /// A request, an answer, or an order such as `merge 2`
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        how: Detach,
    },
    /// Work until all that is left waits for you
    Run(Detach),
    /// Answer a developer's question, then run
    Answer(Told),
    /// Send a task back to its developer with what to change, then run
    Revise(Told),
    /// Let a blocked task try again, on the newest base, then run
    Retry(Named),
    /// Agree to the host, CI change or suspected secret that a task waits for, then run
    Allow(Named),
    /// End a task, then run. Its work is kept under refs/rolegate/
    Cancel(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
    #[command(flatten)]
    how: Detach,
}

#[derive(clap::Args)]
pub struct Told {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
    /// What its developer is told
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    how: Detach,
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let (command, how) = self.into_parts();
        Terminal::with(Project::here()?, async |terminal| terminal.carry_out(command, Until::Settled, how).await).await
    }

    pub fn into_parts(self) -> (Option<workflow::Command>, Detach) {
        use workflow::Command::{Allow, Answer, Cancel, Retry, Revise, Say};
        match self {
            Self::Run(how) => (None, how),
            Self::Say { text, how } => (Some(Say { text: text.join(" ") }), how),
            Self::Answer(Told { task, text, how }) => (Some(Answer { task, text: text.join(" ") }), how),
            Self::Revise(Told { task, text, how }) => (Some(Revise { task, text: text.join(" ") }), how),
            Self::Retry(Named { task, how }) => (Some(Retry { task }), how),
            Self::Allow(Named { task, how }) => (Some(Allow { task }), how),
            Self::Cancel(Named { task, how }) => (Some(Cancel { task }), how),
        }
    }
}

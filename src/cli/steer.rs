//! The commands that do one thing and then `run`.

use std::process::ExitCode;

use super::work::{Detach, Terminal};
use crate::config::sandbox::HostPattern;
use crate::error::{Error, Result};
use crate::store::Scope;
use crate::supervisor::{Project, Until};
use crate::workflow::{self, Block, Seen, Status, Task, TaskId};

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
    Retry(Retried),
    /// Agree to the hosts, CI change or suspected secret that you were shown for a task, then run
    Allow(Allowed),
    /// Take your word back from a task that has not merged yet
    Hold {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
    },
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
pub struct Allowed {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
    /// Open just these for this repository, whether or not they were refused yet
    #[arg(value_name = "HOST")]
    hosts: Vec<HostPattern>,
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

#[derive(clap::Args)]
pub struct Retried {
    /// The task, or `all` for each that a fault, a broken base or a budget has blocked
    task: String,
    /// Its developer from now on, from any of [agents]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    how: Detach,
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let project = Project::here()?;
        let until = if matches!(self, Self::Hold { .. }) { Until::Merged } else { Until::Settled };
        let (mut commands, how) = self.into_parts(&project, project.store()?.seen()?)?;
        let work = async |terminal: &mut Terminal| {
            let last = commands.pop();
            for command in commands {
                terminal.send(command).await?;
            }
            terminal.carry_out(last, until, how).await
        };
        Terminal::with(project, work).await
    }

    pub fn into_parts(self, project: &Project, seen: Seen) -> Result<(Vec<workflow::Command>, Detach)> {
        use workflow::Command::{Allow, Answer, Cancel, Hold, Retry, Revise, Say};
        Ok(match self {
            Self::Run(how) => (Vec::new(), how),
            Self::Say { text, how } => (vec![Say { text: text.join(" "), seen }], how),
            Self::Answer(Told { task, text, how }) => (vec![Answer { task, text: text.join(" "), seen }], how),
            Self::Revise(Told { task, text, how }) => (vec![Revise { task, text: text.join(" ") }], how),
            Self::Retry(Retried { task, agent, how }) => {
                (to_retry(&task, project)?.into_iter().map(|task| Retry { task, agent: agent.clone() }).collect(), how)
            }
            Self::Allow(Allowed { task, hosts, how }) => {
                (vec![Allow { task, hosts: hosts.into_iter().map(|HostPattern(host)| host).collect(), seen }], how)
            }
            Self::Hold { task } => (vec![Hold { task }], Detach::default()),
            Self::Cancel(Named { task, how }) => (vec![Cancel { task }], how),
        })
    }
}

/// `all` leaves out the tasks that wait for a decision of the user's.
fn to_retry(name: &str, project: &Project) -> Result<Vec<TaskId>> {
    if !name.eq_ignore_ascii_case("all") {
        return Ok(vec![name.parse()?]);
    }
    let state = project.store()?.state(Scope::Unfinished { and_newest: 0 })?;
    let is_stranded = |task: &&Task| {
        let block = task.block().filter(|_| task.status() == Status::Blocked);
        matches!(block, Some(Block::Fault { .. } | Block::SetupFailed(_) | Block::BaseFails(_) | Block::Budget { .. }))
    };
    let tasks: Vec<_> = state.live_tasks().filter(is_stranded).map(|task| task.id).collect();
    if tasks.is_empty() {
        let cause = "No task is blocked by a fault, a broken base or a budget.";
        return Err(Error::refused(cause, "Name the task. `rolegate status` shows what waits for you."));
    }
    Ok(tasks)
}

//! The commands that do one thing and then `run`.

use super::attach::Attach;
use super::client::{Detach, Outcome};
use crate::config::sandbox::HostPattern;
use crate::error::{Error, Result};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{self, Seen, Status, Task, TaskId, WayPast};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send the PM one message, or give the word, then run
    Say {
        /// A request, an answer, or an order such as `merge 2`
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        attach: Attach,
        #[command(flatten)]
        how: Detach,
    },
    /// Take in your edits by hand, and work until all that is left waits for you
    Run(Detach),
    /// Answer a developer's question, then run
    Answer(ToDeveloper),
    /// Send a task back to its developer with what to change, then run
    Revise(ToDeveloper),
    /// Let a blocked task try again, on the newest base, then run
    Retry {
        /// The task, or `all` for each that a fault, a broken base or a budget has blocked
        task: String,
        /// Its developer from now on, from any of [agents]
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        how: Detach,
    },
    /// Agree to the hosts, CI change or suspected secret that you were shown for a task, then run
    Allow {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
        /// Open just these for this repository, whether or not they were refused yet
        #[arg(value_name = "HOST")]
        hosts: Vec<HostPattern>,
        #[command(flatten)]
        how: Detach,
    },
    /// Take your word back from a task that has not merged yet
    Hold {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
    },
    /// Stop the work on a task, and keep what is done. `retry` goes on with it
    Pause {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
    },
    /// End a task, then run. Its work is kept under refs/rolegate/
    Cancel {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
        #[command(flatten)]
        how: Detach,
    },
    /// Make a task that undoes a merged one, then run. It needs checks, a review and your word
    Revert {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
        #[command(flatten)]
        how: Detach,
    },
}

#[derive(clap::Args)]
pub struct ToDeveloper {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
    /// What its developer is told
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    how: Detach,
}

impl Command {
    pub async fn run(self, project: &Project, seen: Seen) -> Result<Outcome> {
        use Outcome::Send;
        use workflow::Command::{Allow, Answer, Cancel, Hold, Pause, Retry, Revise, Run, Say};
        Ok(match self {
            Self::Run(how) => Send(Vec::from_iter((!how.leaves_edits).then_some(Run)), how),
            Self::Say { text, attach, how } => {
                Send(vec![Say { text: text.join(" "), attachments: attach.store(project)?, seen }], how)
            }
            Self::Answer(ToDeveloper { task, text, attach, how }) => {
                Send(vec![Answer { task, text: text.join(" "), attachments: attach.store(project)?, seen }], how)
            }
            Self::Revise(ToDeveloper { task, text, attach, how }) => {
                Send(vec![Revise { task, text: text.join(" "), attachments: attach.store(project)? }], how)
            }
            Self::Retry { task, agent, how } => {
                let retry = |task| Retry { task, agent: agent.clone() };
                Send(to_retry(&task, project)?.into_iter().map(retry).collect(), how)
            }
            Self::Allow { task, hosts, how } => {
                Send(vec![Allow { task, hosts: hosts.into_iter().map(|HostPattern(host)| host).collect(), seen }], how)
            }
            Self::Hold { task } => Outcome::send(Hold { task }),
            Self::Pause { task } => Outcome::send(Pause { task }),
            Self::Cancel { task, how } => Send(vec![Cancel { task }], how),
            Self::Revert { task, how } => Send(vec![workflow::Command::Plan(project.plan_revert(task).await?)], how),
        })
    }
}

/// `all` leaves out the tasks that wait for a decision of the user's.
fn to_retry(name: &str, project: &Project) -> Result<Vec<TaskId>> {
    if !name.eq_ignore_ascii_case("all") {
        return Ok(vec![name.parse()?]);
    }
    let state = project.store()?.state(Scope::UNFINISHED)?;
    let needs_no_decision = |task: &&Task| {
        let block = task.block().filter(|_| task.status() == Status::Blocked);
        block.is_some_and(|block| block.gives_way_to(WayPast::RetryAll))
    };
    let tasks: Vec<_> = state.live_tasks().filter(needs_no_decision).map(|task| task.id).collect();
    if tasks.is_empty() {
        let cause = "No task is blocked by a fault, a broken base or a budget.";
        return Err(Error::refused(cause, "Name the task. `rolegate status` shows what waits for you."));
    }
    Ok(tasks)
}

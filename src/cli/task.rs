use super::attach::Attach;
use super::client::Outcome;
use super::setup::init::offer_github;
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::{self, NewTask, Plan, TaskId};

/// Add a task, or decide on one that was proposed
#[derive(clap::Subcommand)]
pub enum Command {
    /// Queue a task with no model call, and print its id
    Add {
        /// One line, which becomes the title of the PR
        title: String,
        /// What to do, and how to tell that it is done
        #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", allow_hyphen_values = true)]
        body: String,
        /// Start on top of this task once it is ready, and merge only after it
        #[arg(long, value_name = "TASK")]
        after: Vec<TaskId>,
        /// Add this issue's text to the body, and close the issue after the merge
        #[arg(long, value_name = "N")]
        issue: Option<u64>,
        /// The developer, from any of [agents] [default: one of `developers`, at random]
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// Go on from this branch, which is left alone. Its change becomes part of the task's
        #[arg(long, value_name = "BRANCH")]
        from: Option<String>,
        #[command(flatten)]
        attach: Attach,
    },
    /// Queue a proposed task
    Accept {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
    },
    /// Turn a proposed task down
    Drop {
        /// The task, as `PM-task-003` or `3`
        task: TaskId,
    },
}

impl Command {
    pub async fn run(self, project: &Project) -> Result<Outcome> {
        Ok(Outcome::send(match self {
            Self::Add { title, body, after, issue, agent, from, attach } => {
                let (request, attachments) =
                    (format!("{title}\n\n{body}").trim_end().to_owned(), attach.store(project)?);
                let mut task = NewTask { title: title.clone(), body, after, agent, attachments, ..NewTask::default() };
                let context = || {
                    offer_github(project)?;
                    project.context(&project.store()?.repo_state()?)
                };
                if let Some(number) = issue {
                    task = context()?.for_issue(task, number).await?;
                }
                if let Some(branch) = from {
                    task = context()?.on_branch(task, &branch).await?;
                }
                workflow::Command::Plan(Plan { title, request, tasks: vec![task], asks_first: false })
            }
            Self::Accept { task } => workflow::Command::Accept { task },
            Self::Drop { task } => workflow::Command::Drop { task },
        }))
    }
}

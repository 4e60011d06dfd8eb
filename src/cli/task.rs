use std::process::ExitCode;

use super::view;
use super::work::{Detach, Terminal};
use crate::error::Result;
use crate::forge;
use crate::supervisor::{Project, Until};
use crate::workflow::{self, NewTask, TaskId};

/// Add a task, or decide on one that a developer proposed
#[derive(clap::Subcommand)]
pub enum Command {
    /// Queue a task with no model call, and print its id
    Add(Add),
    /// Queue a proposed task
    Accept { task: TaskId },
    /// Turn a proposed task down
    Drop { task: TaskId },
}

#[derive(clap::Args)]
pub struct Add {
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
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let work = async |terminal: &mut Terminal| match self {
            Self::Add(add) => {
                let plan = add.plan(terminal.session.project()).await?;
                terminal.send(plan).await?.tasks.iter().for_each(|task| view::print(&task.to_string()));
                Ok(ExitCode::SUCCESS)
            }
            Self::Accept { task } => {
                terminal.send(workflow::Command::Accept { task }).await?;
                view::print(&format!("{task} is queued. `rolegate run` starts it."));
                Ok(ExitCode::SUCCESS)
            }
            Self::Drop { task } => {
                terminal.carry_out(Some(workflow::Command::Drop { task }), Until::Merged, Detach::default()).await
            }
        };
        Terminal::with(Project::here()?, work).await
    }
}

impl Add {
    async fn plan(self, project: &Project) -> Result<workflow::Command> {
        let Self { title, mut body, after, issue } = self;
        let request = format!("{title}\n\n{body}").trim_end().to_owned();
        if let Some(number) = issue {
            let issue = forge::open(&project.repo, &project.user_config()?).await?.issue(number).await?;
            body = format!("{body}\n\nIssue {number}, \"{}\", says:\n\n{}", issue.title, issue.body).trim().to_owned();
        }
        let task = NewTask { title: title.clone(), body, after, issue, ..NewTask::default() };
        Ok(workflow::Command::Plan { title, request, tasks: vec![task] })
    }
}

//! The developer's tools. Those that touch files do so inside the sandbox.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::screenshots;
use super::setup::{Setup, SetupEnd};
use crate::agent::{self, Bash, Stop, ToolResult, ToolSpec, Toolbox, arguments};
use crate::attachments::Attachments;
use crate::error::{Cause, Result, TaskError};
use crate::files::{Edit, FileTool, Output, Query, Write};
use crate::instructions::{Touched, Unread};
use crate::language::Language;
use crate::roles::context::JobContext;
use crate::sandbox::Workspace;
use crate::workflow::{Attachment, CheckFailure, Description, TaskId, title_from};
use crate::{messages, text};

/// Of what ends up in a commit, a PR or a question to the user.
const MAX_PROSE: usize = 20_000;
const PROPOSALS_PER_TURN: u32 = 3;

/// Ask the user something that only they can decide. This ends your turn, and your files are kept.
#[derive(Deserialize, JsonSchema)]
struct Ask {
    /// Clear to someone who has not seen the code, with the options and your advice.
    question: String,
}

/// Suggest work outside your task. It starts only if the user accepts it.
#[derive(Deserialize, JsonSchema)]
struct ProposeTask {
    title: String,
    /// Enough for another developer to do it.
    body: String,
}

/// Hand in the work. This ends your turn, and all that is in the worktree is committed.
#[derive(Deserialize, JsonSchema)]
struct Submit {
    /// The pull request's description, in plain text: what the whole change does, why, and how you tested it.
    summary: String,
    /// For what changed since your last submission, in the repository's style. The default is the task's title.
    commit_message: Option<String>,
    /// For the whole change, in the subject that lands. Give it only if the task's title does not suit.
    title: Option<String>,
    /// One for each blocker: which it is, and how you fixed it or why it is wrong.
    replies: Option<Vec<String>>,
    /// Paths of images that show the result, for the user and the reviewer. Keep them in /tmp. They replace earlier ones.
    screenshots: Option<Vec<String>>,
}

pub(super) enum Conclusion {
    Submitted(Description),
    Asked(String),
}

pub(super) struct Tools<'a> {
    cx: &'a JobContext<'a>,
    task: TaskId,
    worktree: &'a dyn Workspace,
    setup: &'a Setup,
    knows_setup_failed: bool,
    unread: Unread,
    proposals: u32,
    pub conclusion: Option<Conclusion>,
    stop: Option<Stop>,
}

impl<'a> Tools<'a> {
    pub fn new(
        cx: &'a JobContext<'a>,
        task: TaskId,
        worktree: &'a dyn Workspace,
        setup: &'a Setup,
        unread: Unread,
    ) -> Self {
        Self {
            cx,
            task,
            worktree,
            setup,
            knows_setup_failed: false,
            unread,
            proposals: 0,
            conclusion: None,
            stop: None,
        }
    }

    /// The sandbox's own failure stops the turn. Anything else is for the model to read.
    fn sandboxed<T>(&mut self, result: Result<T>) -> Result<T, String> {
        result.map_err(|error| {
            self.stop = Some(error.clone().into());
            error.cause.to_string()
        })
    }

    async fn bash(&mut self, call: Bash) -> Result<String, String> {
        let command = call.into_command()?;
        self.wait_for_setup().await?;
        Bash::result(self.sandboxed(self.worktree.run(&command).await)?)
    }

    async fn file_tool(&mut self, call: FileTool) -> Result<Output, String> {
        if call.changed_path().is_some() {
            self.wait_for_setup().await?;
        }
        let note = if self.setup.is_running() {
            "\n[`setup` is still running, so its files may not be there yet.]"
        } else {
            ""
        };
        self.sandboxed(self.worktree.file_tool(call).await)?.map_err(|why| why + note)
    }

    /// A failure is told once, in place of the call that waited.
    async fn wait_for_setup(&mut self) -> Result<(), String> {
        match self.setup.end().await {
            SetupEnd::ForDeveloper(CheckFailure { command, output }) if !self.knows_setup_failed => {
                self.knows_setup_failed = true;
                Err(format!(
                    "This call was not made, since you should first know that `setup` failed at `{command}`. \
                     The task's own change may be the cause. Your next calls will run.\n\n{}",
                    text::fenced(output)
                ))
            }
            SetupEnd::Passed | SetupEnd::ForDeveloper(_) => Ok(()),
            SetupEnd::ForUser(_) | SetupEnd::Broke(_) => Err(Cause::from(TaskError::NotSetUp).to_string()),
        }
    }

    async fn description(&mut self, submit: Submit) -> Result<Description, String> {
        let Submit { summary, commit_message, title, replies, screenshots } = submit;
        let replies = replies.unwrap_or_default();
        prose(replies.concat())?;
        let title = title.filter(|title| !title.trim().is_empty());
        let title = title.map(|title| title_from(&title)).transpose().map_err(|error| error.cause.to_string())?;
        let (commit_message, summary) = (prose(commit_message.unwrap_or_default())?, prose(summary)?);
        let screenshots = self.screenshots(&screenshots.unwrap_or_default()).await.map_err(|why| {
            format!(
                "Nothing was submitted, and your work is as you left it. Mend `screenshots`, and submit again. {why}"
            )
        })?;
        Ok(Description { title, summary, commit_message, replies, screenshots })
    }

    /// Their names differ from those of the task's attachments too, since the reviewer finds both in one folder.
    async fn screenshots(&mut self, paths: &[String]) -> Result<Vec<Attachment>, String> {
        if paths.len() > Attachment::MOST_AT_ONCE {
            return Err(format!("Give {} at most.", Attachment::MOST_AT_ONCE));
        }
        let (store, mut kept) = (Attachments::of(&self.cx.shared.repo), Vec::new());
        // Some models fill in every field.
        for path in paths.iter().filter(|path| !path.is_empty()) {
            let image = self.sandboxed(self.worktree.file_tool(FileTool::ExportImage(path.clone())).await)??;
            kept.push(screenshots::keep(&store, path, &image.text).map_err(|error| error.cause.to_string())?);
        }
        let task = self.cx.supervisor.task(self.task);
        task.and_then(|task| Attachment::named_apart(&kept, &task.spec.attachments))
            .map_err(|error| error.cause.to_string())
    }

    fn propose(&mut self, ProposeTask { title, body }: ProposeTask) -> Result<String, String> {
        if self.proposals == PROPOSALS_PER_TURN {
            return Err("That is enough proposals. Mention the rest in your summary.".into());
        }
        self.cx
            .supervisor
            .propose(self.task, &title, &body)
            .map_err(|refusal| messages::refusal(&refusal, None, Language::English).to_string())?;
        self.proposals += 1;
        Ok("The user will decide on it. Go on with your own task.".into())
    }
}

#[async_trait]
impl Toolbox for Tools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        let own = [
            ToolSpec::of::<Bash>("bash"),
            ToolSpec::of::<Write>("write"),
            ToolSpec::of::<Edit>("edit"),
            ToolSpec::of::<Ask>("ask"),
            ToolSpec::of::<ProposeTask>("propose_task"),
            ToolSpec::of::<Submit>("submit"),
        ];
        agent::reading_tools().into_iter().chain(own).collect()
    }

    async fn call(&mut self, name: &str, input: Value) -> Result<ToolResult, String> {
        let touched = Touched::by(&input);
        let mut output = match name {
            "bash" => self.bash(arguments(input)?).await.map(Output::from),
            "write" => self.file_tool(FileTool::Write(arguments(input)?)).await,
            "edit" => self.file_tool(FileTool::Edit(arguments(input)?)).await,
            "propose_task" => self.propose(arguments(input)?).map(Output::from),
            "ask" => {
                self.conclusion = Some(Conclusion::Asked(prose(arguments::<Ask>(input)?.question)?));
                return Ok(ToolResult::EndTurn);
            }
            "submit" => {
                self.conclusion = Some(Conclusion::Submitted(self.description(arguments(input)?).await?));
                return Ok(ToolResult::EndTurn);
            }
            _ => {
                let query = Query::from_call(name, &input).ok_or_else(|| format!("You have no tool `{name}`."))??;
                self.file_tool(FileTool::Query(query)).await
            }
        };
        let (Ok(Output { text: result, .. }) | Err(result)) = &mut output;
        self.unread.add_to(result, &touched);
        output.map(ToolResult::from)
    }

    fn stop(&mut self) -> Option<Stop> {
        self.stop.take().or_else(|| self.setup.is_fatal().then(|| Stop::Failed(TaskError::NotSetUp.into())))
    }

    async fn worktree(&mut self) -> Result<Option<&dyn Workspace>, Stop> {
        self.setup.end().await;
        self.stop().map_or(Ok(Some(self.worktree)), Err)
    }
}

fn prose(text: String) -> Result<String, String> {
    if text.len() > MAX_PROSE {
        Err(format!("That is too long. Say it in {MAX_PROSE} bytes at most."))
    } else {
        Ok(text)
    }
}

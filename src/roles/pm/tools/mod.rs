//! The PM's tools. They read the repository and the forge, and send the supervisor the same commands as the user does.

mod history;
mod issues;
mod planning;
mod standing;
mod tasks;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{note, reading};
use crate::agent::{self, ToolResult, ToolSpec, Toolbox, arguments};
use crate::error::{Error, Result};
use crate::files::{MAX_OUTPUT, Query};
use crate::instructions::{Touched, Unread};
use crate::language::Language;
use crate::policy::Action;
use crate::roles::context::JobContext;
use crate::workflow::{Command, Commit, Message, Proposal, Refusal, Sender, Source, TaskId};
use crate::{messages, text};

/// Such as `PM-task-003`.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "String")]
struct TaskName(Value);

impl TaskName {
    /// Models send a bare number as often as a string.
    fn id(&self) -> Result<TaskId> {
        self.0.as_str().map_or_else(|| self.0.to_string().parse(), str::parse)
    }
}

/// Why a call failed, for the model to read.
struct Failure(String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        messages::refusal(&refusal, None, Language::English).into()
    }
}

impl From<String> for Failure {
    fn from(said: String) -> Self {
        Self(said)
    }
}

type Output = Result<String, Failure>;

/// Some models fill in every field, and send an empty text for what they mean to leave out.
fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

pub(super) struct Tools<'a> {
    cx: &'a JobContext<'a>,
    message: &'a Message,
    base: Commit,
    unread: Unread,
    proposal: Option<Proposal>,
    /// The tasks that this turn has made.
    created: Vec<TaskId>,
}

impl<'a> Tools<'a> {
    pub fn new(cx: &'a JobContext<'a>, message: &'a Message, base: Commit, unread: Unread) -> Self {
        Self { cx, message, base, unread, proposal: None, created: Vec::new() }
    }

    pub fn proposal(self) -> Option<Proposal> {
        self.proposal
    }

    fn is_user_turn(&self) -> bool {
        self.message.source == Source::User
    }

    /// For what an argument asks beyond the tool's own action.
    fn check(&self, action: Action) -> Result<()> {
        self.cx.logged(self.cx.gate.check(action))
    }

    /// Returns the tasks concerned.
    async fn command(&self, command: Command) -> Result<Vec<TaskId>, Refusal> {
        self.cx.supervisor.command(Sender::Pm { user_turn: self.is_user_turn() }, command).await
    }

    /// Returns how the tasks concerned now stand.
    async fn send(&self, command: Command) -> Output {
        self.headlines(&self.command(command).await?)
    }

    fn headlines(&self, tasks: &[TaskId]) -> Output {
        let headlines = tasks.iter().map(|id| self.cx.supervisor.task(*id).map(|task| note::headline(&task)));
        Ok(headlines.collect::<Result<Vec<_>>>()?.join("\n"))
    }

    async fn run(&mut self, name: &str, input: Value) -> Output {
        match name {
            "history" => self.history(arguments(input)?).await,
            "blame" => self.blame(arguments(input)?).await,
            "branches" => self.branches(arguments(input)?).await,
            "issues" => self.issues(arguments(input)?).await,
            "create_iteration" => self.create_iteration(arguments(input)?).await,
            "revert" => self.revert(arguments(input)?).await,
            "propose_start" => self.propose_start(),
            "status" => self.status(arguments(input)?),
            "diff" => self.diff(arguments(input)?).await,
            "propose_merge" => self.propose_merge(arguments(input)?),
            "answer" => self.answer(arguments(input)?).await,
            "revise" => self.revise(arguments(input)?).await,
            "hold" => self.send(Command::Hold { task: arguments::<tasks::Hold>(input)?.task.id()? }).await,
            "pause" => self.send(Command::Pause { task: arguments::<tasks::Pause>(input)?.task.id()? }).await,
            "retry" => self.retry(arguments(input)?).await,
            "cancel" => self.send(Command::Cancel { task: arguments::<tasks::Cancel>(input)?.task.id()? }).await,
            "remember" => self.remember(arguments(input)?).await,
            "review_prs" => self.review_prs().await,
            "schedule" => self.schedule(arguments(input)?).await,
            _ => Err(Failure(format!("You have no tool `{name}`."))),
        }
    }
}

#[async_trait]
impl Toolbox for Tools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        let own = [
            ToolSpec::of::<history::History>("history"),
            ToolSpec::of::<history::Blame>("blame"),
            ToolSpec::of::<history::Branches>("branches"),
            ToolSpec::of::<issues::Issues>("issues"),
            ToolSpec::of::<planning::CreateIteration>("create_iteration"),
            ToolSpec::of::<planning::Revert>("revert"),
            ToolSpec::of::<planning::ProposeStart>("propose_start"),
            ToolSpec::of::<tasks::StatusOf>("status"),
            ToolSpec::of::<tasks::Diff>("diff"),
            ToolSpec::of::<tasks::ProposeMerge>("propose_merge"),
            ToolSpec::of::<tasks::Answer>("answer"),
            ToolSpec::of::<tasks::Revise>("revise"),
            ToolSpec::of::<tasks::Hold>("hold"),
            ToolSpec::of::<tasks::Pause>("pause"),
            ToolSpec::of::<tasks::Retry>("retry"),
            ToolSpec::of::<tasks::Cancel>("cancel"),
            ToolSpec::of::<standing::Remember>("remember"),
            ToolSpec::of::<standing::ReviewPrs>("review_prs"),
            ToolSpec::of::<standing::AddSchedule>("schedule"),
        ];
        agent::reading_tools().into_iter().chain(own).collect()
    }

    async fn call(&mut self, name: &str, input: Value) -> Result<ToolResult, String> {
        let (touched, Some(query)) = (Touched::by(&input), Query::from_call(name, &input)) else {
            let output = self.run(name, input).await.map_err(|Failure(said)| said)?;
            return Ok(ToolResult::Output(text::clip(&output, MAX_OUTPUT).into_owned()));
        };
        let mut result = reading::answer(self.cx.shared, self.message, &self.base, query?).await?;
        if let ToolResult::Output(output) = &mut result {
            self.unread.add_to(output, &touched);
        }
        Ok(result)
    }
}

//! The PM's tools. They read the base commit, and send the supervisor the same commands as the user does.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{note, reading};
use crate::agent::{self, ToolResult, ToolSpec, Toolbox, arguments};
use crate::config::TimeSpan;
use crate::config::chat::Plans;
use crate::error::{Error, Result};
use crate::files::Query;
use crate::instructions::{Touched, Unread};
use crate::language::Language;
use crate::messages;
use crate::roles::context::JobContext;
use crate::workflow::{
    Command, Commit, Message, NewTask, Plan, Proposal, Refusal, Schedule, ScheduleTarget, Sender, Source, Status, Task,
    TaskId, When,
};

/// Start work on a request, as one or more tasks. They begin at once.
#[derive(Deserialize, JsonSchema)]
struct CreateIteration {
    title: String,
    tasks: Vec<PlannedTask>,
}

#[derive(Deserialize, JsonSchema)]
struct PlannedTask {
    /// It becomes the subject of the commit that lands, so write it in the style of the base's recent subjects.
    title: String,
    /// All that the developer and the reviewer will know, with the acceptance criteria.
    body: String,
    /// The positions in `tasks`, from 1, of earlier tasks that this one builds on.
    after: Option<Vec<usize>>,
    /// The ids of open tasks from earlier iterations that this one builds on.
    after_open: Option<Vec<TaskName>>,
    /// The developer, by its name in the engine's note. Leave it out unless the user asks for an agent or a model.
    agent: Option<String>,
}

/// Have the engine ask the user whether to merge a ready task. It asks once your turn ends.
#[derive(Deserialize, JsonSchema)]
struct ProposeMerge {
    task: TaskName,
}

/// One task in full: its text, its state, the developer's summary and the latest review. With no task, the open ones.
#[derive(Deserialize, JsonSchema)]
struct StatusOf {
    task: Option<TaskName>,
}

/// Pass the user's answer on to the developer that asked a question.
#[derive(Deserialize, JsonSchema)]
struct Answer {
    task: TaskName,
    text: String,
}

/// Send an open task back to its developer, with what to change.
#[derive(Deserialize, JsonSchema)]
struct Revise {
    task: TaskName,
    text: String,
}

/// Stop a merge that the user ordered and no longer wants, if it has not happened yet.
#[derive(Deserialize, JsonSchema)]
struct Hold {
    task: TaskName,
}

/// Let a blocked task try again.
#[derive(Deserialize, JsonSchema)]
struct Retry {
    task: TaskName,
}

/// End a task without merging it. Its work is kept.
#[derive(Deserialize, JsonSchema)]
struct Cancel {
    task: TaskName,
}

/// Keep a standing instruction of the user's for this repository. Every role is told it from then on.
#[derive(Deserialize, JsonSchema)]
struct Remember {
    /// One rule that stands by itself, as near to the user's words as may be.
    text: String,
}

/// Have the engine review each open pull request on the forge that has something new, and post the reviews.
#[derive(Deserialize, JsonSchema)]
struct ReviewPrs {}

/// Make something happen again and again. Give one of `every`, `at` and `cron`.
#[derive(Deserialize, JsonSchema)]
struct AddSchedule {
    /// A short name.
    label: String,
    /// The message that you will get each time.
    #[serde(default)]
    body: String,
    /// An interval, such as `30m` or `1h`.
    every: Option<String>,
    /// A local time, such as `09:00`.
    at: Option<String>,
    /// The weekdays for `at`, such as `mon-fri`.
    on: Option<String>,
    /// Five cron fields, in local time.
    cron: Option<String>,
    /// `pm`, the default, sends you the body. `reviews` reviews the open pull requests without you, and is free when
    /// nothing is new. `heartbeat` reminds the user of waiting work. `compact` shortens this conversation.
    #[schemars(with = "Option<String>")]
    target: Option<ScheduleTarget>,
}

impl AddSchedule {
    fn command(self) -> Result<Command> {
        let every = self.every.map(|every| every.parse().map(TimeSpan::duration)).transpose()?;
        let when = When::new(every, self.at.as_deref(), self.on.as_deref(), self.cron.as_deref())?;
        Ok(Command::AddSchedule(Schedule {
            label: self.label,
            body: self.body,
            target: self.target.unwrap_or_default(),
            when,
        }))
    }
}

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

pub(super) struct Tools<'a> {
    cx: &'a JobContext<'a>,
    message: &'a Message,
    base: Commit,
    unread: Unread,
    proposal: Option<Proposal>,
}

impl<'a> Tools<'a> {
    pub fn new(cx: &'a JobContext<'a>, message: &'a Message, base: Commit, unread: Unread) -> Self {
        Self { cx, message, base, unread, proposal: None }
    }

    pub fn proposal(self) -> Option<Proposal> {
        self.proposal
    }

    /// Returns how the tasks concerned now stand.
    async fn send(&self, command: Command) -> Result<String, Failure> {
        let supervisor = self.cx.supervisor;
        let tasks = supervisor.command(Sender::Pm { user_turn: self.message.source == Source::User }, command).await?;
        let headlines = tasks.into_iter().map(|id| supervisor.task(id).map(|task| note::headline(&task)));
        Ok(headlines.collect::<Result<Vec<_>>>()?.join("\n"))
    }

    fn plan(&self, CreateIteration { title, tasks }: CreateIteration) -> Result<Command, Failure> {
        // A turn that was cut short by a crash may send its plan again.
        let is_twin =
            |task: &Task| task.spec.iteration.request == self.message.text && task.spec.iteration.title == title;
        if let Some(twin) = self.cx.supervisor.live_tasks().into_iter().find(is_twin) {
            return Err(Failure(format!("That iteration is already open, with {}.\nTell the user so.", twin.id)));
        }
        let new_task = |PlannedTask { title, body, after, after_open, agent }| {
            let after_open = after_open.iter().flatten().map(TaskName::id).collect::<Result<_>>()?;
            // Some models fill in every field.
            let agent = agent.filter(|name| !name.is_empty());
            Ok(NewTask {
                title,
                body,
                after: after_open,
                after_positions: after.unwrap_or_default(),
                agent,
                attachments: self.message.attachments.clone(),
                ..NewTask::default()
            })
        };
        Ok(Command::Plan(Plan {
            title,
            request: self.message.text.clone(),
            tasks: tasks.into_iter().map(new_task).collect::<Result<_>>()?,
            asks_first: self.cx.shared.config.chat.plans == Plans::Ask,
        }))
    }

    fn propose_merge(&mut self, ProposeMerge { task }: ProposeMerge) -> Result<String, Failure> {
        let task = self.cx.supervisor.task(task.id()?)?;
        let Some(head) = task.head_commit().filter(|_| task.status() == Status::Ready) else {
            return Err(Failure(format!("{}\nOnly a ready task can be proposed.", note::headline(&task))));
        };
        if matches!(self.proposal, Some(Proposal::Merge { task: other, .. }) if other != task.id) {
            let next = "Tell the user that `merge all` or `merge 1 and 2` names several.";
            return Err(Failure(format!("The engine asks about one task at a time.\n{next}")));
        }
        self.proposal = Some(Proposal::Merge { task: task.id, head: head.clone() });
        Ok("The engine will ask the user after your reply. Nothing is merged yet.".into())
    }

    fn status(&self, StatusOf { task }: StatusOf) -> Result<String> {
        let Some(name) = task else { return Ok(note::overview(self.cx)) };
        let task = self.cx.supervisor.task(name.id()?)?;
        let mut parts = vec![messages::statement(task.id, &task.spec), format!("It is {}.", task.status())];
        parts.extend(messages::waiting_for(&task, Language::English));
        parts.extend(task.change().map(|_| format!("The developer's summary:\n{}", task.summary())));
        parts.extend(task.reviews().last().map(|review| format!("The latest review:\n{}", review.comment)));
        Ok(parts.join("\n\n"))
    }

    async fn run(&mut self, name: &str, input: Value) -> Result<String, Failure> {
        let command = match name {
            "status" => return Ok(self.status(arguments(input)?)?),
            "propose_merge" => return self.propose_merge(arguments(input)?),
            "review_prs" => {
                self.send(Command::ReviewPrs).await?;
                return Ok("The engine is at it, and reports each review itself.".into());
            }
            "schedule" => {
                self.send(arguments::<AddSchedule>(input)?.command()?).await?;
                return Ok(
                    "Added. It fires while the chat or `rolegate serve` is up. `rolegate schedule` manages it.".into()
                );
            }
            "remember" => {
                self.send(Command::Remember { text: arguments::<Remember>(input)?.text }).await?;
                return Ok("Kept. The engine shows it to the user, and `rolegate memory` manages the list.".into());
            }
            "create_iteration" => {
                let created = self.send(self.plan(arguments(input)?)?).await?;
                self.proposal = self.proposal.take().or(Some(Proposal::Start));
                return Ok(created);
            }
            "answer" => {
                let Answer { task, text } = arguments(input)?;
                Command::Answer {
                    task: task.id()?,
                    text,
                    attachments: self.message.attachments.clone(),
                    seen: self.message.seen.clone(),
                }
            }
            "revise" => {
                let Revise { task, text } = arguments(input)?;
                Command::Revise { task: task.id()?, text, attachments: self.message.attachments.clone() }
            }
            "hold" => Command::Hold { task: arguments::<Hold>(input)?.task.id()? },
            "retry" => Command::Retry { task: arguments::<Retry>(input)?.task.id()?, agent: None },
            "cancel" => Command::Cancel { task: arguments::<Cancel>(input)?.task.id()? },
            _ => return Err(Failure(format!("You have no tool `{name}`."))),
        };
        self.send(command).await
    }
}

#[async_trait]
impl Toolbox for Tools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        let own = [
            ToolSpec::of::<CreateIteration>("create_iteration"),
            ToolSpec::of::<StatusOf>("status"),
            ToolSpec::of::<ProposeMerge>("propose_merge"),
            ToolSpec::of::<Answer>("answer"),
            ToolSpec::of::<Revise>("revise"),
            ToolSpec::of::<Hold>("hold"),
            ToolSpec::of::<Retry>("retry"),
            ToolSpec::of::<Cancel>("cancel"),
            ToolSpec::of::<Remember>("remember"),
            ToolSpec::of::<ReviewPrs>("review_prs"),
            ToolSpec::of::<AddSchedule>("schedule"),
        ];
        agent::reading_tools().into_iter().chain(own).collect()
    }

    async fn call(&mut self, name: &str, input: Value) -> Result<ToolResult, String> {
        let (touched, Some(query)) = (Touched::by(&input), Query::from_call(name, &input)) else {
            return self.run(name, input).await.map(ToolResult::Output).map_err(|Failure(said)| said);
        };
        let mut result = reading::answer(self.cx.shared, self.message, &self.base, query?).await?;
        if let ToolResult::Output(output) = &mut result {
            self.unread.add_to(output, &touched);
        }
        Ok(result)
    }
}

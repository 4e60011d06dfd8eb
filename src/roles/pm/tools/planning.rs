//! New tasks, and those that wait for the user's yes. The PM can have the engine ask, but never start one of those.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Output, TaskName, Tools, given};
use crate::config::chat::Plans;
use crate::error::Result;
use crate::language::Language::English;
use crate::messages;
use crate::policy::Action;
use crate::workflow::{Attachment, Block, Command, NewTask, Plan, Proposal, Task, TaskId};

const WAITING: &str = "Nothing has started. After your reply the engine shows the plan and asks the user for a yes, \
                       so don't ask yourself.";

/// Start work on a request, as one or more tasks. The result says whether they have begun, or wait for the user's yes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateIteration {
    title: String,
    tasks: Vec<PlannedTask>,
    /// Earlier tasks that still wait for the user's yes are replaced by these. Set this if the user wants both.
    keep_planned: Option<bool>,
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
    /// The number of an issue that it resolves. The issue's text is added to the body, and the merge closes it.
    issue: Option<u64>,
    /// A branch of the user's to go on from. Its change becomes part of the task's, so the engine asks the user first.
    from: Option<String>,
    /// The names of attachments of earlier messages that it needs. Those of this message always go along.
    attachments: Option<Vec<String>>,
}

/// Make a task that undoes a merged one. It needs checks, a review and the user's word, like any other.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Revert {
    task: TaskName,
}

/// Have the engine ask the user again whether to start the tasks that wait for a yes. It asks once your turn ends.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ProposeStart {}

impl Tools<'_> {
    pub(super) async fn create_iteration(&mut self, iteration: CreateIteration) -> Output {
        let mut tasks = Vec::new();
        for task in iteration.tasks {
            tasks.push(self.new_task(task).await?);
        }
        let mut report = self.create(iteration.title, tasks).await?;
        // What the user has yet to decide on is not for a schedule to take away.
        if self.is_user_turn() && iteration.keep_planned != Some(true) {
            report.extend(self.drop_earlier_plans().await);
        }
        Ok(report)
    }

    pub(super) async fn revert(&mut self, Revert { task }: Revert) -> Output {
        let task = self.cx.shared.revert(&self.cx.supervisor.task(task.id()?)?).await?;
        self.create(task.title.clone(), vec![task]).await
    }

    pub(super) fn propose_start(&mut self) -> Output {
        if self.planned().is_empty() {
            return Err(Failure("No task waits for a yes.".into()));
        }
        Ok(self.ask_to_start().into())
    }

    async fn new_task(&self, planned: PlannedTask) -> Result<NewTask, Failure> {
        let PlannedTask { title, body, after, after_open, agent, issue, from, attachments } = planned;
        let mut task = NewTask {
            title,
            body,
            after: after_open.iter().flatten().map(TaskName::id).collect::<Result<_>>()?,
            after_positions: after.unwrap_or_default(),
            agent: given(agent),
            attachments: self.attachments(&attachments.unwrap_or_default())?,
            ..NewTask::default()
        };
        if let Some(number) = issue.filter(|number| *number > 0) {
            self.check(Action::ReadIssues)?;
            task = self.cx.shared.for_issue(task, number).await?;
        }
        if let Some(branch) = given(from).filter(|branch| *branch != self.cx.shared.base) {
            self.check_may_read_branches()?;
            task = self.cx.shared.on_branch(task, &branch).await?;
        }
        Ok(task)
    }

    /// The message's own, and the earlier ones with these names.
    fn attachments(&self, names: &[String]) -> Result<Vec<Attachment>, Failure> {
        let (known, mut chosen) = (&self.message.conversation.attachments, self.message.attachments.clone());
        for name in names.iter().filter_map(|name| name.rsplit('/').next()).filter(|name| !name.is_empty()) {
            let Some(found) = known.iter().find(|attachment| attachment.name == name) else {
                let others = if known.is_empty() { "none".into() } else { messages::attachments(known, English) };
                return Err(Failure(format!("This conversation has no attachment `{name}`. It has {others}.")));
            };
            if !chosen.contains(found) {
                chosen.push(found.clone());
            }
        }
        Ok(chosen)
    }

    async fn create(&mut self, title: String, tasks: Vec<NewTask>) -> Output {
        let request = self.message.text.clone();
        // A turn that was cut short by a crash may send its plan again.
        let is_twin = |task: &Task| task.spec.iteration.request == request && task.spec.iteration.title == title;
        if let Some(twin) = self.cx.supervisor.live_tasks().into_iter().find(is_twin) {
            let next = if is_planned(&twin) { self.ask_to_start() } else { "Tell the user so." };
            return Err(Failure(format!("That iteration is already open, with {}.\n{next}", twin.id)));
        }
        let asks_first = self.cx.shared.config.chat.plans == Plans::Ask;
        let created = self.command(Command::Plan(Plan { title, request, tasks, asks_first })).await?;
        self.created.extend(&created);
        if !self.planned().iter().any(|task| created.contains(task)) {
            return self.headlines(&created);
        }
        Ok(format!("Planned as {}. {}", English.list(&created), self.ask_to_start()))
    }

    /// Spares those that this turn's tasks build on. Returns what to tell the model.
    async fn drop_earlier_plans(&self) -> Option<String> {
        let mut needed = self.created.clone();
        // A task only comes after older ones.
        for task in self.cx.supervisor.live_tasks().iter().rev() {
            if needed.contains(&task.id) {
                needed.extend(&task.spec.after);
            }
        }
        let mut dropped = Vec::new();
        for task in self.planned().into_iter().rev().filter(|task| !needed.contains(task)) {
            // The user may have accepted it meanwhile, and the refusal is in the log.
            if self.command(Command::Drop { task }).await.is_ok() {
                dropped.insert(0, task);
            }
        }
        (!dropped.is_empty()).then(|| format!("\nThis replaces {}, which never started.", English.list(&dropped)))
    }

    fn planned(&self) -> Vec<TaskId> {
        self.cx.supervisor.live_tasks().into_iter().filter(is_planned).map(|task| task.id).collect()
    }

    /// Returns what to tell the model.
    fn ask_to_start(&mut self) -> &'static str {
        match self.proposal.get_or_insert(Proposal::Start) {
            Proposal::Start => WAITING,
            Proposal::Merge { .. } => {
                "Nothing has started. The engine will ask about the merge, and one thing at a time. \
                 Tell the user that `/task accept N` starts a planned task."
            }
        }
    }
}

fn is_planned(task: &Task) -> bool {
    task.block() == Some(&Block::Planned)
}

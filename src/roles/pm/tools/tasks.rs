//! Reading and steering the tasks that there are.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Output, TaskName, Tools};
use crate::language::Language;
use crate::policy::Action;
use crate::roles::pm::note;
use crate::workflow::{Block, Command, Proposal, Status};
use crate::{messages, text};

/// Have the engine ask the user whether to merge a ready task. It asks once your turn ends.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ProposeMerge {
    task: TaskName,
}

/// One task in full: its text, its state, what is running, the developer's summary and the latest review. With no task, the open ones.
#[derive(Deserialize, JsonSchema)]
pub(super) struct StatusOf {
    task: Option<TaskName>,
}

/// A task's own change as a patch, with its unfinished work and the user's edits by hand.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Diff {
    task: TaskName,
    /// Only this file or folder.
    path: Option<String>,
}

/// Pass the user's answer on to the developer that asked a question.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Answer {
    task: TaskName,
    text: String,
}

/// Send an open task back to its developer, with what to change.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Revise {
    task: TaskName,
    text: String,
}

/// Stop a merge that the user ordered and no longer wants, if it has not happened yet.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Hold {
    pub task: TaskName,
}

/// Stop the work on a task for now, and keep what is done. `retry` goes on with it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Pause {
    pub task: TaskName,
}

/// Let a blocked or paused task try again.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Retry {
    task: TaskName,
}

/// End a task without merging it. Its work is kept.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Cancel {
    pub task: TaskName,
}

impl Tools<'_> {
    pub(super) fn propose_merge(&mut self, ProposeMerge { task }: ProposeMerge) -> Output {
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

    pub(super) fn status(&self, StatusOf { task }: StatusOf) -> Output {
        let Some(name) = task else { return Ok(note::overview(self.cx)?) };
        let task = self.cx.supervisor.task(name.id()?)?;
        let mut parts = vec![messages::statement(task.id, &task.spec), format!("It is {}.", task.status())];
        let activity = self.cx.supervisor.activity(task.id).map(|now| messages::activity(&now, Language::English));
        parts.extend(activity.map(|activity| format!("At this moment: {}", text::excerpt(&activity, 300))));
        parts.extend(messages::waiting_for(&task, Language::English));
        parts.extend(task.change().map(|_| format!("The developer's summary:\n{}", task.summary())));
        parts.extend(task.reviews().last().map(|review| format!("The latest review:\n{}", review.comment)));
        Ok(parts.join("\n\n"))
    }

    pub(super) async fn diff(&self, Diff { task, path }: Diff) -> Output {
        let task = self.cx.supervisor.task(task.id()?)?;
        let unsubmitted = self.cx.shared.unsubmitted(&task).await?;
        let Some((start, end)) = unsubmitted.as_ref().map(|work| (&work.start, &work.files)).or(task.range()) else {
            return Ok(format!("{} has changed nothing yet.", task.id));
        };
        let heading = match &unsubmitted {
            Some(work) => messages::unsubmitted(&task, &work.edited, Language::English),
            None => note::headline(&task),
        };
        Ok(format!("{heading}\n\n{}", self.patch(start, end, path).await?))
    }

    pub(super) async fn retry(&self, Retry { task }: Retry) -> Output {
        let task = self.cx.supervisor.task(task.id()?)?;
        // A pause is the user's wish, and no fault for a schedule to mend.
        if task.block() == Some(&Block::Paused) {
            self.check(Action::SteerTask)?;
        }
        self.send(Command::Retry { task: task.id, agent: None }).await
    }

    pub(super) async fn answer(&self, Answer { task, text }: Answer) -> Output {
        let (attachments, seen) = (self.message.attachments.clone(), self.message.seen.clone());
        self.send(Command::Answer { task: task.id()?, text, attachments, seen }).await
    }

    pub(super) async fn revise(&self, Revise { task, text }: Revise) -> Output {
        let revise = Command::Revise { task: task.id()?, text, attachments: self.message.attachments.clone() };
        Ok(format!("Its developer has been given this, and goes on with it.\n{}", self.send(revise).await?))
    }
}

//! New tasks, and the limits on the text that a command brings.

use serde::{Deserialize, Serialize};

use super::{Actor, Attachment, Block, Event, Fact, Iteration, Origin, Refusal, Seed, State, Status, TaskId};
use crate::error::{InputError, Result};
use crate::text;

const MAX_TEXT_BYTES: usize = 200_000;
const MAX_TITLE_CHARS: usize = 200;
const MAX_TASKS_AT_ONCE: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    pub title: String,
    pub body: String,
    pub after: Vec<TaskId>,
    /// Earlier tasks of the same plan, counted from 1.
    pub after_positions: Vec<usize>,
    pub issue: Option<u64>,
    /// Its developer, which is otherwise drawn.
    pub agent: Option<String>,
    pub seed: Option<Seed>,
    pub attachments: Vec<Attachment>,
}

/// One iteration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    /// What the user asked for.
    pub request: String,
    pub tasks: Vec<NewTask>,
    /// Whether its tasks wait for the user's yes.
    pub asks_first: bool,
}

impl Plan {
    pub fn is_revert(&self) -> bool {
        self.tasks.iter().any(|task| matches!(task.seed, Some(Seed { origin: Origin::Revert(_), .. })))
    }
}

impl State {
    /// Work outside a task starts only if the user accepts it.
    pub fn propose(&self, by: TaskId, title: &str, body: &str) -> Result<Vec<Fact>, Refusal> {
        let task = NewTask { title: title.to_owned(), body: body.to_owned(), ..NewTask::default() };
        let iteration = Iteration { proposed_by: Some(by), ..self.next_iteration(title, "")? };
        let mut facts = self.plan(Actor::Developer, &iteration, &[task])?;
        facts.push(Event::from(Block::Proposed { by }).by(Actor::Developer, self.next_task_id()));
        Ok(facts)
    }

    /// A task from one of the user's branches may publish what is on it, so only the user can start that.
    pub(super) fn take_plan(&self, actor: Actor, plan: &Plan) -> Result<Vec<Fact>, Refusal> {
        let mut facts = self.plan(actor, &self.next_iteration(&plan.title, &plan.request)?, &plan.tasks)?;
        let is_from_branch = |task: &NewTask| matches!(task.seed, Some(Seed { origin: Origin::Branch(_), .. }));
        if plan.asks_first || actor != Actor::User && plan.tasks.iter().any(is_from_branch) {
            let ids = (self.next_task_id().0..).take(plan.tasks.len());
            facts.extend(ids.map(|id| Event::from(Block::Planned).by(actor, TaskId(id))));
        }
        Ok(facts)
    }

    fn next_iteration(&self, title: &str, request: &str) -> Result<Iteration> {
        let (number, request) = (self.repo_state.iterations + 1, request.to_owned());
        Ok(Iteration { number, title: title_from(title)?, request, proposed_by: None })
    }

    fn plan(&self, actor: Actor, iteration: &Iteration, tasks: &[NewTask]) -> Result<Vec<Fact>, Refusal> {
        if !(1..=MAX_TASKS_AT_ONCE).contains(&tasks.len()) {
            return Err(InputError::TaskCount { count: tasks.len(), limit: MAX_TASKS_AT_ONCE }.into());
        }
        let first = self.next_task_id().0;
        let mut facts = Vec::new();
        for (task, id) in tasks.iter().zip(first..) {
            let created = Event::Created {
                iteration: iteration.clone(),
                title: title_from(&task.title)?,
                body: within_limit("body", &task.body)?.to_owned(),
                after: self.predecessors_of(task, first..id)?,
                issue: task.issue,
            };
            let chosen = task.agent.clone().map(|agent| Event::DeveloperChosen { agent });
            let (seeded, attached) =
                (task.seed.clone().map(|seed| Event::Seeded { seed }), attach(&task.attachments, &[])?);
            let events = [Some(created), chosen, seeded, attached].into_iter().flatten();
            facts.extend(events.map(|event| event.by(actor, TaskId(id))));
        }
        Ok(facts)
    }

    /// A task can only come after older ones, so there are no cycles.
    fn predecessors_of(&self, task: &NewTask, earlier_in_plan: std::ops::Range<u32>) -> Result<Vec<TaskId>, Refusal> {
        let mut after = task.after.clone();
        for &id in &after {
            if self.task(id)?.status() == Status::Cancelled {
                return Err(Refusal::AfterCancelled(id));
            }
        }
        for &position in &task.after_positions {
            let id = position.checked_sub(1).and_then(|index| earlier_in_plan.clone().nth(index));
            after
                .push(TaskId(id.ok_or_else(|| InputError::Position { title: text::one_line(&task.title), position })?));
        }
        after.sort();
        after.dedup();
        Ok(after)
    }

    fn next_task_id(&self) -> TaskId {
        TaskId(self.repo_state.task_count + 1)
    }
}

pub(super) fn attach(new: &[Attachment], earlier: &[Attachment]) -> Result<Option<Event>> {
    let attachments = Attachment::named_apart(new, earlier)?;
    Ok((!attachments.is_empty()).then_some(Event::Attached { attachments }))
}

pub fn title_from(title: &str) -> Result<String> {
    let title = text::one_line(&required("title", title)?);
    let fits = (1..=MAX_TITLE_CHARS).contains(&title.chars().count());
    if fits { Ok(title) } else { Err(InputError::TitleLength { limit: MAX_TITLE_CHARS }.into()) }
}

pub(super) fn required(field: &str, text: &str) -> Result<String> {
    match within_limit(field, text)?.trim() {
        "" => Err(InputError::Empty { field: field.into() }.into()),
        text => Ok(text.to_owned()),
    }
}

pub(super) fn within_limit<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    let too_long = || InputError::TooLong { field: field.into(), bytes: text.len(), limit: MAX_TEXT_BYTES }.into();
    if text.len() > MAX_TEXT_BYTES { Err(too_long()) } else { Ok(text) }
}

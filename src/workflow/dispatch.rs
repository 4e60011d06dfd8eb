//! What is due, given how the tasks stand to each other: chains and the order of the words.

use std::collections::BTreeMap;

use super::{Actor, Block, Commit, Event, Fact, Refusal, State, Status, Step, Task, TaskId};

/// An unmerged change that another task is stacked on.
#[derive(Clone, Debug)]
pub struct Layer {
    pub task: TaskId,
    pub branch: String,
    pub base: Commit,
    pub start: Commit,
    pub head: Commit,
}

impl State {
    /// Each step that could start now, oldest task first.
    pub fn due(&self) -> impl Iterator<Item = (&Task, Step)> {
        let merging = self.next_to_merge();
        self.tasks.values().flat_map(move |task| {
            let step = match task.step() {
                _ if task.must_leave_queue() => Some(Step::LeaveQueue),
                step if !task.is_open() || task.has_intent() => step,
                step if task.consent().is_some() => {
                    step.filter(|_| merging == Some(task.id) || task.is_in_forge_queue())
                }
                Some(Step::Stack) => self.is_stack_ready(task).then_some(Step::Stack),
                step @ Some(Step::Post | Step::TakeIn) => step,
                _ if task.block().is_none() && self.is_stack_outdated(task) && self.is_stack_ready(task) => {
                    Some(Step::Stack)
                }
                step => step,
            };
            // An answer that can't be posted must not hold the task up, so both are due.
            let owes_answer = task.unanswered().is_some() && !task.has_intent() && !task.must_leave_queue();
            owes_answer.then_some(Step::Answer).into_iter().chain(step).map(move |step| (task, step))
        })
    }

    /// What lies beneath the task, oldest first.
    pub fn layers(&self, task: &Task) -> Vec<Layer> {
        let layer = |first: &Task| {
            let (base, (start, head)) = (first.position()?.base.clone(), first.change()?.range());
            Some(Layer { task: first.id, branch: first.branch(), base, start: start.clone(), head: head.clone() })
        };
        self.beneath(task).into_values().filter(|first| first.is_open()).filter_map(layer).collect()
    }

    /// What follows for other tasks when one's word ends or it is cancelled.
    pub(super) fn consequences(&self) -> Vec<Fact> {
        let consequence = |task: &Task| {
            // A forge's queue may yet have merged it.
            let cancelled =
                self.unmerged_predecessors(task).find(|first| !first.is_open() && !first.must_leave_queue());
            if let Some(first) = cancelled.filter(|_| task.block().is_none()) {
                return Some(Event::from(Block::Orphaned { cancelled: first.id }).by(Actor::Engine, task.id));
            }
            // A word is not kept for later.
            let first = self.unqueued_predecessor(task).next().filter(|_| task.consent().is_some())?;
            Some(Event::MergeRefused { error: Refusal::PredecessorFailed(first) }.by(Actor::Merger, task.id))
        };
        self.live_tasks().filter(|task| !task.has_intent()).filter_map(consequence).collect()
    }

    /// Tasks land one at a time, in the order of the words. A forge's own queue keeps that order for those in it.
    fn next_to_merge(&self) -> Option<TaskId> {
        let free = self.live_tasks().filter(|task| self.unmerged_predecessors(task).next().is_none());
        free.filter(|task| !task.is_in_forge_queue())
            .filter_map(|task| Some((!task.has_intent(), task.merge()?.seq, task.id)))
            .min()
            .map(|(.., task)| task)
    }

    pub(super) fn unmerged_predecessors<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        task.spec.after.iter().filter_map(|id| self.tasks.get(id)).filter(|first| !first.is_merged())
    }

    /// The predecessors and theirs, down to those that have ended.
    pub(super) fn beneath<'a>(&'a self, task: &'a Task) -> BTreeMap<TaskId, &'a Task> {
        let (mut found, mut to_visit) = (BTreeMap::new(), task.spec.after.clone());
        while let Some(id) = to_visit.pop() {
            if let Some(first) = self.tasks.get(&id)
                && found.insert(id, first).is_none()
                && first.is_open()
            {
                to_visit.extend(&first.spec.after);
            }
        }
        found
    }

    fn is_stack_ready(&self, task: &Task) -> bool {
        let is_ready = |first: &Task| matches!(first.status(), Status::Ready | Status::Merged);
        self.unmerged_predecessors(task).all(is_ready) && self.beneath(task).into_values().all(is_ready)
    }

    fn is_stack_outdated(&self, task: &Task) -> bool {
        let stands_on = |first: &Task| task.position()?.stacked_on.get(&first.id);
        self.unmerged_predecessors(task).any(|first| stands_on(first) != first.head_commit())
    }
}

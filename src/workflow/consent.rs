//! The user's word: which tasks an order covers, and at which commits.

use std::borrow::Borrow;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{
    Actor, Attachment, Block, CheckName, Choice, Commit, Event, Fact, Order, Question, Refusal, Seen, Selection,
    Source, State, Status, Strategy, Subject, Task, TaskId, word,
};

type Result<T> = std::result::Result<T, Refusal>;

/// The user, on one of their own channels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    pub channel: Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Terminal,
    Dashboard,
    Forge,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consent {
    pub head: Commit,
    pub strategy: Strategy,
    /// If so, no other stands in where the forge forbids it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub names_strategy: bool,
    /// Whether the head was blocked, and not ready.
    pub overriding: bool,
    /// The failed checks that the user was shown.
    pub waived: Vec<CheckName>,
    /// The merge does not wait for CI.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub waives_pending: bool,
    /// It covers the commit, whatever the card has come to say of it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub needs_no_card: bool,
    pub approver: Person,
    pub words: String,
    /// The id of the comment that gave it, on a PR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// An order as it was given.
pub(super) struct Word<'a> {
    pub order: &'a Order,
    pub approver: &'a Person,
    pub words: &'a str,
    /// For an order that names none.
    pub usual_strategy: Strategy,
}

/// What an order may cover.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OrderScope {
    Offers(Seen),
    /// A script's: the commit that starts with these digits, shown or not.
    Head(String),
}

impl OrderScope {
    fn check(&self, task: &Task, head: &Commit) -> Result<()> {
        match self {
            Self::Offers(seen) => seen.check(task, Choice::Merge),
            Self::Head(digits) if head.as_str().starts_with(digits) => Ok(()),
            Self::Head(_) => Err(Refusal::OtherHead { id: task.id, head: head.clone() }),
        }
    }
}

impl State {
    /// The message is an answer to the engine's question, an order, or else for the PM.
    pub(super) fn take_message(
        &self,
        text: &str,
        approver: &Person,
        seen: &Seen,
        usual_strategy: Strategy,
    ) -> Result<Vec<Fact>> {
        let take = |order: &Order, seen| {
            self.take_order(&Word { order, approver, words: text, usual_strategy }, &OrderScope::Offers(seen))
        };
        let (order, is_yes) = (Order::parse(text), word::is_yes(text));
        let is_bare = order.as_ref().is_some_and(|order| order.selection == Selection::Only && !order.overriding);
        if let Some(Question { id, task, subject }) = &self.repo_state.question {
            match (subject, seen.includes(*task, *id)) {
                (Subject::Merge(_), true) if is_yes || is_bare => {
                    let selection = Selection::Named([*task].into());
                    let order = Order { selection, strategy: None, overriding: false };
                    // A `yes` is for what the question named, and not for a newer card.
                    let scope = if is_yes { [(*task, *id)].into_iter().collect() } else { seen.clone() };
                    return take(&order, scope);
                }
                (Subject::Start(tasks), true) if is_yes => {
                    let start = |task| Event::Resumed { onto_newest_base: false }.by(Actor::User, task);
                    return Ok(self.planned_tasks().filter(|task| tasks.contains(task)).map(start).collect());
                }
                (Subject::Merge(_), false) if is_yes => return Err(Refusal::UnseenQuestion(*task)),
                (Subject::Start(_), false) if is_yes => return Err(Refusal::UnseenPlan(*task)),
                _ => {}
            }
        }
        match order {
            Some(order) => take(&order, seen.clone()),
            None => self.tell_pm(text, &[], seen),
        }
    }

    pub(super) fn tell_pm(&self, text: &str, attachments: &[Attachment], seen: &Seen) -> Result<Vec<Fact>> {
        let attachments = Attachment::named_apart(attachments, &self.repo_state.conversation.attachments)?;
        let is_asking = |task: &&Task| matches!(task.block(), Some(Block::Question { .. })) && !seen.lacks(task);
        let seen = Seen::of(self.live_tasks().filter(is_asking));
        Ok(vec![Event::Said { text: text.to_owned(), source: Source::User, seen, attachments }.by(Actor::User, None)])
    }

    /// A consent for each task that can merge now, and a refusal for each other that the order names.
    /// If it would cover anything outside its scope, it merges nothing.
    pub(super) fn take_order(&self, word: &Word<'_>, scope: &OrderScope) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        let mut agreed = Vec::new();
        let selected = self.selected(word.order)?;
        if let Some(first) = selected.first().filter(|_| selected.iter().all(|task| task.is_in_forge_queue())) {
            return Err(Refusal::AlreadyQueued(first.id));
        }
        for task in selected {
            let event = match self.consent_for(task, word, &agreed) {
                Ok(consent) => {
                    scope.check(task, &consent.head)?;
                    agreed.push(task.id);
                    let needs_no_card = matches!(scope, OrderScope::Head(_));
                    Event::Consented { consent: Consent { needs_no_card, ..consent } }
                }
                Err(error) => Event::Refused { error },
            };
            facts.push(event.by(Actor::User, task.id));
        }
        Ok(facts)
    }

    fn selected(&self, order: &Order) -> Result<Vec<&Task>> {
        let ready: Vec<_> = self.live_tasks().filter(|task| task.status() == Status::Ready).collect();
        match (&order.selection, ready.as_slice()) {
            (Selection::Named(ids), _) => ids.iter().map(|id| Ok(self.task(*id)?)).collect(),
            _ if order.overriding => Err(Refusal::UnnamedOverride),
            (_, []) => Err(Refusal::NoneReady),
            (Selection::Only, [_, _, ..]) => Err(Refusal::SeveralReady(ready.iter().map(|task| task.id).collect())),
            (Selection::Only | Selection::All, _) => Ok(ready),
        }
    }

    /// `agreed` are the tasks that the same order has already given the word.
    pub(super) fn consent_for(&self, task: &Task, word: &Word<'_>, agreed: &[TaskId]) -> Result<Consent> {
        let &Word { order, approver, words, usual_strategy } = word;
        let (id, status) = (task.id, task.status());
        let overriding = order.overriding && task.can_be_overridden();
        let head = task.head().filter(|_| status == Status::Ready || overriding);
        let head = head.ok_or(Refusal::NotReady { id, status })?;
        if let Some(first) = self.unqueued_predecessor(task).find(|first| !agreed.contains(first)) {
            return Err(Refusal::OutOfOrder { id, first });
        }
        // Whoever overrides a block may well want CI to run, until they have seen the wait for it fail.
        let waives_pending = order.overriding && (!overriding || head.has_outwaited_ci);
        Ok(Consent {
            head: head.commit.clone(),
            strategy: order.strategy.unwrap_or(usual_strategy),
            names_strategy: order.strategy.is_some(),
            overriding,
            waived: head.failed_checks.clone(),
            waives_pending: waives_pending && task.pr().is_some_and(|pr| pr.url.is_some()),
            needs_no_card: false,
            approver: approver.clone(),
            words: words.to_owned(),
            comment: None,
        })
    }

    pub(super) fn unqueued_predecessor<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = TaskId> + 'a {
        task.unqueued_predecessors(|id| self.tasks.get(&id))
    }
}

impl Task {
    /// The predecessors that are not merged and have no word.
    pub fn unqueued_predecessors<T: Borrow<Self>>(
        &self,
        find: impl Fn(TaskId) -> Option<T>,
    ) -> impl Iterator<Item = TaskId> {
        let is_unqueued = |first: &Self| !first.is_merged() && first.consent().is_none();
        self.spec.after.iter().copied().filter(move |id| find(*id).is_some_and(|first| is_unqueued(first.borrow())))
    }
}

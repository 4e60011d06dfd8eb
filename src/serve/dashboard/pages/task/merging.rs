//! The merge button, and what became of the last word.

use maud::{Markup, html};

use super::PageRequest;
use super::decision::{deciding_form, merge_label};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, Tone};
use crate::serve::dashboard::html::{markdown, record, sentences, tag, task_url, time};
use crate::workflow::{Event, Feedback, Record, Refusal, Seen, Status, Strategy, Task, TaskId};

/// The user's last word on a task, and what came of it.
#[derive(Default)]
pub(super) struct LastMerge {
    /// If they chose one.
    strategy: Option<Strategy>,
    wait: Option<Event>,
    refusal: Option<(jiff::Timestamp, Refusal)>,
    /// When they asked for a change instead, until it is submitted.
    revised: Option<jiff::Timestamp>,
}

impl LastMerge {
    pub fn of(request: &PageRequest<'_>, task: &Task) -> Result<Self> {
        let mut last = Self::default();
        if !task.is_open() {
            return Ok(last);
        }
        for Record { at, event, .. } in request.store.records_of(task.id)? {
            match event {
                Event::Consented { consent } => {
                    last = Self { strategy: consent.names_strategy.then_some(consent.strategy), ..Self::default() }
                }
                Event::MergeWaits { .. } => last.wait = Some(event),
                Event::WaitEnded | Event::MergeRefused { error: Refusal::TakenBack | Refusal::TakenBackFromQueue } => {
                    last.wait = None
                }
                Event::MergeRefused { error } => (last.wait, last.refusal) = (None, Some((at, error))),
                Event::SentBack { feedback: Feedback::Revision { .. } } => {
                    (last.refusal, last.revised) = (None, Some(at))
                }
                Event::Submitted { .. } => last.revised = None,
                _ => {}
            }
        }
        Ok(last)
    }

    pub fn wait(&self) -> Markup {
        html! { @if let Some(wait) = &self.wait { p.event { (sentences(&messages::event(wait, language()).line)) } } }
    }

    pub fn revision(&self) -> Markup {
        html! {
            @if let Some(at) = self.revised {
                p #revised { (say!("Your revision was sent.", "你的修改要求已发出。")) " " span.meta { (time(at)) } }
            }
        }
    }

    /// It stays until the user gives the word again, or asks for a change.
    pub fn refusal(&self, task: &Task) -> Markup {
        let Some((at, refusal)) = &self.refusal else { return html! {} };
        let why = messages::refusal(refusal, None, language());
        html! {
            div #refused .wide.notice.bad {
                p {
                    strong { (say!("{id} was not merged.", "{id} 没有合并。", id = task.id)) }
                    " " span.meta { (time(*at)) }
                }
                p.verbatim { (sentences(&why.cause.to_string())) " " (sentences(&why.next())) }
            }
        }
    }

    /// With the strategy that the user last chose, or else the repository's, as far as the forge allows.
    pub fn form(&self, task: &Task, overriding: bool, usual: Strategy) -> Markup {
        let requirements = task.head().map(|head| head.requirements.clone()).unwrap_or_default();
        let chosen = requirements.strategy(self.strategy.unwrap_or(usual));
        let (anyway, pending) =
            (merge_label(task, true, language()), messages::forge::checks(&requirements.pending_checks, language()));
        let (label, waiver) = (merge_label(task, overriding, language()), messages::waiver(task, language()));
        let id = format!("merge-{}", Seen::of([task]));
        let fields = html! {
            select #strategy name="strategy" aria-label=(say!("How to merge", "合并方式")) {
                @for strategy in requirements.strategies() {
                    option value=(strategy) selected[strategy == chosen] {
                        (messages::strategy(strategy, language()))
                    }
                }
            }
            @if overriding {
                button.danger id=(id) name="action" value="override"
                    data-confirm=(say!("{label}, waiving {waiver}?", "{label}，并豁免{waiver}？")) { (label) }
            } @else {
                button.primary id=(id) name="action" value="merge" { (label) }
                @if !pending.is_empty() && !requirements.branch_requires_checks {
                    button.danger id={ (id) "-anyway" } name="action" value="override"
                        data-confirm=(say!("{anyway}, without waiting for {pending}?", "{anyway}，不再等待 {pending}？"))
                        { (anyway) }
                }
            }
        };
        deciding_form(task, "merge", fields)
    }
}

pub(super) fn is_offered(task: &Task) -> bool {
    task.status() == Status::Ready || task.can_be_overridden()
}

pub(super) fn comes_first(request: &PageRequest<'_>, task: &Task) -> Option<TaskId> {
    task.unqueued_predecessors(|id| request.store.task(id).ok()).next()
}

pub(super) fn out_of_order(task: &Task, first: TaskId) -> Markup {
    let why = messages::refusal(&Refusal::OutOfOrder { id: task.id, first }, None, language());
    html! { p #first .wide { (why.cause) " " a href=(task_url(first)) { (say!("Go to {first}", "前往 {first}")) } } }
}

/// Where it would merge, how its checks and its review went, and what people put into it.
pub(super) fn facts(request: &PageRequest<'_>, task: &Task) -> Markup {
    // If the commits can't be read, the tab with the files says why.
    let range = task.range().filter(|_| !task.spec.edited.is_empty());
    let changed = range.and_then(|(start, head)| request.project.repo.changed_files(start, head).ok());
    let by_hand = messages::by_hand(task, changed.iter().flatten().map(|file| &file.path), language());
    html! {
        p.meta {
            @if let Some(position) = task.position() { span { (say!("Into ", "合入 ")) code { (position.target) } } }
            span { (say!("Checks ", "检查 ")) (tag(messages::checks(task, language()))) }
            @if let Some(review) = task.review() { span { (say!("Review ", "评审 ")) (record::verdict(&review.verdict)) } }
            @for part in by_hand { span { (say!("By hand: ", "手动：")) (part) } }
        }
    }
}

/// What the forge still asks for, and the failed checks that it leaves to the user.
pub(super) fn forge_notes(request: &PageRequest<'_>, task: &Task) -> Markup {
    html! {
        @for (tone, note) in messages::forge::notes(task, Some(request.project.usual_strategy()), language()) {
            @let is_flag = tone != Tone::Plain;
            p.wide.forge.notice[is_flag].warn[is_flag] { (sentences(&note)) }
        }
    }
}

/// An override takes the developer's side, so the user is shown that side too.
pub(super) fn replies(task: &Task) -> Markup {
    let replies =
        task.change().filter(|_| task.can_be_overridden()).map_or(&[][..], |change| &change.description.replies);
    html! {
        @if !replies.is_empty() {
            div.wide.replies {
                h3 { (say!("The developer's reply to the blockers", "开发者对阻塞问题的回复")) }
                @for reply in replies { (markdown(reply)) }
            }
        }
    }
}

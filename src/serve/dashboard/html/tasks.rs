//! Tasks in a list.

use maud::{Markup, html};

use super::{commit, sentences, spend, status, task_link, task_url, time};
use crate::language::Language::English;
use crate::messages;
use crate::workflow::{Seen, State, Status, Task};

/// The chat searches the change of each for cautions whenever it is drawn.
const WAITING_SHOWN: usize = 20;

/// The first tasks that wait for the user, each with `offer` below it, and the offers of just those tasks.
pub fn waiting(state: &State, offer: impl Fn(&Task) -> Markup) -> (Markup, Seen) {
    let tasks: Vec<_> = state.live_tasks().filter(|task| task.waits_for_user()).collect();
    let (shown, more) = tasks.split_at(tasks.len().min(WAITING_SHOWN));
    let card = html! {
        @if !tasks.is_empty() {
            section.card.waiting {
                header { h2 { "Waits for you" } span.count { (tasks.len()) } }
                ul { @for task in shown { (task_row(task)) (offer(task)) } }
                @if !more.is_empty() { footer { a href="tasks?q=waiting" { (more.len()) " more" } } }
            }
        }
    };
    (card, Seen::of(shown.iter().copied()))
}

pub fn task_row(task: &Task) -> Markup {
    html! {
        li.row {
            (status(task.status()))
            div.grow {
                a.title href=(task_url(task.id)) { (task.spec.title) }
                div.meta {
                    span { (task.id) }
                    span { (time(task.since)) }
                    @if !task.spend.is_empty() { span { (spend(task.total_spend())) } }
                    @if let Some(pause) = task.pause() { span { (messages::pause(pause.until, English)) } }
                    @for first in task.spec.after.iter().filter(|_| task.is_open()) {
                        span { "after " (task_link(*first)) }
                    }
                }
                @if let Some(cause) = messages::waiting_for(task, English) {
                    p.cause { (sentences(&crate::text::clip(cause.lines().next().unwrap_or_default(), 400))) }
                }
            }
            @if let (Status::Ready, Some(head)) = (task.status(), task.head_commit()) {
                a.button href=(task_url(task.id)) { "Review " (commit(head)) }
            }
        }
    }
}

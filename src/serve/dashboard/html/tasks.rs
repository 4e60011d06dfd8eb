//! Tasks in a list.

use std::fmt::Display;

use maud::{Markup, Render, html};

use super::{commit, sentences, spend, status, task_link, task_url, time};
use crate::config::{language, say};
use crate::workflow::verdict::Verdict;
use crate::workflow::{Block, Seen, Spend, State, Status, Task};
use crate::{messages, text};

/// The chat searches the change of each for cautions whenever it is drawn.
const WAITING_SHOWN: usize = 20;
const CAUSE_SHOWN: usize = 400;

/// The first tasks that wait for the user, each with `offer` below it. Those that are ready come first.
pub fn waiting(state: &State, offer: impl Fn(&Task) -> Markup) -> Markup {
    let mut tasks: Vec<_> = state.live_tasks().filter(|task| task.waits_for_user()).collect();
    tasks.sort_by_key(|task| task.status() != Status::Ready);
    let shown = &tasks[..tasks.len().min(WAITING_SHOWN)];
    let rows = html! { @for task in shown { (task_row(task)) (offer(task)) } };
    card("waiting", &say!("Waits for you", "等你处理"), rows, shown.len(), tasks.len())
}

/// Open tasks that need nothing from the user.
pub fn under_way(tasks: &[&Task], most: usize) -> Markup {
    let shown = &tasks[..tasks.len().min(most)];
    let rows = html! { @for task in shown { (task_row(task)) } };
    card("working", &say!("Under way", "进行中"), rows, shown.len(), tasks.len())
}

/// The word by which a search finds all the tasks of a card. It is the card's class too.
pub fn group(task: &Task) -> Option<&'static str> {
    task.is_open().then(|| if task.waits_for_user() { "waiting" } else { "working" })
}

fn card(group: &str, title: &str, rows: Markup, shown: usize, all: usize) -> Markup {
    html! {
        @if all > 0 {
            section id=(group) class={ "card " (group) } {
                header { h2 { (title) } span.count { (all) } }
                ul { (rows) }
                @if all > shown {
                    footer { a href={ "tasks?q=" (group) } { (say!("{n} more", "另有 {n} 个", n = all - shown)) } }
                }
            }
        }
    }
}

pub fn task_row(task: &Task) -> Markup {
    html! {
        li.row id={ "task-" (task.id.0) } data-offer=[task.waits_for_user().then(|| Seen::of([task]))] {
            (status(task))
            div.grow {
                span.number { (task.id) } " "
                a.title href=(task_url(task.id)) { (task.spec.title) }
                div.meta {
                    span { (time(task.since)) }
                    @if let Some(worker) = &task.placement.worker { span { (messages::on_worker(worker, language())) } }
                    @if !task.spend.is_empty() { (sum("total", task.total_spend(), spend(task.total_spend()))) }
                    @for first in task.spec.after.iter().filter(|_| task.is_open()) {
                        span { (say!("after", "依赖")) " " (task_link(*first)) }
                    }
                }
                @if let Some(blockage) = messages::blockage(task, language()) {
                    p.cause {
                        (sentences(&first_line(&blockage.cause)))
                        @if let Some(verdict) = objection(task) { " " (places(verdict)) }
                    }
                } @else if let Some(delay) = task.delay(jiff::Timestamp::now()) {
                    p.pause {
                        strong { (messages::pause(delay.until, language())) } " "
                        (sentences(&first_line(&delay.cause.to_string())))
                    }
                } @else if task.is_open() && !task.waits_for_user() && task.status() != Status::Queued {
                    p.doing data-activity=(task.id.0) data-client {}
                }
            }
            @if let (Status::Ready, Some(head)) = (task.status(), task.head_commit()) {
                a.button href=(task_url(task.id)) { (say!("Review", "查看")) " " (commit(head)) }
            }
        }
    }
}

/// A sum of the ledger with its exact figures. `role` is a role or `total`, and `data-usd` counts the known prices.
pub fn sum(role: impl Display, spend: Spend, words: impl Render) -> Markup {
    let usd = f64::from(spend.known_usd.unwrap_or_default());
    html! { span data-role=(role) data-tokens=(spend.tokens()) data-usd=(usd) { (words) } }
}

/// The verdict that the task is blocked by.
pub fn objection(task: &Task) -> Option<&Verdict> {
    let review =
        task.reviews().last().filter(|_| matches!(task.block(), Some(Block::OutOfRounds | Block::Inconclusive)));
    review.map(|review| &review.verdict)
}

/// Where its blockers are, and which files it did not read.
fn places(verdict: &Verdict) -> String {
    let blockers = verdict.blockers.iter().map(|blocker| blocker.location().to_string());
    first_line(&language().list(blockers.chain(verdict.coverage.failed.iter().map(|file| file.path.clone()))))
}

fn first_line(cause: &str) -> String {
    text::clip(cause.lines().next().unwrap_or_default(), CAUSE_SHOWN).into()
}

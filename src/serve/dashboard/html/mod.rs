//! The small parts that pages share. `maud` escapes all that is put into them.

pub mod highlight;
mod markdown;
pub mod record;

use jiff::Timestamp;
use maud::{Markup, html};

pub use markdown::{is_web_link, markdown};

use crate::error::Error;
use crate::language::Language;
use crate::messages;
use crate::workflow::{Commit, Spend, Status, Task, TaskId};

pub fn task_url(task: TaskId) -> String {
    format!("tasks/{}", task.0)
}

pub fn task_link(task: TaskId) -> Markup {
    html! { a.id href=(task_url(task)) { (task) } }
}

pub fn status(status: Status) -> Markup {
    html! { span class={ "status " (status) } { (status) } }
}

pub fn commit(commit: &Commit) -> Markup {
    html! { code title=(commit) { (commit.short()) } }
}

/// The script rewrites it as the time from now.
pub fn time(moment: Timestamp) -> Markup {
    let local = messages::local_time(moment);
    html! { time datetime=(moment) title=(local) { (local) } }
}

/// Such as `12,345`.
pub fn number(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1_000), number % 1_000),
    }
}

/// Such as `1 file` or `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as u64), if count == 1 { "" } else { "s" })
}

/// Such as `$0.42, 12,345 tokens`.
pub fn spend(spend: Spend) -> String {
    format!("{}, {} tokens", messages::cost(spend, Language::English), number(spend.tokens()))
}

pub fn error(error: &Error) -> Markup {
    html! { p.notice.bad { strong { (error.cause) } " " (error.next()) } }
}

pub fn empty(words: Markup) -> Markup {
    html! { p.empty { (words) } }
}

/// What a program printed. It can be scrolled from the keyboard.
pub fn output(text: &str) -> Markup {
    html! { pre.output tabindex="0" { (text.trim_end()) } }
}

/// The engine's own sentences, whose commands stand between backticks.
pub fn sentences(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A form that the script posts. It shows a refusal in its `output`.
pub fn form(url: &str, fields: Markup) -> Markup {
    html! { form method="post" action=(url) { (fields) output role="alert" {} } }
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
                    @if let Some(pause) = task.pause() { span { "paused, and goes on " (time(pause.until)) } }
                    @for first in task.spec.after.iter().filter(|_| task.is_open()) {
                        span { "after " (task_link(*first)) }
                    }
                }
                @if let Some(cause) = messages::waiting_for(task, Language::English) {
                    p.cause { (sentences(&crate::text::clip(cause.lines().next().unwrap_or_default(), 400))) }
                }
            }
            @if let (Status::Ready, Some(head)) = (task.status(), task.head_commit()) {
                a.button href=(task_url(task.id)) { "Review " (commit(head)) }
            }
        }
    }
}

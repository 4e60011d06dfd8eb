//! The small parts that pages share. `maud` escapes all that is put into them.

pub mod attachments;
pub mod highlight;
mod markdown;
pub mod record;
pub mod tasks;

use indicatif::HumanCount;
use jiff::Timestamp;
use maud::{Markup, Render, html};

pub use markdown::{is_web_link, markdown};

use crate::config::{language, say};
use crate::error::Error;
use crate::messages::{self, Tone};
use crate::workflow::{Commit, Spend, Task, TaskId};

pub fn task_url(task: TaskId) -> String {
    format!("tasks/{}", task.0)
}

pub fn task_link(task: TaskId) -> Markup {
    html! { a.id href=(task_url(task)) { (task) } }
}

pub fn status(task: &Task) -> Markup {
    html! { span class={ "status " (task.status()) } { (messages::badge(task, language())) } }
}

pub fn commit(commit: &Commit) -> Markup {
    html! { code title=(commit) { (commit.short()) } }
}

/// The script rewrites it as the time from now.
pub fn time(moment: Timestamp) -> Markup {
    let local = messages::local_time(moment);
    html! { time datetime=(moment) title=(local) { (local) } }
}

pub fn spend(spend: Spend) -> Markup {
    let exact = say!("{count} tokens", "{count} token", count = HumanCount(spend.tokens()));
    html! { span title=(exact) { (messages::spend(spend, language())) } }
}

pub fn tag((tone, words): (Tone, String)) -> Markup {
    html! { span class={ "tag " (tone) } { (words) } }
}

pub fn error(error: &Error) -> Markup {
    html! { p.notice.bad.verbatim { strong { (sentences(error.cause.to_string().trim_end())) } "\n" (sentences(&error.next())) } }
}

pub fn empty(words: impl Render) -> Markup {
    html! { p.empty { (words) } }
}

/// What a program printed. It can be scrolled from the keyboard.
pub fn output(text: &str) -> Markup {
    html! { pre.output tabindex="0" { (text.trim_end()) } }
}

/// The engine's own sentences, whose commands stand between backticks. If those don't pair up, they are text.
pub fn sentences(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A form that the script posts. It shows a refusal in its `output`.
pub fn form(url: &str, fields: Markup) -> Markup {
    html! { form method="post" action=(url) { (fields) output role="alert" data-client {} } }
}

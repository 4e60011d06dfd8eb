//! The schedules, with their last and next firings.

use jiff::tz::TimeZone;
use maud::{Markup, html};
use url::form_urlencoded::byte_serialize;

use super::{Page, PageRequest};
use crate::error::Result;
use crate::language::Language::English;
use crate::serve::dashboard::html::{empty, form, sentences, time};
use crate::store::Scope;
use crate::workflow::{Schedule, Timer};
use crate::{messages, text};

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let timers = request.store.state(Scope::NoTasks)?.repo_state.timers;
    let body = html! {
        div.heading { h1 { "Schedules" } a href="chat" { "Ask the PM for one" } }
        div #schedules data-live {
            @if timers.is_empty() {
                (empty(sentences(&messages::no_schedules(English))))
            } @else {
                ul.card { @for timer in timers.values() { (row(timer)) } }
            }
        }
    };
    Ok(Page { title: "Schedules".into(), section: "Schedules", body })
}

fn row(timer: &Timer) -> Markup {
    let Schedule { label, body, target, when } = &timer.schedule;
    let url = format!("schedules?label={}", String::from_iter(byte_serialize(label.as_bytes())));
    let (action, name) = if timer.paused { ("resume", "Resume") } else { ("pause", "Pause") };
    html! {
        li.row {
            div.grow {
                strong { (label) } " " span.tag { (target) } @if timer.paused { " " span.tag.warn { "paused" } }
                div.meta {
                    span { code { (when) } }
                    @if let Some(last) = timer.last_fired { span { "last " (time(last)) } }
                    @if let Some(next) = timer.next(&TimeZone::system()) { span { "next " (time(next)) } }
                }
                @if !body.is_empty() { p.cause { (text::clip(body, 600)) } }
            }
            (form(&url, html! {
                button name="action" value=(action) { (name) }
                button.danger name="action" value="remove" data-confirm={ "Remove the schedule " (label) "?" } {
                    "Remove"
                }
            }))
        }
    }
}

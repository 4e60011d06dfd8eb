//! The schedules, with their last and next firings.

use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::{Page, PageRequest, section_name};
use crate::config::{language, say};
use crate::error::Result;
use crate::serve::dashboard::html::{empty, form, sentences, time};
use crate::workflow::{Schedule, Timer};
use crate::{messages, text};

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let timers = request.store.repo_state()?.timers;
    let body = html! {
        div.heading {
            h1 { (section_name("Schedules")) }
            a href="chat" { (say!("Ask the PM for one", "让 PM 设置一个")) }
        }
        div #schedules data-live {
            @if timers.is_empty() {
                (empty(sentences(&messages::no_schedules(language()))))
            } @else {
                ul.card { @for timer in timers.values() { (row(timer)) } }
            }
        }
    };
    Ok(Page::of_section("Schedules", body))
}

fn row(timer: &Timer) -> Markup {
    let Schedule { label, body, target, when } = &timer.schedule;
    let url = format!("schedules?label={}", text::for_url(label));
    let (action, name) =
        if timer.paused { ("resume", say!("Resume", "恢复")) } else { ("pause", say!("Pause", "暂停")) };
    html! {
        li.row id={ "schedule-" (hex::encode(label)) } {
            div.grow {
                strong { (label) } " " span.tag { (target) }
                @if timer.paused { " " span.tag.warn { (say!("paused", "已暂停")) } }
                div.meta {
                    span { code { (when) } }
                    @if let Some(last) = timer.last_fired { span { (say!("last", "上次")) " " (time(last)) } }
                    @if let Some(next) = timer.next(&TimeZone::system()) {
                        span { (say!("next", "下次")) " " (time(next)) }
                    }
                }
                @if !body.is_empty() { p.cause { (text::clip(body, 600)) } }
            }
            (form(&url, html! {
                button name="action" value=(action) { (name) }
                button.danger name="action" value="remove"
                    data-confirm=(say!("Remove the schedule {label}?", "要删除定时任务 {label} 吗？"))
                    { (say!("Remove", "删除")) }
            }))
        }
    }
}

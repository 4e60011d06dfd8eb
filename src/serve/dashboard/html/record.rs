//! A record of the log: the line that the terminal has for it, and what the terminal leaves out.

use maud::{Markup, html};
use serde_json::Value;

use super::{commit, error, markdown, output, sentences, tag};
use crate::language::Language::English;
use crate::messages::{self, Detail, EventText};
use crate::workflow::verdict::Verdict;
use crate::workflow::{Block, Commit, Event, Feedback};

pub fn headline(event: &Event) -> Markup {
    let EventText { line, title, .. } = messages::event(event, English);
    html! { (sentences(&line)) (title.unwrap_or_default()) }
}

pub fn details(event: &Event) -> Markup {
    html! {
        @match event {
            Event::Reviewed { review } => {
                (markdown(&review.verdict.summary))
                @for finding in review.verdict.findings() {
                    p { strong { (finding.severity) } " " code { (finding.path) } " " (finding.message) }
                }
            }
            Event::Consented { consent } => {
                p.meta {
                    span { "on the " (consent.approver.channel) }
                    span { (consent.strategy) }
                    @if consent.overriding { span { "overriding a block" } }
                    @for check in &consent.waived { span { "waiving " code { (check) } } }
                }
            }
            Event::SentBack { feedback: Feedback::Revision { text } | Feedback::Answer { answer: text, .. } } => {
                (markdown(text))
            }
            Event::SentBack { feedback } => { @if let Some(text) = feedback.output() { (output(&text)) } }
            Event::Blocked { block: Block::Fault { error: why } } => (error(why)),
            _ => @match messages::event(event, English).detail {
                Detail::Error(why) => (error(&why)),
                _ => dl.fields { (fields("", &messages::json(event))) },
            }
        }
    }
}

pub fn verdict(verdict: &Verdict) -> Markup {
    tag((messages::verdict_tone(verdict), messages::verdict(verdict, English)))
}

/// Objects are flattened, and what is empty or false is left out.
fn fields(name: &str, value: &Value) -> Markup {
    html! {
        @match value {
            Value::Object(members) => {
                @for (key, member) in members.iter().filter(|(key, _)| !(name.is_empty() && *key == "kind")) {
                    (fields(format!("{name} {key}").trim_start(), member))
                }
            }
            Value::Array(items) => { @for item in items { (fields(name, item)) } }
            Value::Null | Value::Bool(false) => {}
            Value::String(text) if text.is_empty() => {}
            _ => { dt { (name.replace('_', " ")) } dd { (scalar(value)) } }
        }
    }
}

fn scalar(value: &Value) -> Markup {
    match value.as_str().map(|text| (text, text.parse::<Commit>())) {
        Some((_, Ok(id))) => commit(&id),
        Some((text, _)) if text.trim_end().contains('\n') => output(text),
        Some((text, _)) => html! { (text) },
        None if value.is_boolean() => html! { "yes" },
        None => html! { (value) },
    }
}

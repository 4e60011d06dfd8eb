//! A record of the log. Most are shown from their JSON, so a new kind needs no code here.

use maud::{Markup, html};
use serde_json::Value;

use super::{commit, counted, error, markdown, output, sentences};
use crate::language::Language;
use crate::workflow::verdict::{Decision, Verdict};
use crate::workflow::{Commit, Event, Feedback};

/// What happened, in a few words.
pub fn headline(event: &Event) -> Markup {
    html! {
        @match event {
            Event::Reviewed { review } => { "reviewed " (commit(&review.head)) " " (verdict(&review.verdict)) }
            Event::Consented { consent } => { "gave the word for " (commit(&consent.head)) }
            Event::SentBack { feedback } => { "sent back: " (sentences(&feedback.headline(Language::English))) }
            _ => (json(event)["kind"].as_str().unwrap_or_default().replace('_', " ")),
        }
    }
}

pub fn details(event: &Event) -> Markup {
    html! {
        @match event {
            Event::Reviewed { review } => {
                p.meta {
                    span { "by " (review.author()) } span { (counted(review.verdict.findings().count(), "finding")) }
                }
                (markdown(&review.verdict.summary))
                @for finding in review.verdict.findings() {
                    p { strong { (finding.severity) } " " code { (finding.path) } " " (finding.message) }
                }
            }
            Event::Consented { consent } => {
                p { (consent.approver.name) ", on the " (consent.approver.channel) ": " q { (consent.words) } }
                p.meta {
                    span { (consent.strategy) }
                    @if consent.overriding { span { "overriding a block" } }
                    @for check in &consent.waived { span { "waiving " code { (check) } } }
                }
            }
            Event::SentBack { feedback: Feedback::Revision { text } | Feedback::Answer { answer: text, .. } } => {
                (markdown(text))
            }
            Event::SentBack { feedback } => { @if let Some(text) = feedback.output() { (output(text)) } }
            Event::Refused { error: why } | Event::MergeRefused { error: why } | Event::Warned { error: why } => {
                (error(why))
            }
            _ => dl.fields { (fields("", &json(event))) },
        }
    }
}

pub fn verdict(verdict: &Verdict) -> Markup {
    let (tone, words) = match verdict.verdict {
        Decision::Approve => ("good", "approved"),
        Decision::RequestChanges => ("bad", "changes requested"),
        Decision::Comment => ("warn", "commented"),
    };
    html! { span class={ "tag " (tone) } { (words) } }
}

fn json(event: &Event) -> Value {
    serde_json::to_value(event).unwrap_or_default()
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

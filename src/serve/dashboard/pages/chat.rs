//! The conversation with the PM, and the engine's events between its turns.

use maud::{Markup, html};

use super::task::decision;
use super::{Page, PageRequest, transcript};
use crate::error::Result;
use crate::language::Language::English;
use crate::messages;
use crate::serve::dashboard::html::tasks::waiting;
use crate::serve::dashboard::html::{attachments, empty, form, markdown, record, sentences, task_link, task_url, time};
use crate::store::Scope;
use crate::workflow::{Event, Record, Seen, Source, State, Subject};

const RECORDS_SHOWN: usize = 80;
const KINDS: [&str; 13] = [
    "said",
    "replied",
    "remarked",
    "reply_failed",
    "reply_interrupted",
    "conversation_started",
    "created",
    "consented",
    "refused",
    "merge_refused",
    "merged",
    "cancelled",
    "reminded",
];

pub(super) fn chat(request: &PageRequest<'_>) -> Result<Page> {
    let before = request.parameter("before");
    let state = request.store.state(Scope::Unfinished { and_newest: 0 })?;
    let records = request.store.latest_records(&KINDS, before.unwrap_or(state.repo_state.seq + 1), RECORDS_SHOWN)?;
    let composer = html! {
        textarea #message name="text" rows="2" required autofocus data-enter-sends aria-label="Message"
            placeholder="Tell the PM what you want, or say “merge”" {}
        button.primary { "Send" }
        (attachments::picker())
    };
    let body = html! {
        div.chat {
            div.heading { h1 { "Chat" } a href="chat/transcripts" { "Transcripts" } }
            div #messages data-live data-follow[before.is_none()] {
                @if records.len() == RECORDS_SHOWN {
                    p.more { a href={ "chat?before=" (records[0].seq) } { "Earlier messages" } }
                }
                @if records.is_empty() {
                    (empty("The PM splits what you ask for into tasks. Nothing merges without your word."))
                }
                @for record in &records { (message(record)) }
                @if before.is_none() {
                    (pending(request, &state, &records))
                }
            }
            @if before.is_none() {
                div.composer { (form("chat", composer)) }
            } @else {
                p.more { a href="chat" { "Latest messages" } }
            }
        }
    };
    Ok(Page { title: "Chat".into(), section: "Chat", body })
}

pub(super) fn transcripts(request: &PageRequest<'_>) -> Result<Page> {
    let body = html! { div.heading { h1 { "Transcripts" } } (transcript::of(request, None)?) };
    Ok(Page { title: "Transcripts".into(), section: "Chat", body })
}

fn message(record: &Record) -> Markup {
    let bubble = |class: &str, who: &str, content: Markup| {
        html! {
            article class={ "bubble " (class) } { p.meta { strong { (who) } span { (time(record.at)) } } (content) }
        }
    };
    match &record.event {
        Event::Said { source: Source::Compaction, .. } => html! {},
        Event::Said { text, source: Source::User, attachments, .. } => {
            bubble("own", "You", html! { p.verbatim { (text) } (attachments::list(record.seq, attachments)) })
        }
        Event::Said { text, source: Source::Schedule(label), .. } => {
            bubble("own", &format!("The schedule {label}"), html! { p.verbatim { (text) } })
        }
        Event::Replied { text } if text.trim().is_empty() => html! {},
        Event::Replied { text } | Event::Remarked { text } => bubble("pm", "PM", markdown(text)),
        Event::ReplyFailed { .. } | Event::Refused { .. } | Event::MergeRefused { .. } => {
            record::details(&record.event)
        }
        event => html! {
            p.event-line { @if let Some(task) = record.task { (task_link(task)) " " } (record::headline(event)) }
        },
    }
}

/// The reply that is being written, what waits for the user, and last the engine's question.
fn pending(request: &PageRequest<'_>, state: &State, records: &[Record]) -> Markup {
    // What was typed before a remark is in that remark's bubble, so the script must not carry it over.
    let remark = records.iter().rfind(|record| matches!(record.event, Event::Remarked { .. }));
    let held_keys = request.project.held_keys();
    let (waiting, seen) =
        waiting(state, |task| html! { li.offer { (decision::offer(request, task, &state.repo_state, &held_keys)) } });
    let question = messages::question(state, English);
    let seen: Seen = seen.offers().chain(question.iter().map(|(asked, _)| (asked.task, asked.id))).collect();
    html! {
        @if let Some(message) = state.repo_state.inbox.front().filter(|message| message.source != Source::Compaction) {
            article.bubble.pm {
                p.meta { strong { "PM" } span #retrying { "is working" } }
                p.verbatim id={ "typing-" (message.seq) "-" (remark.map_or(0, |record| record.seq)) } data-typing {}
            }
        }
        (waiting)
        input #seen type="hidden" value=(seen);
        @if let Some((asked, words)) = question {
            @let head = if let Subject::Merge(head) = &asked.subject { Some(head) } else { None };
            p #question .notice.warn title=[head] { a href=(task_url(asked.task)) { (sentences(&words)) } }
        }
    }
}

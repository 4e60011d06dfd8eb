//! The conversation with the PM, and the engine's news between its turns.

use maud::{Markup, html};

use super::task::decision;
use super::{Page, Visit, transcript};
use crate::error::Result;
use crate::serve::dashboard::html::{commit, empty, form, markdown, record, task_link, task_row, time};
use crate::workflow::{Event, MergeQuestion, Record, Seen, Source, State};

const RECORDS_SHOWN: usize = 80;
/// Each is searched for flags whenever the page is drawn.
const OFFERS_SHOWN: usize = 20;
const KINDS: [&str; 10] = [
    "said",
    "replied",
    "reply_failed",
    "created",
    "consented",
    "refused",
    "merge_refused",
    "merged",
    "cancelled",
    "reminded",
];

pub(super) fn chat(visit: &Visit<'_>) -> Result<Page> {
    let before = visit.parameter("before");
    let state = visit.unfinished()?;
    let records = visit.store.latest_records(&KINDS, before.unwrap_or(state.repo_state.seq + 1), RECORDS_SHOWN)?;
    let composer = html! {
        textarea #message name="text" rows="2" required autofocus data-enter-sends aria-label="Message"
            placeholder="Tell the PM what you want, or say “merge”" {}
        button.primary { "Send" }
    };
    let body = html! {
        div.chat {
            div.heading { h1 { "Chat" } a href="chat/transcripts" { "Transcripts" } }
            div #messages data-live data-follow[before.is_none()] {
                @if records.len() == RECORDS_SHOWN {
                    p.more { a href={ "chat?before=" (records[0].seq) } { "Earlier messages" } }
                }
                @if records.is_empty() {
                    (empty(html! { "The PM splits what you ask for into tasks. Nothing merges without your word." }))
                }
                @for record in &records { (message(record)) }
                @if before.is_none() {
                    (pending(visit, &state))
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

pub(super) fn transcripts(visit: &Visit<'_>) -> Result<Page> {
    let body = html! { div.heading { h1 { "Transcripts" } } (transcript::of(visit, None)?) };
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
        Event::Said { text, source: Source::User, .. } => bubble("own", "You", html! { p.verbatim { (text) } }),
        Event::Said { text, source: Source::Schedule(label), .. } => {
            bubble("own", &format!("The schedule {label}"), html! { p.verbatim { (text) } })
        }
        Event::Replied { text } if text.trim().is_empty() => html! {},
        Event::Replied { text } => bubble("pm", "PM", markdown(text)),
        Event::ReplyFailed { .. } | Event::Refused { .. } | Event::MergeRefused { .. } => {
            record::details(&record.event)
        }
        event => {
            html! { p.news { @if let Some(task) = record.task { (task_link(task)) " " } (record::headline(event)) } }
        }
    }
}

/// The reply that is being written, what waits for the user, and last the engine's question.
fn pending(visit: &Visit<'_>, state: &State) -> Markup {
    let waiting: Vec<_> = state.live_tasks().filter(|task| task.waits_for_user()).collect();
    let drawn = &waiting[..waiting.len().min(OFFERS_SHOWN)];
    let question = state.repo_state.question.iter().map(|question| (question.task, question.id));
    let seen: Seen = Seen::of(drawn.iter().copied()).offers().chain(question).collect();
    html! {
        @if let Some(message) = state.repo_state.inbox.front().filter(|message| message.source != Source::Compaction) {
            article.bubble.pm {
                p.meta { strong { "PM" } span #retrying { "is working" } }
                p.verbatim id={ "typing-" (message.seq) } data-typing {}
            }
        }
        @if !waiting.is_empty() {
            section.card.waiting {
                header { h2 { "Waits for you" } span.count { (waiting.len()) } }
                ul { @for task in drawn { (task_row(task)) li.offer { (decision::offer(visit, task, &state.repo_state)) } } }
                @if waiting.len() > drawn.len() {
                    footer { a href="tasks?q=waiting" { (waiting.len() - drawn.len()) " more" } }
                }
            }
        }
        input #seen type="hidden" value=(seen);
        @if let Some(MergeQuestion { task, head, .. }) = &state.repo_state.question {
            p #question .notice.warn {
                strong { "Merge " (task_link(*task)) " at " (commit(head)) "?" }
                " Say " code { "yes" } " to merge it. Anything else does not."
            }
        }
    }
}

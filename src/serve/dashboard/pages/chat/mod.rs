//! The conversation with the PM, and the engine's events between its turns.

mod history;

use maud::{Markup, html};

pub use history::History;

use super::task::decision;
use super::{Page, PageRequest, section_name, spending, transcript};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, Detail, EventText};
use crate::serve::dashboard::html::tasks::{under_way, waiting};
use crate::serve::dashboard::html::{
    attachments, empty, error, form, markdown, output, sentences, task_link, task_url, time,
};
use crate::store::Scope;
use crate::sync::locked;
use crate::workflow::{Event, Message, Record, Seen, Source, State, Status, Subject, Task};

/// The board has the rest.
const WORKING_SHOWN: usize = 5;

pub(super) fn chat(request: &PageRequest<'_>) -> Result<Page> {
    let before = request.parameter("before");
    let state = request.store.state(Scope::UNFINISHED)?;
    let history = history(request, before, &state)?;
    let body = html! {
        div.chat {
            div.heading { h1 { (section_name("Chat")) } }
            div #messages data-live data-follow[before.is_none()] {
                @if let Some(end) = history.earlier() {
                    p.more { a href={ "chat?before=" (end) } { (say!("Earlier messages", "更早的消息")) } }
                }
                @if history.records.is_empty() {
                    (empty(say!(
                        "The PM splits what you ask for into tasks. Nothing merges without your word.",
                        "PM 会把你的要求拆成任务。没有你的同意，任何改动都不会合并。"
                    )))
                }
                @for record in history.records.iter().rev() { (message(record)) }
                @if before.is_none() { (pending(request, &state)) }
            }
            @if before.is_none() {
                (composer())
            } @else {
                p.more { a href="chat" { (say!("Latest messages", "最新消息")) } }
            }
        }
    };
    Ok(Page::of_section("Chat", body))
}

pub(super) fn transcripts(request: &PageRequest<'_>) -> Result<Page> {
    let title = say!("Transcripts", "对话记录");
    let body = html! { div.heading { h1 { (title) } } (transcript::of(request, None)?) };
    Ok(Page { title, section: "Chat", body })
}

fn history(request: &PageRequest<'_>, before: Option<u64>, state: &State) -> Result<History> {
    let Some(end) = before else {
        let mut latest = locked(&request.dashboard.chat_history);
        return latest.advance(&request.store, state.repo_state.seq + 1).map(|()| latest.clone());
    };
    let mut earlier = History::default();
    earlier.advance(&request.store, end).map(|()| earlier)
}

fn composer() -> Markup {
    let fields = html! {
        (decision::outdated_draft(
            say!("You began this message before you saw all that waits now.", "你开始写这条消息时，还没看到现在等你处理的全部内容。"),
            say!("Use it for what waits now", "用于当前内容"),
        ))
        textarea #message name="text" rows="2" required autofocus data-enter-sends aria-label=(say!("Message", "消息"))
            placeholder=(say!("Tell the PM what you want, or say “merge”", "告诉 PM 你想要什么，或输入“合并”")) {}
        button.primary { (say!("Send", "发送")) }
        (attachments::picker())
    };
    let question = say!(
        "Start a new conversation? The PM will no longer read this one.",
        "要开始新的对话吗？PM 将不再参考当前对话。"
    );
    html! {
        div.composer {
            (form("chat", fields))
            div.meta {
                a href="chat/transcripts" { (say!("Transcripts", "对话记录")) }
                (form("chat/clear", html! {
                    button.quiet data-confirm=(question) { (say!("New conversation", "新的对话")) }
                }))
            }
        }
    }
}

fn message(record: &Record) -> Markup {
    let bubble = |class: &str, who: &str, content: Markup| {
        html! {
            article id={ "record-" (record.seq) } class={ "bubble " (class) } {
                p.meta { strong { (who) } span { (time(record.at)) } }
                (content)
            }
        }
    };
    match &record.event {
        Event::Said { text, source, attachments, .. } => {
            let who = match source {
                Source::Schedule(label) => say!("The schedule {label}", "定时任务 {label}"),
                Source::User | Source::Compaction => say!("You", "你"),
            };
            bubble("own", &who, html! { p.verbatim { (text) } (attachments::list(record.seq, attachments)) })
        }
        Event::Replied { text } | Event::Remarked { text } => bubble("pm", "PM", markdown(text)),
        _ => event(record),
    }
}

/// As the terminal has it: its task or PR, its line, and what stands below that.
fn event(record: &Record) -> Markup {
    let EventText { tone, line, title, detail } = messages::event(&record.event, language());
    html! {
        div id={ "record-" (record.seq) } class={ "event-line " (tone) } {
            p {
                @if let Some(task) = record.task { (task_link(task)) " " }
                @if let Event::Pull { pull, .. } = &record.event { strong { (pull) } " " }
                (sentences(&line)) (title.unwrap_or_default())
            }
            @match detail {
                Detail::None => {}
                Detail::Quote(text) => blockquote.verbatim { (text) },
                Detail::Error(why) => (error(&why)),
                Detail::Commands(keys) => @for (key, commands) in keys { code { (key) } (output(&commands)) },
            }
        }
    }
}

/// The reply that is being written, the open tasks, and last the engine's question, below the plans that it is about.
fn pending(request: &PageRequest<'_>, state: &State) -> Markup {
    let question = messages::question(state, language());
    let planned = match question.as_ref().map(|(asked, _)| &asked.subject) {
        Some(Subject::Start(tasks)) => tasks.as_slice(),
        _ => &[],
    };
    let offer = |task: &Task| decision::offer(request, task, &state.repo_state);
    let waiting = waiting(state, |task| html! { @if !planned.contains(&task.id) { li.offer { (offer(task)) } } });
    let mut working = Vec::from_iter(state.live_tasks().filter(|task| !task.waits_for_user()));
    working.sort_by_key(|task| task.status() == Status::Queued);
    html! {
        @if let Some(message) = state.repo_state.inbox.front().filter(|message| message.source != Source::Compaction) {
            (reply(message))
        }
        div #open-tasks {
            // Settings that are being edited may not parse. The next command says so.
            (spending::spent_day(request).unwrap_or_default())
            (waiting)
            (under_way(&working, WORKING_SHOWN))
        }
        @for task in planned.iter().filter_map(|id| state.tasks.get(id)) {
            section.plan.offer id={ "plan-" (task.id.0) } {
                p { (task_link(task.id)) " " strong { (task.spec.title) } }
                (offer(task))
            }
        }
        @if let Some((asked, words)) = question {
            @let head = if let Subject::Merge(head) = &asked.subject { Some(head) } else { None };
            p #question .notice.warn title=[head] data-offer=(Seen::from_iter([(asked.task, asked.id)])) {
                a href=(task_url(asked.task)) { (sentences(&words)) }
            }
        }
    }
}

/// The script fills in the text.
fn reply(message: &Message) -> Markup {
    html! {
        article.bubble.pm.replying id={ "reply-" (message.seq) } {
            div.meta {
                strong { "PM" }
                span { (say!("is working", "正在处理")) }
                (form("chat/interrupt", html! {
                    button.quiet name="message" value=(message.seq) { (say!("Interrupt", "打断")) }
                }))
            }
            p.verbatim data-typing data-client {}
            p.meta data-retrying data-client {}
        }
    }
}

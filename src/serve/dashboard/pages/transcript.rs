//! What each model was told and what it did, one conversation at a time.

use maud::{Markup, html};
use serde_json::Value;

use super::Visit;
use crate::agent::Entry;
use crate::error::Result;
use crate::serve::dashboard::html::{empty, markdown, output};
use crate::text;
use crate::workflow::TaskId;

const ENTRIES_PER_PAGE: usize = 100;
const GIST_CHARS: usize = 120;

pub(super) fn of(visit: &Visit<'_>, task: Option<TaskId>) -> Result<Markup> {
    let (conversations, asked) = (visit.store.conversations(task)?, visit.parameter::<String>("conversation"));
    let chosen = conversations.iter().find(|(name, _)| Some(name) == asked.as_ref()).or(conversations.first());
    let Some((chosen, length)) = chosen else {
        return Ok(html! { div #transcript data-live { (empty(html! { "There is no transcript." })) } });
    };
    let (shown, pager) = visit.paged(*length, ENTRIES_PER_PAGE);
    let entries = visit.store.entries::<Entry>(task, chosen, shown.clone())?;
    Ok(html! {
        div #transcript .split data-live {
            nav.list aria-label="Conversations" {
                @for (name, length) in &conversations {
                    a href=(visit.url(&[("conversation", name), ("page", "1")]))
                        aria-current=[(name == chosen).then_some("page")]
                        { span.grow { (name) } span.count { (length) } }
                }
            }
            div.entries { @for (position, one) in shown.zip(&entries) { (entry(position, one)) } (pager) }
        }
    })
}

fn entry(position: usize, entry: &Entry) -> Markup {
    let fold = |id: String, tone: &str, label: &str, gist: &str, content: Markup| {
        let gist: String = text::one_line(&gist[..gist.floor_char_boundary(4 * GIST_CHARS)]);
        html! {
            details.entry id=(id) {
                summary {
                    span class={ "tag " (tone) } { (label) } span.gist {
                        (String::from_iter(gist.chars().take(GIST_CHARS)))
                    }
                }
                (content)
            }
        }
    };
    let plain = |tone, label, text: &str| fold(format!("entry-{position}"), tone, label, text, output(text));
    match entry {
        Entry::Input { text, .. } => plain("", "told", text),
        Entry::Summary { text, .. } => plain("", "summary", text),
        Entry::Result { text, failed: false, .. } => plain("", "result", text),
        Entry::Result { text, .. } => plain("bad", "error", text),
        Entry::Reply { text, calls, .. } => html! {
            @if !text.trim().is_empty() { div.bubble { (markdown(text)) } }
            @for (index, call) in calls.iter().enumerate() {
                @let arguments = arguments(&call.arguments);
                @let gist = Vec::from_iter(arguments.iter().map(|(_, value)| value.as_str())).join(" ");
                (fold(format!("entry-{position}-{index}"), "info", &call.name, &gist, html! {
                    @for (name, value) in &arguments { p.meta { (name) } (output(value)) }
                }))
            }
        },
    }
}

fn arguments(sent: &Value) -> Vec<(&str, String)> {
    let readable = |value: &Value| value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
    match sent {
        Value::Object(members) => members.iter().map(|(name, value)| (name.as_str(), readable(value))).collect(),
        other => vec![("arguments", readable(other))],
    }
}

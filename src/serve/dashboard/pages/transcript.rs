//! What each model was told and what it did, one conversation at a time.

use maud::{Markup, html};
use serde::Deserialize;

use super::PageRequest;
use crate::agent::Entry;
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, EntryKind};
use crate::serve::dashboard::html::{empty, markdown, output, record, tag};
use crate::text;
use crate::workflow::TaskId;

const ENTRIES_PER_PAGE: usize = 100;
const GIST_CHARS: usize = 120;

/// An entry as the store gives it to views, with a count in place of its images.
#[derive(Deserialize)]
struct Shown {
    #[serde(flatten)]
    entry: Entry,
    #[serde(default)]
    image_count: usize,
}

pub(super) fn of(request: &PageRequest<'_>, task: Option<TaskId>) -> Result<Markup> {
    let (conversations, asked) = (request.store.conversations(task)?, request.parameter::<String>("conversation"));
    let chosen = conversations.iter().find(|(name, _)| Some(name) == asked.as_ref()).or(conversations.first());
    let Some((chosen, length)) = chosen else {
        return Ok(
            html! { div #transcript data-live { (empty(say!("There is no transcript.", "还没有对话记录。"))) } },
        );
    };
    let (shown, pager) = request.paged(*length, ENTRIES_PER_PAGE);
    let entries = request.store.entries::<Shown>(task, chosen, shown.clone())?;
    Ok(html! {
        div #transcript .split data-live {
            nav.list aria-label=(say!("Conversations", "对话")) {
                @for (name, length) in &conversations {
                    a href=(request.url(&[("conversation", name), ("page", "1")]))
                        aria-current=[(name == chosen).then_some("page")]
                        { span.grow { (name) } span.count { (length) } }
                }
            }
            div.entries { @for (position, one) in shown.zip(&entries) { (entry(position, one)) } (pager) }
        }
    })
}

fn entry(position: usize, Shown { entry, image_count: count }: &Shown) -> Markup {
    let collapsed = |id: String, label: Markup, gist: &str, content: Markup| {
        let gist = text::one_line(&gist[..gist.floor_char_boundary(4 * GIST_CHARS)]);
        let gist = String::from_iter(gist.chars().take(GIST_CHARS));
        html! { details.entry id=(id) { summary { (label) span.gist { (gist) } } (content) } }
    };
    let plain = |kind, text: &str| {
        let (text, s) = (record::plain(text), messages::plural(*count));
        let label = html! {
            (tag(messages::entry_label(kind, language())))
            @if *count > 0 { " " span.tag { (say!("with {count} image{s}, not shown", "含 {count} 张图片，未显示")) } }
        };
        collapsed(format!("entry-{position}"), label, &text, output(&text))
    };
    match entry {
        Entry::Input { text, .. } => plain(EntryKind::Input, text),
        Entry::Summary { text, .. } => plain(EntryKind::Summary, text),
        Entry::Result { text, failed, .. } => plain(EntryKind::Result { failed: *failed }, text),
        Entry::Reply { text, calls, .. } => html! {
            @if !text.trim().is_empty() { div.bubble { (markdown(text)) } }
            @for (index, call) in calls.iter().enumerate() {
                @let arguments = messages::arguments(&call.arguments);
                @let gist = Vec::from_iter(arguments.iter().map(|(_, value)| value.as_str())).join(" ");
                (collapsed(format!("entry-{position}-{index}"), html! { span.tag.info { (call.name) } }, &gist, html! {
                    @for (name, value) in &arguments {
                        @if let Some(name) = name { p.meta { (name) } }
                        (output(value))
                    }
                }))
            }
        },
    }
}

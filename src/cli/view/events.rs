//! Events, as lines on the terminal.

use super::{Line, Page, Tone, language, markdown, message_line, quoted_error, say};
use crate::messages::{self, Detail, EventText};
use crate::store::Store;
use crate::workflow::{Event, OfferId, Record};

/// What someone who watches the work is told, if the event is worth it.
pub fn progress(record: &Record, store: &Store) -> Option<Page> {
    if !messages::is_news(record) {
        return None;
    }
    let task = || store.task(record.task?).ok();
    let prefix = record.task.map(|task| format!("{task}  ")).unwrap_or_default();
    let mut text = messages::event(&record.event, language());
    match &record.event {
        Event::Merged { .. } => {
            let target = task().and_then(|task| Some(task.position()?.target.clone()));
            text.line.extend(target.map(|target| say!(" on {target}", "，位于 {target}")));
        }
        // This draws the task's whole request, so it names the hosts from before too.
        Event::HostsRefused { hosts } => {
            let hosts = task()?.refused_hosts().into_iter().map(str::to_owned).chain(hosts.clone()).collect();
            let text = messages::event(&Event::HostsRefused { hosts }, language());
            return Some(page(record, text, &prefix).offering(record.task?, Some(OfferId::of(record))));
        }
        Event::Consented { consent } if consent.overriding => {
            let waiver = messages::waiver(&task()?, language());
            (text.tone, text.line) = (Tone::Warning, say!("the override waives {waiver}", "强制合并将豁免{waiver}"));
        }
        Event::Replied { text } | Event::Remarked { text } => {
            return Some(Page::from(Line::new(Tone::Strong, "PM")).and(markdown::quote(text)));
        }
        Event::Refused { error } => text.detail = Detail::Error(messages::refusal(error, Some(&task()?), language())),
        _ => {}
    }
    Some(page(record, text, &prefix))
}

pub fn log_entry(record: &Record, names_task: bool) -> Page {
    let task = record.task.map(|task| task.to_string()).unwrap_or_default();
    let task = if names_task { format!("{task:<11}  ") } else { String::new() };
    let prefix = format!("{}  {:<9}  {task}", messages::local_time(record.at), record.actor.to_string());
    page(record, messages::event(&record.event, language()), &prefix)
}

fn page(record: &Record, EventText { tone, line, title, detail }: EventText, prefix: &str) -> Page {
    let pull = if let Event::Pull { pull, .. } = &record.event { format!("{pull}  ") } else { String::new() };
    let start = Line::new(Tone::Faint, format!("{prefix}{pull}"));
    let line = match title {
        Some(title) => start.and(tone, line).and_title(Tone::Plain, &title),
        None => start.then(message_line(tone, &line)).hanging(),
    };
    let commands =
        |(key, commands): &(&str, String)| Page::text(Tone::Plain, key).indented().and(Page::quote(commands));
    Page::from(line).and(match detail {
        Detail::None => Page::default(),
        Detail::Quote(text) => Page::quote(&text),
        Detail::Error(error) => quoted_error(&error),
        Detail::Commands(keys) => keys.iter().map(commands).collect(),
    })
}

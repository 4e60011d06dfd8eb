//! Replaces a long conversation with notes on it.

use std::fmt::Write;

use crate::agent::{Entry, TurnEnd};
use crate::files::Image;
use crate::text;

pub const SYSTEM: &str = include_str!("../../roles/compact.md");

/// Parts a summary's verbatim task from its notes, so that the next summary can carry the task on.
const NOTES_HEADING: &str = "\n\n# Notes that replace the conversation so far\n\n";
const NEWEST_HEADING: &str = "\n\n# The newest message, word for word\n\n";
pub const NO_NOTES: &str = "The provider refused the conversation so far, and there are no notes on it. Look at how things stand before you go on.";
pub const REFUSED_TURN: &str =
    "The provider refused the last turn on grounds of safety, so it is left out. What was done in it still stands.";
const IMAGES_LEFT_OUT: &str = "\n\nThe images that you saw earlier are left out. `read` one again if you need it.";
const MAX_OLD_RESULT: usize = 4_000;

/// What the model still reads: the newest summary, and all after it.
pub fn window(history: &[Entry]) -> &[Entry] {
    &history[history.iter().rposition(|entry| matches!(entry, Entry::Summary { .. })).unwrap_or(0)..]
}

/// The first reply and all after it, which is what a summary can shorten.
pub fn since_first_reply(window: &[Entry]) -> &[Entry] {
    &window[window.iter().position(|entry| matches!(entry, Entry::Reply { .. })).unwrap_or(window.len())..]
}

/// All that the model was told before it first replied.
pub fn task(window: &[Entry]) -> String {
    if let Some(Entry::Summary { text, .. }) = window.first() {
        return text.rsplit_once(NOTES_HEADING).map_or("", |(task, _)| task).to_owned();
    }
    window.iter().map_while(input).collect::<Vec<_>>().join("\n\n")
}

/// Whether the window holds more than a summary would keep word for word.
pub fn has_past(window: &[Entry], ending: TurnEnd) -> bool {
    window.iter().any(|entry| input(entry).is_none()) || (ending == TurnEnd::Reply && window.len() > 1)
}

pub fn before_newest_input(window: &[Entry]) -> &[Entry] {
    &window[..window.iter().rposition(|entry| input(entry).is_some()).unwrap_or(0)]
}

/// Whether the turn before this one was refused too, which puts the rest of the conversation in doubt.
pub fn follows_refusal(window: &[Entry]) -> bool {
    matches!(before_newest_input(window), [Entry::Summary { text, .. }] if text.ends_with(REFUSED_TURN))
}

pub fn input(entry: &Entry) -> Option<&str> {
    match entry {
        Entry::Input { text, .. } => Some(text),
        _ => None,
    }
}

/// The conversation as plain text, since some providers refuse calls in a request that offers no tools.
pub fn as_text(window: &[Entry], max_bytes: usize) -> String {
    let fits = window.iter().map(Entry::size).sum::<usize>() <= max_bytes;
    let mut record = String::new();
    for (index, entry) in window.iter().enumerate() {
        // The model has yet to read the results at the end.
        let is_old = window[index..].iter().any(|later| matches!(later, Entry::Reply { .. }));
        let limit = if is_old && !fits { MAX_OLD_RESULT } else { max_bytes };
        let _ = match entry {
            Entry::Summary { text, .. } => writeln!(record, "## Earlier notes\n{text}\n"),
            Entry::Input { text, .. } => writeln!(record, "## Told to the agent\n{text}\n"),
            Entry::Result { text, .. } => writeln!(record, "## Result\n{}\n", text::fenced(&text::clip(text, limit))),
            Entry::Reply { text, calls, .. } => {
                let calls = calls.iter().map(|call| format!("\nCalls {} with {}", call.name, call.arguments));
                writeln!(record, "## The agent\n{text}{}\n", text::clip(&calls.collect::<String>(), limit))
            }
        };
    }
    text::clip(&record, max_bytes).into_owned()
}

/// What a summary says of the images that the model has seen, and those that it keeps because they are still unseen.
pub fn images(window: &[Entry]) -> (&'static str, Vec<Image>) {
    let (seen, unseen) =
        window.split_at(window.iter().rposition(|entry| matches!(entry, Entry::Reply { .. })).unwrap_or(0));
    let left_out = if seen.iter().all(|entry| entry.images().is_empty()) { "" } else { IMAGES_LEFT_OUT };
    (left_out, unseen.iter().flat_map(Entry::images).cloned().collect())
}

pub fn summary(task: &str, notes: &str, newest: Option<&str>, images: Vec<Image>) -> Entry {
    let newest = newest.filter(|newest| !task.contains(newest)).map(|newest| format!("{NEWEST_HEADING}{newest}"));
    let rest = format!("\n\n{notes}{}", newest.unwrap_or_default());
    // Only the real heading may look like one.
    let rest = rest.replace(NOTES_HEADING.trim(), &format!("#{}", NOTES_HEADING.trim()));
    Entry::Summary { text: format!("{task}{NOTES_HEADING}{}", rest.trim_start()), images }
}

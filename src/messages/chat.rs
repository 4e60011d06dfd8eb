//! What the terminal's chat and the dashboard's have in common.

use super::Tone;
use crate::language::{Language, tr};
use crate::workflow::{Event, Record};

/// Whether someone who follows the work is told of it.
pub fn is_news(record: &Record) -> bool {
    match &record.event {
        Event::Consented { consent } => consent.overriding,
        Event::Replied { text } => !text.trim().is_empty(),
        // A whole command's refusal is its error.
        Event::Refused { .. } => record.task.is_some(),
        // What comes of it is an event of its own.
        Event::CheckFailed { .. } => false,
        event => super::event(event, Language::default()).tone != Tone::Routine,
    }
}

/// The command's name and the rest. `None` for a message, even one that starts with a path.
pub fn slash_command(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.bytes().all(|byte| byte.is_ascii_lowercase()).then_some((name, rest.trim_start()))
}

pub fn no_instructions(language: Language) -> String {
    tr!(
        language,
        "There are no standing instructions here. `rolegate memory add TEXT` adds one.",
        "这里还没有长期指示。用 `rolegate memory add 内容` 添加。"
    )
}

//! The entries of a model's transcript.

use serde_json::Value;

use super::Tone;
use crate::language::{Language, tr};

pub enum EntryKind {
    Input,
    Summary,
    Reply,
    Result { failed: bool },
}

pub fn entry_label(kind: EntryKind, language: Language) -> (Tone, String) {
    match kind {
        EntryKind::Input => (Tone::Faint, tr!(language, "told", "收到")),
        EntryKind::Summary => (Tone::Faint, tr!(language, "summarised", "摘要")),
        EntryKind::Reply => (Tone::Faint, tr!(language, "said", "说")),
        EntryKind::Result { failed: false } => (Tone::Faint, tr!(language, "result", "结果")),
        EntryKind::Result { failed: true } => (Tone::Bad, tr!(language, "error", "出错")),
    }
}

/// A tool call's arguments as text. They have no names if the model sent something other than an object.
pub fn arguments(sent: &Value) -> Vec<(Option<&str>, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match sent {
        Value::Object(members) => members.iter().map(|(name, value)| (Some(name.as_str()), text(value))).collect(),
        other => vec![(None, text(other))],
    }
}

//! A record as `log --json` prints it: what is stored, with English words for each typed fact.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::Error;
use crate::language::Language;
use crate::workflow::{Refusal, Wait};

/// For a record or an event. An error or a refusal gains its `kind`, `cause` and `next`. Where format 1 had text, as for
/// the cause of a pause, the words stand in place of the facts.
pub fn json(stored: &impl Serialize) -> Value {
    let mut value = serde_json::to_value(stored).unwrap_or_default();
    add_words(&mut value);
    value
}

fn add_words(value: &mut Value) {
    if let Some(on) = value.get("on").and_then(|on| Wait::deserialize(on).ok()) {
        value["on"] = super::task::wait(on, Language::English).into();
    }
    if value.get("code").or(value.get("refusal")).is_none() {
        return match value {
            Value::Object(members) => members.values_mut().for_each(add_words),
            Value::Array(items) => items.iter_mut().for_each(add_words),
            _ => {}
        };
    }
    if let (Ok(refusal), Value::Object(facts)) = (Refusal::deserialize(&*value), &mut *value) {
        let error @ Error { kind, .. } = &super::refusal(&refusal, None, Language::English);
        let words = [
            ("kind", serde_json::json!(kind)),
            ("cause", error.cause.to_string().into()),
            ("next", error.next().into()),
        ];
        *facts = Map::from_iter(words.map(|(name, words)| (name.to_owned(), words)).into_iter().chain(facts.clone()));
    } else if let Ok(cause) = crate::error::Cause::deserialize(&*value) {
        *value = cause.to_string().into();
    }
}

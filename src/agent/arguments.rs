//! The one rule by which the arguments of every tool are read. It goes by the tool's schema.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::ToolSpec;
use crate::text::excerpt;

/// Arguments that [`ToolSpec::accept`] has passed, as their type, or what to tell the model about them.
pub fn arguments<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("The arguments are wrong: {error}. Send the call again."))
}

impl ToolSpec {
    /// Refuses each argument that the schema does not name, since the call would do something else without it.
    ///
    /// Unless the call is a verdict, a value that was sent as text gets its type. An optional one that is `null` or
    /// empty text counts as left out, since some models fill in every argument.
    pub fn accept(&self, mut arguments: Value) -> Result<Value, String> {
        match self.conform(&mut arguments, &self.schema, "") {
            Ok(()) => Ok(arguments),
            Err(why) => Err(format!("This call was not run. {why} Send it again.")),
        }
    }

    /// `place` is the way to the value, such as `tasks[0].after`.
    fn conform(&self, value: &mut Value, schema: &Value, place: &str) -> Result<(), String> {
        let schema = without_null(schema);
        if !self.is_verdict {
            give_type(value, schema).map_err(|wanted| format!("`{place}` must be {wanted}."))?;
        }
        match value {
            Value::Array(items) => (items.iter_mut().enumerate())
                .try_for_each(|(index, item)| self.conform(item, &schema["items"], &format!("{place}[{index}]"))),
            Value::Object(fields) if takes(schema, "object") => self.conform_fields(fields, schema, place),
            _ => Ok(()),
        }
    }

    fn conform_fields(&self, fields: &mut Map<String, Value>, schema: &Value, place: &str) -> Result<(), String> {
        let any_other = schema.get("additionalProperties").filter(|other| **other != false);
        let schema_of = |name: &str| schema["properties"].get(name).or(any_other);
        let unknown = listed(fields.keys().filter(|name| schema_of(name).is_none()));
        if !unknown.is_empty() {
            let owner = if place.is_empty() { self.name } else { place };
            let known = listed(schema["properties"].as_object().into_iter().flat_map(Map::keys));
            let known = if known.is_empty() { "none" } else { &known };
            return Err(format!("`{owner}` has no argument {}. It takes {known}.", excerpt(&unknown, 500)));
        }
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name));
        fields.retain(|name, value| self.is_verdict || !(value.is_null() || value == "") || is_required(name));
        fields.iter_mut().try_for_each(|(name, value)| {
            let place = if place.is_empty() { name.clone() } else { format!("{place}.{name}") };
            self.conform(value, schema_of(name).unwrap_or(&Value::Null), &place)
        })
    }
}

/// Reads text as JSON where the schema takes no text. The error says what it does take.
fn give_type(value: &mut Value, schema: &Value) -> Result<(), &'static str> {
    type Test = fn(&Value) -> bool;
    const TYPES: [(&str, &str, Test); 5] = [
        ("number", "a number", Value::is_number),
        ("integer", "a whole number", |value| value.is_i64() || value.is_u64()),
        ("boolean", "true or false", Value::is_boolean),
        ("array", "a list", Value::is_array),
        ("object", "an object", Value::is_object),
    ];
    let wanted = TYPES.into_iter().find(|(name, ..)| takes(schema, name) && !takes(schema, "string"));
    let Some((name, words, fits)) = wanted else { return Ok(()) };
    if let Some(text) = value.as_str() {
        // Python's `True` is common.
        let text = if name == "boolean" { text.to_lowercase() } else { text.to_owned() };
        *value = serde_json::from_str(&text).map_err(|_| words)?;
    }
    // Some vendors have only one kind of number, and send 50 as 50.0.
    if let Some(whole) = value.as_f64().filter(|number| value.is_f64() && *number == *number as i64 as f64) {
        *value = (whole as i64).into();
    }
    if fits(value) { Ok(()) } else { Err(words) }
}

fn takes(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|names| names.iter().any(|one| one == name))
}

/// The schema of what an `Option` holds, where it is written as a choice between that and `null`.
fn without_null(schema: &Value) -> &Value {
    match schema["anyOf"].as_array().map(Vec::as_slice) {
        Some([inner, null]) if null["type"] == "null" => inner,
        _ => schema,
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

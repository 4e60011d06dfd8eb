//! What a relayed request may ask for: a reply from the agent's own model, and no work that the provider does itself.

use serde_json::{Value, json};

use crate::agent::sight::UNSEEN;
use crate::config::models::ProviderKind;
use crate::workflow::ModelName;

/// Each picks other models, reaches out from the provider's side, or goes on unmetered. In the form of [`plain`].
const REFUSED_FIELDS: &[&str] = &[
    "background",
    "cachedcontent",
    "container",
    "datasources",
    "fallbacks",
    "mcpservers",
    "models",
    "plugins",
    "preset",
    "prompt",
    "searchparameters",
    "websearchoptions",
];
/// The types of tools that the agent runs by itself, without the date that Anthropic adds.
const OWN_TOOLS: &[&str] =
    &["function", "custom", "namespace", "local_shell", "apply_patch", "bash", "text_editor", "memory"];

/// The error names what is refused. `in_path` is the model that the route names, as Gemini's do.
pub fn check(provider: ProviderKind, own: &ModelName, in_path: Option<&str>, body: &Value) -> Result<(), String> {
    let fields = body.as_object().ok_or("a body that is no JSON object")?;
    check_model(own, in_path.or(body["model"].as_str()))?;
    for (name, value) in fields.iter().filter(|(_, value)| is_set(value)) {
        match plain(name).as_str() {
            "model" => check_model(own, value.as_str())?,
            "tools" => check_tools(provider, value)?,
            // The Responses API also takes tools among its input.
            "input" => {
                items(value).filter_map(|item| item.get("tools")).try_for_each(|all| check_tools(provider, all))?
            }
            field if REFUSED_FIELDS.contains(&field) => return Err(format!("the field {name}")),
            _ => {}
        }
    }
    Ok(())
}

/// Puts words in the place of each image. Returns how many there were.
pub fn remove_images(value: &mut Value) -> usize {
    let is_gemini_image = value["inlineData"]["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"));
    *value = match value["type"].as_str() {
        Some("image") if value["source"].is_object() => json!({"type": "text", "text": UNSEEN}),
        Some("image_url") => json!({"type": "text", "text": UNSEEN}),
        Some("input_image") => json!({"type": "input_text", "text": UNSEEN}),
        _ if is_gemini_image => json!({"text": UNSEEN}),
        _ => {
            return match value {
                Value::Array(items) => items.iter_mut().map(remove_images).sum(),
                Value::Object(fields) => fields.values_mut().map(remove_images).sum(),
                _ => 0,
            };
        }
    };
    1
}

fn check_model(own: &ModelName, asked: Option<&str>) -> Result<(), String> {
    // Claude Code turns this suffix into a header, and Gemini's names may have this prefix.
    let bare = |name: &str| name.trim_end_matches("[1m]").trim_start_matches("models/").to_owned();
    match asked {
        Some(asked) if bare(asked) == bare(&own.0) => Ok(()),
        Some(asked) => Err(format!("the model {asked}")),
        None => Err("a call that names no model".into()),
    }
}

fn check_tools(provider: ProviderKind, tools: &Value) -> Result<(), String> {
    for tool in items(tools) {
        let hosted = if provider == ProviderKind::Gemini {
            let kinds = tool.as_object().into_iter().flat_map(|tool| tool.keys());
            kinds.map(String::as_str).find(|kind| plain(kind) != "functiondeclarations")
        } else {
            let is_own =
                |kind: &str| OWN_TOOLS.contains(&kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'));
            let is_own_search = |kind: &str| kind == "tool_search" && tool["execution"] == "client";
            tool["type"].as_str().filter(|kind| !is_own(kind) && !is_own_search(kind))
        };
        if let Some(kind) = hosted {
            return Err(format!("the hosted tool {kind}"));
        }
        tool.get("tools").map_or(Ok(()), |inner| check_tools(provider, inner))?;
    }
    Ok(())
}

/// Gemini takes one item in place of a list.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|list| !list.is_empty())
}

/// Some servers take a field's name in any case, and with or without underscores.
fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_calls_of_the_agents_own_model_pass() {
        use ProviderKind::{Anthropic, Gemini, OpenAi};
        let search = json!([{"type": "namespace", "tools": [{"type": "web_search"}]}]);
        for (provider, body, refused) in [
            (OpenAi, json!({"model": "m", "background": false, "tools": [{"type": "function"}]}), None),
            (Anthropic, json!({"model": "m", "tools": [{"name": "a"}, {"type": "bash_20250124"}]}), None),
            (Gemini, json!({"tools": [{"function_declarations": []}]}), None),
            (OpenAi, json!({}), Some("a call that names no model")),
            (OpenAi, json!({"model": "m", "Model": "m:online"}), Some("the model m:online")),
            (OpenAi, json!({"model": "m", "models": ["n"]}), Some("the field models")),
            (OpenAi, json!({"model": "m", "input": [{"tools": search}]}), Some("the hosted tool web_search")),
            (Anthropic, json!({"model": "m", "mcp_servers": [{}]}), Some("the field mcp_servers")),
            (Gemini, json!({"tools": {"googleSearch": {}}}), Some("the hosted tool googleSearch")),
        ] {
            let checked = check(provider, &"m".into(), (provider == Gemini).then_some("m"), &body);
            assert_eq!(checked.err().as_deref(), refused, "{body}");
        }
    }
}

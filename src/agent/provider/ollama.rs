//! Ollama's own routes. By default it cuts a prompt down to its window without a word, which must never happen here.

use http::HeaderMap;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::fault::{Fault, FaultKind};
use crate::error::{AgentError, Result};
use crate::workflow::ModelName;

/// The first that can be told to refuse a prompt that does not fit.
const OLDEST_VERSION: [u32; 3] = [0, 12, 6];

pub struct ModelDetails {
    /// What the model was trained to read, and the most that Ollama gives it.
    pub window: Option<u64>,
    pub sees: Option<bool>,
    calls_tools: bool,
}

/// A server that does not say is taken to be a gateway to a current one.
pub(super) async fn check_version(endpoint: &Endpoint) -> Result<()> {
    let answer = endpoint.get("../api/version").await.unwrap_or_default();
    let version = answer["version"].as_str().unwrap_or_default();
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    // A build from source has the version 0.0.0.
    if numbers.iter().all(|number| *number == 0) || numbers[..] >= OLDEST_VERSION[..] {
        return Ok(());
    }
    Err(AgentError::OldOllama { provider: endpoint.name.clone(), oldest: OLDEST_VERSION }.into())
}

pub(super) async fn show(endpoint: &Endpoint, model: &str) -> Option<ModelDetails> {
    let details = post(endpoint, "../api/show", model).await.ok()?;
    let info = details["model_info"].as_object().into_iter().flatten();
    let window = info.filter(|(key, _)| key.ends_with(".context_length")).find_map(|(_, tokens)| tokens.as_u64());
    let has = |capability| details["capabilities"].as_array().map(|all| all.contains(&json!(capability)));
    Some(ModelDetails { window, sees: has("vision"), calls_tools: has("tools") == Some(true) })
}

/// The local models that can call tools, largest first.
pub async fn installed_models(endpoint: &Endpoint) -> Vec<ModelName> {
    let mut tags = endpoint.get("../api/tags").await.unwrap_or_default();
    let Some(listed) = tags["models"].as_array_mut() else { return Vec::new() };
    listed.sort_by_key(|model| std::cmp::Reverse(model["size"].as_u64()));
    let mut models = Vec::new();
    for name in listed.iter().filter(|model| model["remote_host"].is_null()).filter_map(|model| model["name"].as_str())
    {
        if show(endpoint, name).await.is_some_and(|details| details.calls_tools) {
            models.push(name.into());
        }
    }
    models
}

/// For another program's request, which goes by routes that can neither set the window nor forbid a cut.
pub(super) async fn check_fit(endpoint: &Endpoint, model: &ModelName, request_bytes: usize) -> Result<(), Fault> {
    // A call with no prompt loads the model as those routes would.
    post(endpoint, "../api/generate", &model.0).await?;
    let loaded = endpoint.get("../api/ps").await?;
    let is_it = |entry: &&Value| [model.0.clone(), format!("{model}:latest")].iter().any(|name| entry["name"] == *name);
    let window = loaded["models"].as_array().and_then(|all| all.iter().find(is_it)?["context_length"].as_u64());
    // Fewer bytes than a token usually has, to err on the side of refusing.
    let tokens = request_bytes as u64 / 3;
    let Some(window) = window.filter(|window| tokens > *window) else { return Ok(()) };
    Err(Fault::new(FaultKind::Overflow, AgentError::OverOllamaWindow { tokens, window }))
}

async fn post(endpoint: &Endpoint, route: &str, model: &str) -> Result<Value, Fault> {
    let response = Endpoint::send(endpoint.post(route, None, HeaderMap::new()).json(&json!({"model": model}))).await?;
    response.json().await.map_err(Fault::of_transport)
}

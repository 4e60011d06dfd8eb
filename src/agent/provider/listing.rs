//! Asks a provider what it knows of a model. That costs nothing.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::api::segment;
use super::endpoint::Endpoint;
use super::ollama;
use crate::config::models::ProviderKind;
use crate::workflow::ModelName;

/// Where each provider puts the day that a model ends, and the most input tokens.
const ENDS: &[&str] =
    &["/retires_at", "/shutdown_date", "/expiration_date", "/deprecation/inference", "/modelLifecycle/endOfLifeTime"];
const WINDOW: &[&str] = &["/max_input_tokens", "/inputTokenLimit", "/context_length"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Listed {
        ends: Option<Date>,
        window: Option<u64>,
    },
    /// The provider's list of models lacks this one.
    Unlisted,
    /// The provider has no list, or none of the names that calls go by.
    Unknown,
}

impl Listing {
    pub(crate) async fn fetch(endpoint: &Endpoint, model: &ModelName) -> Self {
        let name = model.0.trim_start_matches("models/");
        let one = match endpoint.kind {
            ProviderKind::Ollama => {
                let listed = |details: ollama::ModelDetails| Listing::Listed { ends: None, window: details.window };
                return ollama::show(endpoint, name).await.map_or(Listing::Unknown, listed);
            }
            ProviderKind::Bedrock => endpoint.get_from_bedrock_control(&segment(foundation_model(name))),
            ProviderKind::OpenRouter | ProviderKind::DeepSeek => None,
            _ => Some(endpoint.get(&format!("models/{}", segment(name)))),
        };
        if let Some(request) = one
            && let Ok(entry) = endpoint.fetch(request).await
        {
            return listed(entry.get("modelDetails").unwrap_or(&entry));
        }
        // Their lists have models, and calls name deployments and inference profiles.
        if matches!(endpoint.kind, ProviderKind::Azure | ProviderKind::Bedrock) {
            return Listing::Unknown;
        }
        let list = endpoint.fetch(endpoint.get("models")).await.unwrap_or_default();
        let Some(entries) = list["data"].as_array().or(list["models"].as_array()) else { return Listing::Unknown };
        // What follows a colon may be a way to route.
        let is_it = |entry: &&Value| entry["id"] == name || entry["id"] == name.split(':').next().unwrap_or(name);
        entries.iter().find(is_it).map_or(Listing::Unlisted, listed)
    }
}

fn listed(entry: &Value) -> Listing {
    let first = |paths: &[&str]| paths.iter().filter_map(|path| entry.pointer(path)).find(|value| !value.is_null());
    Listing::Listed { ends: first(ENDS).and_then(date), window: first(WINDOW).and_then(Value::as_u64) }
}

/// A date, a time in RFC 3339, or seconds since the epoch.
fn date(value: &Value) -> Option<Date> {
    match value.as_f64() {
        Some(seconds) => Some(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?).date()),
        None => value.as_str()?.get(..10)?.parse().ok(),
    }
}

/// `us.anthropic.claude-x` is an inference profile of the model `anthropic.claude-x`.
fn foundation_model(name: &str) -> &str {
    const REGIONS: [&str; 8] = ["global", "us", "us-gov", "eu", "apac", "au", "ca", "jp"];
    name.split_once('.').filter(|(region, _)| REGIONS.contains(region)).map_or(name, |(_, model)| model)
}

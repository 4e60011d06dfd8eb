//! Asks a provider what it knows of a model. That costs nothing.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::ollama;
use crate::config::models::ProviderKind;
use crate::text::for_url;
use crate::workflow::ModelName;

/// Where each provider puts the day that a model ends, and the most input tokens.
const ENDS: &[&str] =
    &["/retires_at", "/shutdown_date", "/expiration_date", "/deprecation/inference", "/modelLifecycle/endOfLifeTime"];
const WINDOW: &[&str] = &["/max_input_tokens", "/inputTokenLimit", "/context_length"];

#[derive(Default)]
pub struct Listing {
    pub ends: Option<Date>,
    pub window: Option<u64>,
    /// Whether it takes images. Only Ollama and OpenRouter are asked.
    pub sees: Option<bool>,
    /// The provider's list of models lacks this one.
    pub is_unlisted: bool,
}

impl Listing {
    /// `None` if the provider has no list, or none of the names that calls go by.
    pub(crate) async fn fetch(endpoint: &Endpoint, model: &ModelName) -> Option<Self> {
        let name = model.0.trim_start_matches("models/");
        let one = match endpoint.kind {
            ProviderKind::Ollama => {
                let ollama::ModelDetails { window, sees, .. } = ollama::show(endpoint, name).await?;
                return Some(Self { window, sees, ..Self::default() });
            }
            ProviderKind::Bedrock => endpoint.get_from_bedrock_control(&for_url(foundation_model(name))).await,
            ProviderKind::OpenRouter | ProviderKind::DeepSeek => None,
            _ => endpoint.get(&format!("models/{}", for_url(name))).await.ok(),
        };
        if let Some(entry) = one {
            return Some(listed(entry.get("modelDetails").unwrap_or(&entry)));
        }
        // Their lists have models, and calls name deployments and inference profiles.
        if matches!(endpoint.kind, ProviderKind::Azure | ProviderKind::Bedrock) {
            return None;
        }
        let list = endpoint.get("models").await.ok()?;
        let entries = list["data"].as_array().or(list["models"].as_array())?;
        // What follows a colon may be a way to route.
        let is_it = |entry: &&Value| entry["id"] == name || entry["id"] == name.split(':').next().unwrap_or(name);
        Some(entries.iter().find(is_it).map_or(Self { is_unlisted: true, ..Self::default() }, listed))
    }
}

fn listed(entry: &Value) -> Listing {
    let first = |paths: &[&str]| paths.iter().filter_map(|path| entry.pointer(path)).find(|value| !value.is_null());
    let sees = entry["architecture"]["input_modalities"].as_array().map(|all| all.contains(&"image".into()));
    Listing {
        sees,
        ends: first(ENDS).and_then(date),
        window: first(WINDOW).and_then(Value::as_u64),
        is_unlisted: false,
    }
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

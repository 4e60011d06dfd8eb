//! The keys and the agents on this machine, and the models that each gives access to.

use strum::IntoEnumIterator;
use url::Url;

use crate::agent;
use crate::cli::view;
use crate::config::models::{AgentKind, Provider, ProviderKind};
use crate::sandbox::Machine;
use crate::workflow::ModelName;

/// The first model of each is the one to write with. The order is that of preference.
const BY_KEY: [(ProviderKind, [&str; 2]); 7] = [
    (ProviderKind::Anthropic, ["claude-sonnet-5-6", "claude-opus-5-6"]),
    (ProviderKind::OpenAi, ["gpt-6.2-sol", "gpt-6.1-sol"]),
    // A new key is on the free tier, which has only these.
    (ProviderKind::Gemini, ["gemini-3.8-flash", "gemini-3.7-flash"]),
    (ProviderKind::OpenRouter, ["anthropic/claude-sonnet-5.6", "openai/gpt-6.2-sol"]),
    (ProviderKind::DeepSeek, ["deepseek-v4-pro", "deepseek-flash"]),
    (ProviderKind::Bedrock, ["global.anthropic.claude-sonnet-5-6", "global.anthropic.claude-opus-5-6"]),
    (ProviderKind::Azure, ["gpt-6.2-sol", "gpt-6.1-sol"]),
];

/// Each kind of agent that works on a subscription, and its models.
const BY_LOGIN: [(AgentKind, [&str; 2]); 2] = [
    (AgentKind::ClaudeCode, ["claude-sonnet-5-6", "claude-opus-5-6"]),
    (AgentKind::Codex, ["gpt-6.1-sol", "gpt-6.1-terra"]),
];

const OTHER_PROGRAMS: [&str; 3] = ["opencode", "gemini", "ollama"];

#[derive(Clone)]
pub enum Access {
    /// Through the agent of this name, which is in the settings already.
    Configured(String),
    /// With its address, where that is not the kind's usual one.
    Provider(ProviderKind, Option<Url>),
    Login(AgentKind),
}

pub struct Candidate {
    pub access: Access,
    pub model: ModelName,
}

/// Prints what it finds. The best model of each vendor comes before the second of any.
pub async fn report_candidates() -> Vec<Candidate> {
    let keys: Vec<_> = ProviderKind::iter().filter_map(|kind| Some((kind, key_variable(kind)?))).collect();
    let programs = BY_LOGIN.iter().filter_map(|(kind, _)| kind.usual_program()).chain(OTHER_PROGRAMS);
    let programs: Vec<_> = programs.filter(|program| which::which(program).is_ok()).collect();
    let names = |models: [&str; 2]| models.map(ModelName::from).to_vec();
    let by_key = BY_KEY.into_iter().filter(|(kind, _)| key_variable(*kind).is_some());
    let mut sources: Vec<_> = by_key
        .filter_map(|(kind, models)| Some((Access::Provider(kind, address(kind).ok()?), names(models))))
        .collect();
    // A key works at once, and a subscription only after a login, and in a sandbox.
    if sources.is_empty() && Machine::HAS_SANDBOXES {
        let is_installed = |kind: &AgentKind| kind.usual_program().is_some_and(|name| programs.contains(&name));
        let installed = BY_LOGIN.into_iter().filter(|(kind, _)| is_installed(kind));
        sources.extend(installed.map(|(kind, models)| (Access::Login(kind), names(models))));
    }
    let may_have_ollama = sources.is_empty() && (programs.contains(&"ollama") || is_set("OLLAMA_HOST"));
    if may_have_ollama && let Ok(base_url) = address(ProviderKind::Ollama) {
        let models = agent::ollama_models(&Provider::new(ProviderKind::Ollama, base_url.clone())).await;
        sources.push((Access::Provider(ProviderKind::Ollama, base_url), models));
    }

    let list = |names: Vec<&str>| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let unused =
        keys.iter().filter_map(|(kind, name)| Some(format!("\n{name} is not used: {}", address(*kind).err()?)));
    let variables = keys.iter().map(|(_, name)| *name).collect();
    view::print(&format!("Keys: {}\nAgents: {}{}", list(variables), list(programs), String::from_iter(unused)));
    let ranked = [0, 1].into_iter().flat_map(|n| sources.iter().map(move |(access, models)| (access, models.get(n))));
    ranked.filter_map(|(access, model)| Some(Candidate { access: access.clone(), model: model?.clone() })).collect()
}

/// The kind's usual variable, if it is set.
fn key_variable(kind: ProviderKind) -> Option<&'static str> {
    kind.usual_variable().filter(|name| is_set(name))
}

pub fn is_set(variable: &str) -> bool {
    value_of(variable).is_some()
}

fn value_of(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Where the vendor's own client would go, or why that is not known. `None` is the kind's usual address.
///
/// Where that client is pointed at a gateway, the key is the gateway's and must not go to the vendor.
fn address(kind: ProviderKind) -> Result<Option<Url>, String> {
    let variables: &[&str] = match kind {
        ProviderKind::Anthropic => &["ANTHROPIC_BASE_URL"],
        ProviderKind::OpenAi => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        ProviderKind::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
        ProviderKind::Azure => &["AZURE_OPENAI_ENDPOINT"],
        ProviderKind::Bedrock => &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_REGION", "AWS_DEFAULT_REGION"],
        ProviderKind::Ollama => &["OLLAMA_HOST"],
        ProviderKind::OpenRouter | ProviderKind::DeepSeek => &[],
    };
    let Some((variable, value)) = variables.iter().find_map(|name| Some((*name, value_of(name)?))) else {
        return kind.usual_url().map(|_| None).ok_or(format!("its address needs {}.", variables.join(" or ")));
    };
    let address = match variable {
        "AWS_REGION" | "AWS_DEFAULT_REGION" => format!("https://bedrock-runtime.{value}.amazonaws.com"),
        "OLLAMA_HOST" if !value.contains(':') => format!("http://{value}:11434"),
        "OLLAMA_HOST" if !value.contains("://") => format!("http://{value}"),
        _ => value,
    };
    let address = address.parse().ok().filter(is_plain_address);
    address.map(Some).ok_or(format!("{variable} must start with https:// or http://, and hold no password or query."))
}

fn is_plain_address(url: &Url) -> bool {
    let holds_secret = !url.username().is_empty() || url.password().is_some() || url.query().is_some();
    matches!(url.scheme(), "http" | "https") && !holds_secret
}

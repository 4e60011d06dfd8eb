//! The keys and the agents on this machine, and the models that each gives access to.

use strum::IntoEnumIterator;
use url::Url;

use crate::config::models::ProviderKind;

/// The first model of each is the one to write with. The order is that of preference.
const BY_KEY: [(ProviderKind, [&str; 2]); 5] = [
    (ProviderKind::Anthropic, ["claude-sonnet-5", "claude-opus-5"]),
    (ProviderKind::OpenAi, ["gpt-5.5", "gpt-5.4"]),
    (ProviderKind::Gemini, ["gemini-3.1-pro-preview", "gemini-3.8-flash"]),
    (ProviderKind::OpenRouter, ["anthropic/claude-sonnet-5", "openai/gpt-5.5"]),
    (ProviderKind::DeepSeek, ["deepseek-v4-pro", "deepseek-v4-flash"]),
];

/// Each program that works on a subscription, its `kind`, and its models.
const BY_LOGIN: [(&str, &str, [&str; 2]); 2] = [
    ("claude", "claude-code", ["claude-sonnet-5", "claude-opus-5"]),
    ("codex", "codex", ["gpt-6.1-sol", "gpt-6.1-terra"]),
];

const OTHER_AGENTS: [&str; 2] = ["opencode", "gemini"];

#[derive(Clone)]
pub enum Access {
    Key {
        kind: ProviderKind,
        variable: &'static str,
        gateway: Option<Url>,
    },
    /// The agent's `kind`.
    Login(&'static str),
}

pub struct Offer {
    pub access: Access,
    pub model: &'static str,
}

pub struct Found {
    keys: Vec<&'static str>,
    agents: Vec<&'static str>,
    sources: Vec<(Access, [&'static str; 2])>,
}

impl Found {
    pub fn survey() -> Self {
        let keys = ProviderKind::iter().filter_map(ProviderKind::usual_variable).filter(|name| is_set(name)).collect();
        let programs = BY_LOGIN.iter().map(|(program, ..)| *program).chain(OTHER_AGENTS);
        let agents: Vec<_> = programs.filter(|program| which::which(program).is_ok()).collect();
        let mut sources: Vec<_> = BY_KEY.into_iter().filter_map(|(kind, models)| Some((key(kind)?, models))).collect();
        // A key works at once, and a subscription only after a login.
        if sources.is_empty() {
            let installed = BY_LOGIN.into_iter().filter(|(program, ..)| agents.contains(program));
            sources.extend(installed.map(|(_, kind, models)| (Access::Login(kind), models)));
        }
        Self { keys, agents, sources }
    }

    /// The best of each vendor comes before the second of any.
    pub fn offers(&self) -> Vec<Offer> {
        let nth = |n: usize| {
            self.sources.iter().map(move |(access, models)| Offer { access: access.clone(), model: models[n] })
        };
        nth(0).chain(nth(1)).collect()
    }

    pub fn report(&self) -> String {
        let list = |names: &[&str]| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let is_offered = |name: &str| {
            self.sources.iter().any(|(access, _)| matches!(access, Access::Key { variable, .. } if *variable == name))
        };
        let by_hand = self.keys.iter().filter(|name| !is_offered(name));
        let faulty = |name: &str| redirection(ProviderKind::iter().find(|kind| kind.usual_variable() == Some(name))?);
        let notes = by_hand.map(|name| match faulty(name) {
            Some(address) => format!(
                "\n{name} is not used: {address} must start with https:// or http://, and hold no password or query."
            ),
            None => format!("\n{name} needs an address that only you know. See docs/models.md."),
        });
        format!("Keys: {}\nAgents: {}{}", list(&self.keys), list(&self.agents), notes.collect::<String>())
    }
}

pub fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !value.trim().is_empty())
}

/// Where the vendor's own client is pointed at a gateway, the key is the gateway's and must not go to the vendor.
fn key(kind: ProviderKind) -> Option<Access> {
    let variable = kind.usual_variable().filter(|name| is_set(name))?;
    let gateway = match redirection(kind) {
        Some(name) => Some(std::env::var(name).ok()?.trim().parse().ok().filter(is_plain_address)?),
        None => None,
    };
    Some(Access::Key { kind, variable, gateway })
}

/// The variable that points the vendor's own client elsewhere, if one is set.
fn redirection(kind: ProviderKind) -> Option<&'static str> {
    let names: &[&str] = match kind {
        ProviderKind::Anthropic => &["ANTHROPIC_BASE_URL"],
        ProviderKind::OpenAi => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        ProviderKind::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
        _ => &[],
    };
    names.iter().copied().find(|name| is_set(name))
}

fn is_plain_address(url: &Url) -> bool {
    let holds_secret = !url.username().is_empty() || url.password().is_some() || url.query().is_some();
    matches!(url.scheme(), "http" | "https") && !holds_secret
}

//! Where a provider is, and how a request proves who sends it.

use std::collections::BTreeMap;

use genai::adapter::AdapterKind;
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::transport;
use crate::agent::Variables;
use crate::config::Span;
use crate::config::models::{Provider, ProviderKind};
use crate::error::{Error, Result};
use crate::workflow::ModelName;

/// Holds keys, so it has no `Debug`.
pub struct Endpoint {
    pub name: String,
    pub kind: ProviderKind,
    pub retry_for: Span,
    pub client: genai::Client,
    http: reqwest::Client,
    /// Ends in a slash, without which genai drops the last segment.
    base: Url,
    key: Option<String>,
    headers: BTreeMap<String, String>,
    /// Each variable that went into the key or a header, and its value.
    variables: BTreeMap<String, String>,
}

impl Endpoint {
    pub fn new(name: &str, provider: &Provider, lookup: Variables) -> Result<Self> {
        let base = base_url(name, provider)?;
        let mut variables = BTreeMap::new();
        let mut read = |variable: &str| {
            let value = read_variable(name, variable, lookup)?;
            variables.insert(variable.to_owned(), value.clone());
            Ok::<_, Error>(value)
        };
        let key = provider.key_variable().map(&mut read).transpose()?;
        let mut headers = BTreeMap::new();
        for (header, value) in &provider.headers {
            headers.insert(checked_header(name, header, value)?, value.clone());
        }
        for (header, variable) in &provider.headers_env {
            let value = read(variable)?;
            headers.insert(checked_header(name, header, &value)?, value);
        }
        let http = transport::client(name, provider, &base)?;
        let client = genai::Client::builder().with_reqwest(http.clone()).build().map_err(Error::bug)?;
        let Provider { kind, retry_for, .. } = *provider;
        Ok(Self { name: name.to_owned(), kind, retry_for, client, http, base, key, headers, variables })
    }

    pub fn adapter(&self) -> AdapterKind {
        match self.kind {
            ProviderKind::Anthropic => AdapterKind::Anthropic,
            ProviderKind::Gemini => AdapterKind::Gemini,
            ProviderKind::Bedrock => AdapterKind::BedrockApi,
            ProviderKind::OpenAi
            | ProviderKind::Ollama
            | ProviderKind::Azure
            | ProviderKind::OpenRouter
            | ProviderKind::DeepSeek => super::CHAT_COMPLETIONS,
        }
    }

    pub fn target(&self, model: &ModelName) -> ServiceTarget {
        let auth = if self.adapter() == super::CHAT_COMPLETIONS {
            // genai's own way always sends a bearer token, which suits neither Azure nor a server with no key.
            let mut url = self.base.clone();
            url.set_path(&format!("{}chat/completions", self.base.path()));
            AuthData::RequestOverride { url: url.into(), headers: self.headers() }
        } else {
            AuthData::from_single(self.key.clone().unwrap_or_default())
        };
        let endpoint = genai::resolver::Endpoint::from_owned(self.base.to_string());
        ServiceTarget { endpoint, auth, model: ModelIden::new(self.adapter(), model.0.as_str()) }
    }

    /// Those that genai does not add by itself.
    pub fn headers(&self) -> genai::Headers {
        let key = self.key_header().filter(|_| self.adapter() == super::CHAT_COMPLETIONS);
        key.into_iter().chain(self.headers.clone()).collect::<Vec<_>>().into()
    }

    /// A request to a route below the provider's address, with the key and the user's headers in place of any given.
    pub fn post(&self, route: &str, query: Option<&str>, mut headers: HeaderMap) -> reqwest::RequestBuilder {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", self.base.path()));
        url.set_query(self.base.query().or(query));
        let own = self.key_header().into_iter().chain(self.headers.clone());
        for (name, value) in own.filter_map(|(name, value)| HeaderName::try_from(name).ok().zip(value.parse().ok())) {
            headers.insert(name, value);
        }
        self.http.post(url).headers(headers)
    }

    fn key_header(&self) -> Option<(String, String)> {
        let (name, scheme) = match self.kind {
            ProviderKind::Anthropic => ("x-api-key", ""),
            ProviderKind::Gemini => ("x-goog-api-key", ""),
            ProviderKind::Azure => ("api-key", ""),
            _ => ("authorization", "Bearer "),
        };
        Some((name.to_owned(), format!("{scheme}{}", self.key.as_ref()?)))
    }

    /// The scheme, host and port, which hold no secret.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// The variables that say who is asking.
    pub fn variable_names(&self) -> Vec<&str> {
        self.variables.keys().map(String::as_str).collect()
    }

    /// Servers quote the key that they refuse.
    pub fn redact(&self, text: &str) -> String {
        let hide = |text: String, (variable, value): (&String, &String)| {
            text.replace(secret_part(value), &format!("${variable}"))
        };
        self.variables.iter().fold(text.to_owned(), hide)
    }
}

/// A variable's value without the spaces around it, or a scheme such as `Bearer`.
pub fn secret_part(value: &str) -> &str {
    let value = value.trim();
    ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value)
}

fn base_url(name: &str, provider: &Provider) -> Result<Url> {
    let given = provider.base_url.clone().or_else(|| provider.kind.usual_url()?.parse().ok());
    let mut url = given.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::wrong(
            format!("The provider `{name}` has no address that starts with https:// or http://."),
            format!("Set `base_url` under [providers.{name}]. docs/models.md has an example for each kind."),
        )
    })?;
    // Each vendor's own client takes these forms, so users have them at hand.
    let path = match (provider.kind, url.path().trim_end_matches('/')) {
        (ProviderKind::Anthropic | ProviderKind::Ollama, path) => format!("{}/v1", path.trim_end_matches("/v1")),
        (ProviderKind::Gemini, "") => "/v1beta".to_owned(),
        (ProviderKind::Azure, "" | "/openai") => "/openai/v1".to_owned(),

        (_, path) => path.trim_end_matches("/chat/completions").to_owned(),
    };
    url.set_path(&format!("{path}/"));
    Ok(url)
}

fn read_variable(provider: &str, variable: &str, lookup: Variables) -> Result<String> {
    let value = lookup(variable).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    match value {
        Some(value) if HeaderValue::from_str(&value).is_ok() => Ok(value),
        Some(_) => Err(Error::wrong(
            format!("The variable {variable} holds a line break or a control character."),
            "Set it to the key alone, then try again.",
        )),
        None if looks_like_a_key(variable) => Err(Error::wrong(
            format!("[providers.{provider}] seems to hold a key where the name of a variable belongs."),
            "Put the key in an environment variable, and write that variable's name, such as `OPENAI_API_KEY`.",
        )),
        None => Err(Error::wrong(
            format!("The variable {variable} is not set, and the provider `{provider}` takes its key from it."),
            format!("Run `export {variable}=YOUR_KEY`, then try again."),
        )),
    }
}

fn looks_like_a_key(name: &str) -> bool {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_random = name.len() >= 24 && name.contains(char::is_lowercase) && name.contains(char::is_numeric);
    !is_name || is_random
}

/// The header's name in lower case, so that it replaces a header of ours however it is spelled.
fn checked_header(provider: &str, name: &str, value: &str) -> Result<String> {
    match (HeaderName::try_from(name), HeaderValue::from_str(value)) {
        (Ok(name), Ok(_)) => Ok(name.to_string()),
        _ => Err(Error::wrong(
            format!("The header {name:?} of the provider `{provider}` has a character that HTTP does not allow."),
            format!("Correct its name or value under [providers.{provider}]."),
        )),
    }
}

//! Where a provider is, and how a request proves who sends it.

use std::collections::BTreeSet;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::api::Api;
use super::client;
use super::fault::Fault;
use crate::config::TimeSpan;
use crate::config::models::{Provider, ProviderKind};
use crate::error::{Result, SettingsError};
use crate::keys::Variables;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);

/// Holds keys, so it has no `Debug`.
pub struct Endpoint {
    pub name: String,
    pub kind: ProviderKind,
    pub api: Api,
    pub retry_for: TimeSpan,
    http: reqwest::Client,
    /// Ends in a slash.
    base: Url,
    /// The key and the user's headers.
    headers: HeaderMap,
    /// The variables that went into them.
    pub variables: BTreeSet<String>,
}

impl Endpoint {
    pub fn new(name: &str, provider: &Provider, lookup: Variables) -> Result<Self> {
        let base = base_url(name, provider)?;
        let (mut headers, mut variables) = (HeaderMap::new(), BTreeSet::new());
        let mut read = |variable: &str| {
            variables.insert(variable.to_owned());
            read_variable(name, variable, lookup)
        };
        let mut set = |header: &str, value: &str| {
            let parsed = HeaderName::try_from(header).ok().zip(HeaderValue::from_str(value).ok());
            let invalid = || SettingsError::InvalidHeader { provider: name.into(), header: header.into() };
            parsed.map(|(header, value)| drop(headers.insert(header, value))).ok_or_else(invalid)
        };
        if let Some(key) = provider.key_variable().map(&mut read).transpose()? {
            match provider.kind {
                ProviderKind::Anthropic => set("x-api-key", &key),
                ProviderKind::Gemini => set("x-goog-api-key", &key),
                ProviderKind::Azure => set("api-key", &key),
                _ => set("authorization", &format!("Bearer {key}")),
            }?;
        }
        provider.headers.iter().try_for_each(|(header, value)| set(header, value))?;
        provider.headers_env.iter().try_for_each(|(header, variable)| set(header, &read(variable)?))?;
        let (http, api) = (client::shared(name, provider, &base)?, Api::of(name, provider, &base)?);
        let Provider { kind, retry_for, .. } = *provider;
        Ok(Self { name: name.to_owned(), kind, api, retry_for, http, base, headers, variables })
    }

    /// A request to a route relative to the provider's address, with the key and the user's headers in place of any given.
    pub fn post(&self, route: &str, query: Option<&str>, headers: HeaderMap) -> RequestBuilder {
        self.request(Method::POST, self.url(route, query), headers)
    }

    /// For a question about the provider, which no model has to answer.
    pub async fn get(&self, route: &str) -> Result<Value, Fault> {
        self.get_at(self.url(route, None)).await
    }

    /// Bedrock describes its models on a host beside the one that runs them.
    pub async fn get_from_bedrock_control(&self, model: &str) -> Option<Value> {
        let mut url = self.url(&format!("foundation-models/{model}"), None);
        let region = self.base.domain().and_then(|host| host.strip_prefix("bedrock-runtime."));
        if let Some(region) = region.filter(|region| region.ends_with(".amazonaws.com")) {
            url.set_host(Some(&format!("bedrock.{region}"))).ok()?;
        }
        self.get_at(url).await.ok()
    }

    /// Any status but a success is a fault.
    pub async fn send(request: RequestBuilder) -> Result<Response, Fault> {
        let response = request.send().await.map_err(Fault::of_transport)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Err(Fault::of_response(status, &headers, &response.text().await.unwrap_or_default()))
    }

    async fn get_at(&self, url: Url) -> Result<Value, Fault> {
        let response = Self::send(self.request(Method::GET, url, HeaderMap::new()).timeout(LOOKUP_TIMEOUT)).await?;
        response.json().await.map_err(Fault::of_transport)
    }

    fn url(&self, route: &str, query: Option<&str>) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", self.base.path()));
        // Where both have a parameter, the user's counts.
        let is_new = |name: &str| self.base.query_pairs().all(|(own, _)| own != name);
        for (name, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            if is_new(&name) {
                url.query_pairs_mut().append_pair(&name, &value);
            }
        }
        url
    }

    fn request(&self, method: Method, url: Url, mut headers: HeaderMap) -> RequestBuilder {
        if self.api == Api::Messages {
            headers.entry("anthropic-version").or_insert(HeaderValue::from_static("2023-06-01"));
        }
        self.http.request(method, url).headers(headers).headers(self.headers.clone())
    }

    /// The scheme, host and port, which hold no secret.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

fn base_url(name: &str, provider: &Provider) -> Result<Url> {
    let given = provider.base_url.clone().or_else(|| provider.kind.usual_url()?.parse().ok());
    let given = given.filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = given.ok_or_else(|| SettingsError::NoBaseUrl { provider: name.into() })?;
    // Each vendor's own client takes these forms, so users have them at hand.
    let path = match (provider.kind, url.path().trim_end_matches('/')) {
        (ProviderKind::Anthropic | ProviderKind::Ollama, path) => format!("{}/v1", path.trim_end_matches("/v1")),
        (ProviderKind::Gemini, "") => "/v1beta".to_owned(),
        (ProviderKind::Azure, "" | "/openai") => "/openai/v1".to_owned(),
        (_, path) => path.trim_end_matches("/chat/completions").trim_end_matches("/responses").to_owned(),
    };
    url.set_path(&format!("{path}/"));
    Ok(url)
}

fn read_variable(provider: &str, variable: &str, lookup: Variables) -> Result<String, SettingsError> {
    match lookup(variable).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()) {
        Some(value) if HeaderValue::from_str(&value).is_ok() => Ok(value),
        Some(_) => Err(SettingsError::InvalidKey { variable: variable.into() }),
        None if looks_like_a_key(variable) => Err(SettingsError::KeyInSettings { provider: provider.into() }),
        None => Err(SettingsError::KeyNotSet { provider: provider.into(), variable: variable.into() }),
    }
}

fn looks_like_a_key(name: &str) -> bool {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_random = name.len() >= 24 && name.contains(char::is_lowercase) && name.contains(char::is_numeric);
    !is_name || is_random
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_in_the_address_is_joined_with_the_routes_own() {
        let provider = toml::from_str("kind = 'ollama'\nbase_url = 'http://127.0.0.1:1/?team=a'").unwrap();
        let url = Endpoint::new("main", &provider, &|_| None).unwrap().url("models", Some("team=b&alt=sse"));
        assert_eq!(url.as_str(), "http://127.0.0.1:1/v1/models?team=a&alt=sse");
    }
}

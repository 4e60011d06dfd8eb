//! A repository's REST API: requests, pages and refusals.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use octocrab::secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use super::client::{Client, Credential};
use super::rate_limit::{self, RateLimiter, header};
use super::wire::Repository;
use crate::config::forge::ForgeKind;
use crate::error::{Cause, Error, ForgeError, Kind, Result};
use crate::text;

const GRAPHQL: &str = "/graphql";

/// How often one request may be turned back by a rate limit.
const LIMIT_TRIES: u32 = 5;
pub const MOST_PAGES: usize = 1000;
/// Replies kept for conditional requests.
const MOST_CACHED_BYTES: usize = 32 << 20;

pub struct Api {
    page_size: (&'static str, usize),
    kind: ForgeKind,
    root: Url,
    /// As `org/name`.
    pub repository: String,
    /// Its address as `origin`, unless the settings name it.
    origin: Option<Url>,
    pub credential: Credential,
    client: OnceCell<Client>,
    limiter: RateLimiter,
    cache: Mutex<HashMap<String, Reply>>,
    /// What to add to the forge's times to get this machine's.
    pub clock_offset: Mutex<SignedDuration>,
}

#[derive(Clone)]
pub struct Reply {
    pub status: StatusCode,
    pub body: Bytes,
    headers: HeaderMap,
    /// The method and the path.
    request: String,
}

impl Api {
    pub fn new(
        page_size: (&'static str, usize),
        kind: ForgeKind,
        root: Url,
        repository: String,
        origin: Option<Url>,
        credential: Credential,
    ) -> Self {
        // GitHub's own servers ask for this. Those that people run themselves limit nothing by default.
        let hosted = root.domain().is_some_and(|host| host == "api.github.com" || host.ends_with(".ghe.com"));
        let limiter = RateLimiter::new(Duration::from_secs(hosted.into()));
        let (client, cache, clock_offset) = Default::default();
        Self { page_size, kind, root, repository, origin, credential, client, limiter, cache, clock_offset }
    }

    pub async fn client(&self) -> Result<&Client> {
        self.client.get_or_try_init(|| Client::sign_in(self.kind, &self.root, &self.repository, &self.credential)).await
    }

    pub async fn token(&self) -> Result<String> {
        Ok(self.client().await?.token(&self.credential).await?.expose_secret().to_owned())
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None).await?.success()?.json()
    }

    pub async fn write(&self, method: Method, path: &str, body: Value) -> Result<Reply> {
        self.send(method, path, Some(body)).await?.success()
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_under(path, "").await
    }

    /// Every page of the list that lies at a JSON pointer in each reply.
    pub async fn list_under<T: DeserializeOwned>(&self, path: &str, pointer: &str) -> Result<Vec<T>> {
        self.list_start(path, pointer, usize::MAX).await
    }

    /// As [`Api::list_under`], but it asks for no further page once it has `enough`.
    pub async fn list_start<T: DeserializeOwned>(&self, path: &str, pointer: &str, enough: usize) -> Result<Vec<T>> {
        let (size_key, size) = self.page_size;
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let paged = format!("{path}{joint}{size_key}={size}&page={page}");
            let reply = self.send(Method::GET, &paged, None).await?.success()?;
            let list = reply.json::<Value>()?.pointer_mut(pointer).map(Value::take);
            let list = list.ok_or_else(|| ForgeError::ReplyLacksList {
                request: reply.request.clone(),
                pointer: pointer.into(),
            })?;
            let items: Option<Vec<T>> = serde_json::from_value(list).map_err(|error| reply.unexpected(error))?;
            let count = items.as_ref().map_or(0, Vec::len);
            all.extend(items.into_iter().flatten());
            let more = match header(&reply.headers, "x-total-count").and_then(|total| total.parse().ok()) {
                Some(total) => all.len() < total,
                // A full page that has not changed comes from the cache, whose `Link` may be out of date.
                None => count == size || header(&reply.headers, "link").is_some_and(|to| to.contains("rel=\"next\"")),
            };
            if count == 0 || !more || all.len() >= enough {
                return Ok(all);
            }
        }
        Err(ForgeError::TooManyPages { path: path.into(), most: MOST_PAGES }.into())
    }

    /// A path with no leading slash lies under the repository. Any reply that the caller might expect is returned.
    ///
    /// No redirect is followed: it could turn a write into a read, which would pass for a success.
    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Reply> {
        let reply = self.send_to(&method, &self.full_path(path), body.as_ref(), method != Method::GET).await?;
        if reply.status.is_redirection() {
            self.check_name().await?;
        }
        Ok(reply)
    }

    /// A file that the forge may keep on another server, which gets no token.
    pub async fn download(&self, path: &str) -> Result<Bytes> {
        let mut reply = self.send_to(&Method::GET, &self.full_path(path), None, false).await?;
        if let Some(elsewhere) = self.redirect_of(&reply) {
            let (parts, body) = self.client().await?.get_unsigned(elsewhere).await?.into_parts();
            reply = Reply { status: parts.status, headers: parts.headers, body, request: reply.request };
        }
        Ok(reply.success()?.body)
    }

    /// Fails, with the new name, if the repository was renamed or transferred.
    pub async fn check_name(&self) -> Result<()> {
        let reply = self.send_to(&Method::GET, &self.full_path(""), None, false).await?;
        let (root, target) = (self.root.as_str().trim_end_matches('/'), self.redirect_of(&reply));
        let path = target.as_ref().and_then(|url| url.as_str().strip_prefix(root)).filter(|path| path.starts_with('/'));
        let Some(path) = path else { return reply.success().map(drop) };
        let to = self.send_to(&Method::GET, path, None, false).await?.success()?.json::<Repository>()?.full_name;
        let origin = self.origin.clone().and_then(|mut origin| {
            let (before, after) = origin.path().rsplit_once(&self.repository)?;
            origin.set_path(&format!("{before}{to}{after}"));
            shlex::try_quote(origin.as_str()).ok().map(String::from)
        });
        Err(ForgeError::RepositoryMoved { from: self.repository.clone(), to, origin }.into())
    }

    fn redirect_of(&self, reply: &Reply) -> Option<Url> {
        self.root.join(header(&reply.headers, "location").filter(|_| reply.status.is_redirection())?).ok()
    }

    fn full_path(&self, path: &str) -> String {
        let under = if path.starts_with('/') { String::new() } else { format!("/repos/{}/", self.repository) };
        format!("{under}{path}").trim_end_matches('/').to_owned()
    }

    pub async fn send_graphql(&self, query: &str, variables: Value, is_write: bool) -> Result<Reply> {
        let body = json!({ "query": query, "variables": variables });
        self.send_to(&Method::POST, GRAPHQL, Some(&body), is_write).await?.success()
    }

    async fn send_to(&self, method: &Method, path: &str, body: Option<&Value>, is_write: bool) -> Result<Reply> {
        for earlier in 0..LIMIT_TRIES {
            self.limiter.wait_for_turn(is_write).await?;
            let mut reply = self.exchange(method, path, body).await?;
            if path == GRAPHQL && reply.is_graphql_limit() {
                reply.status = StatusCode::TOO_MANY_REQUESTS;
            }
            if reply.status.is_success() {
                return Ok(reply);
            }
            let said = reply.message();
            let wait = rate_limit::asked_wait(reply.status, &reply.headers, &said, earlier);
            if let Some(wait) = wait {
                self.limiter.pause_for(wait).await;
            }
            match reply.status.as_u16() {
                401 => return Err(ForgeError::TokenRefused { credential: self.credential.source(), said }.into()),
                408 | 500.. => return Err(reply.error().of_kind(Kind::Passing)),
                _ if wait.is_none() => return Ok(reply),
                _ => {}
            }
        }
        Err(ForgeError::RateLimitPersists.into())
    }

    async fn exchange(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let root = self.root.as_str().trim_end_matches('/');
        // An Enterprise Server has `/api/graphql` beside `/api/v3`.
        let url = format!("{}{path}", root.strip_suffix("/v3").filter(|_| path == GRAPHQL).unwrap_or(root));
        let mut request = http::Request::builder().method(method).uri(url).header(ACCEPT, "application/json");
        let cached = if method == Method::GET { self.cache.lock().await.get(path).cloned() } else { None };
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.headers.get(ETAG)) {
            request = request.header(IF_NONE_MATCH, tag);
        }
        if body.is_some() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let request = request.body(body.map(Value::to_string).unwrap_or_default()).map_err(Error::bug)?;
        let client = self.client().await?;
        let sent = Timestamp::now();
        let (parts, body) = client.send(request, &self.credential).await?.into_parts();
        if let Some(offset) = rate_limit::clock_offset(&parts.headers, sent, Timestamp::now()) {
            *self.clock_offset.lock().await = offset;
        }
        let reply = Reply { status: parts.status, headers: parts.headers, body, request: format!("{method} {path}") };
        if method == Method::GET && reply.status == StatusCode::OK && reply.headers.contains_key(ETAG) {
            let mut cache = self.cache.lock().await;
            if cache.values().map(|kept| kept.body.len()).sum::<usize>() > MOST_CACHED_BYTES {
                cache.clear();
            }
            cache.insert(path.to_owned(), reply.clone());
        }
        Ok(cached.filter(|_| reply.status == StatusCode::NOT_MODIFIED).unwrap_or(reply))
    }
}

impl Reply {
    pub fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body).map_err(|error| self.unexpected(error))?)
    }

    /// GraphQL answers 200 at its rate limit, with the headers that REST would give.
    fn is_graphql_limit(&self) -> bool {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let mut errors = body["errors"].as_array().into_iter().flatten();
        errors.any(|error| matches!(error["type"].as_str(), Some("RATE_LIMITED" | "RATE_LIMIT")))
    }

    /// The forge's own words.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details =
            body["errors"].as_array().into_iter().flatten().map(|error| error.get("message").unwrap_or(error));
        let parts = [&body["message"], &body["details"]["message"]].into_iter().chain(details);
        let said = parts.filter_map(Value::as_str).collect::<Vec<_>>().join(" ");
        text::excerpt(if said.is_empty() { self.status.as_str() } else { &said }, 1000)
    }

    pub fn error(&self) -> Error {
        let scopes = ["x-accepted-github-permissions", "x-accepted-oauth-scopes"]
            .iter()
            .find_map(|name| header(&self.headers, name).filter(|scopes| !scopes.is_empty()));
        let (request, status) = (self.request.clone(), self.status.as_u16());
        ForgeError::RequestFailed { request, status, said: self.message(), scopes: scopes.map(str::to_owned) }.into()
    }

    pub fn unexpected(&self, error: serde_json::Error) -> ForgeError {
        ForgeError::BadReply { request: self.request.clone(), said: error.to_string() }
    }
}

/// The status with which the forge turned a request down, and its words.
pub fn refusal_in(error: &Error) -> Option<(u16, &str)> {
    match &*error.cause {
        Cause::Forge(ForgeError::RequestFailed { status, said, .. }) if error.kind != Kind::Passing => {
            Some((*status, said))
        }
        _ => None,
    }
}

/// `None` if the token may not read it, or the server has no such thing.
pub fn if_readable<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if matches!(refusal_in(&error), Some((403 | 404, _))) => Ok(None),
        read => read.map(Some),
    }
}

//! A proxy between the agent and its model. It adds the key to plain calls of that model alone, and holds each to the budget.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::TryStreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::sync::Mutex;

use super::event::{Event, Events};
use super::request;
use super::usage::UsageTracker;
use crate::agent::provider::{Forwarded, Model, Outgoing};
use crate::agent::sight::{self, Sight};
use crate::config::models::ProviderKind;
use crate::sandbox::{self, MODEL_PORT};
use crate::text::excerpt;

/// What an agent is given in place of the key.
pub const PLACEHOLDER_KEY: &str = "held-by-rolegate";
const MAX_REQUEST: usize = 32 << 20;
/// The bytes of text that take as much of the context as a large screenshot does.
const IMAGE_SIZE: usize = 12_000;
/// The agent's headers that go on, by how their names start. None of them says who pays, or where a request goes.
const PASSED_HEADERS: &[&str] =
    &["content-type", "user-agent", "anthropic-", "openai-beta", "x-openai-internal-", "originator", "session-id"];

/// The relay's address inside the sandbox, in the form that the provider's own client libraries take.
pub fn address(provider: ProviderKind) -> String {
    let path = if matches!(provider, ProviderKind::Anthropic | ProviderKind::Gemini) { "" } else { "/v1" };
    format!("http://127.0.0.1:{MODEL_PORT}{path}")
}

/// Held from a call's check of the budget to its booking, so that each check counts every call before it.
pub type SpendLock = Arc<Mutex<()>>;

#[derive(Clone)]
pub struct Relay {
    pub model: Arc<Model>,
    pub spend_lock: SpendLock,
    pub events: Events,
}

impl Relay {
    pub async fn serve(self, listener: UnixListener) {
        let serve = |stream| {
            let relay = self.clone();
            async move {
                let service = service_fn(|request| async { Ok::<_, Infallible>(relay.answer(request).await) });
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            }
        };
        sandbox::serve_connections(listener, serve).await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        let ((head, body), provider) = (request.into_parts(), self.model.endpoint.kind);
        let route = Route::of(provider, head.uri.path()).filter(|_| head.method == Method::POST);
        let Some(Route { path, model, is_free }) = route else {
            let route = format!("{} {}", head.method, head.uri.path());
            return self.refuse(StatusCode::NOT_FOUND, &route, head.method.is_safe());
        };
        let Ok(body) = axum::body::to_bytes(Body::new(body), MAX_REQUEST).await else {
            return self.refuse(StatusCode::PAYLOAD_TOO_LARGE, "a request over the limit of 32 MiB", false);
        };
        let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
        if let Err(what) = request::check(provider, self.model.profile.model(), model, &body) {
            return self.refuse(StatusCode::BAD_REQUEST, &what, false);
        }
        // An agent that works in the worktree reads files by itself.
        self.model.keys.held().await.mask_json(&mut body);
        // What goes on is what was checked, even if the agent wrote a field twice.
        let (as_sent, images) = (Bytes::from(body.to_string()), request::remove_images(&mut body));
        let in_words = if images > 0 { Bytes::from(body.to_string()) } else { as_sent.clone() };
        let guard = Arc::clone(&self.spend_lock).lock_owned().await;
        if !self.events.may_spend().await {
            // Agents don't try again after this status. They save their conversation and end, with no call to pay for.
            return refusal(StatusCode::BAD_REQUEST, "The turn is over.");
        }
        let sees = self.model.sight() != Sight::Blind;
        let size = in_words.len() + if sees { images * IMAGE_SIZE } else { 0 };
        let query = head.uri.query().filter(|query| matches!(*query, "beta=true" | "alt=sse"));
        // Made first, since a call is paid for even if the agent hangs up before the reply.
        let tracker = (!is_free).then(|| UsageTracker::new(self.events.clone(), size, Some(guard)));
        let forward = |body| {
            let outgoing = Outgoing { route: path, query, headers: passed(&head.headers), body, size };
            self.model.forward(outgoing, |cause, wait| self.events.send(Event::Retrying(cause, wait)))
        };
        let mut forwarded = forward(if sees { as_sent } else { in_words.clone() }).await;
        if let Ok(Forwarded::Refusal { status, body, .. }) = &forwarded
            && images > 0
            && sees
            && Model::refuses_images(*status, body)
        {
            forwarded = forward(in_words).await;
            if let Ok(Forwarded::Reply(_)) = forwarded {
                self.model.note_blind();
                self.events.send(Event::Warning(sight::refusal_warning(&self.model.profile)));
            }
        }
        match forwarded {
            Ok(Forwarded::Reply(reply)) => tracked(reply, tracker),
            Ok(Forwarded::Refusal { status, body, stop }) => {
                self.events.send(Event::ProviderRefused(stop));
                tracker.into_iter().for_each(UsageTracker::cancel);
                whole(status, body)
            }
            Err(stop) => {
                self.events.send(Event::Stop(stop));
                tracker.into_iter().for_each(UsageTracker::cancel);
                // The run ends the agent, which must not report this fault in words of its own first.
                std::future::pending().await
            }
        }
    }

    fn refuse(&self, status: StatusCode, what: &str, is_probe: bool) -> Response {
        let what = excerpt(what, 200);
        let message =
            format!("rolegate relays only plain calls of {}, and refuses {what}.", self.model.profile.model());
        self.events.send(Event::RelayRefused { what, is_probe });
        refusal(status, &message)
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Route<'a> {
    /// Below the API's version.
    path: &'a str,
    /// The model, if the path names one.
    model: Option<&'a str>,
    /// It only counts tokens.
    is_free: bool,
}

impl<'a> Route<'a> {
    fn of(provider: ProviderKind, path: &'a str) -> Option<Self> {
        let path = path.strip_prefix("/v1/").or(path.strip_prefix("/v1beta/"))?;
        let mut model = None;
        let (act, paid, free): (_, &[&str], _) = match provider {
            ProviderKind::Anthropic => (path, &["messages"], Some("messages/count_tokens")),
            ProviderKind::Gemini => {
                let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
                let (name, act) = path.strip_prefix("models/")?.split_once(':').filter(|(name, _)| is_name(name))?;
                model = Some(name);
                (act, &["generateContent", "streamGenerateContent"], Some("countTokens"))
            }
            _ => (path, &["chat/completions", "responses", "responses/compact"], None),
        };
        let is_free = free == Some(act);
        (is_free || paid.contains(&act)).then_some(Self { path, model, is_free })
    }
}

fn passed(headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| PASSED_HEADERS.iter().any(|start| name.as_str().starts_with(start)));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn tracked(reply: reqwest::Response, mut tracker: Option<UsageTracker>) -> Response {
    let kind = reply.headers().get(CONTENT_TYPE).cloned();
    let is_stream = kind.as_ref().is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let pieces = reply.bytes_stream().inspect_ok(move |piece| match &mut tracker {
        Some(tracker) if is_stream => tracker.read_stream(piece),
        Some(tracker) => tracker.read_whole(piece),
        None => {}
    });
    (kind.map(|kind| [(CONTENT_TYPE, kind)]), Body::from_stream(pieces)).into_response()
}

fn refusal(status: StatusCode, message: &str) -> Response {
    whole(status, json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string())
}

fn whole(status: StatusCode, json: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], json).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_providers_own_model_routes_get_the_key() {
        use ProviderKind::{Anthropic, Gemini, OpenAi};
        for (provider, path, is_free) in [
            (Anthropic, "/v1/messages", Some(false)),
            (Anthropic, "/v1/messages/count_tokens", Some(true)),
            (Anthropic, "/v1/messages/batches", None),
            (Anthropic, "/v1/responses", None),
            (OpenAi, "/v1/responses", Some(false)),
            (OpenAi, "/v1/responses/../files", None),
            (Gemini, "/v1beta/models/gemini-2.5-pro:streamGenerateContent", Some(false)),
            (Gemini, "/v1beta/models/../files:generateContent", None),
        ] {
            assert_eq!(Route::of(provider, path).map(|route| route.is_free), is_free, "{path}");
        }
    }
}

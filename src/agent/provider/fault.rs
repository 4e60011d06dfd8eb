//! What a failed model call means. Providers agree on few codes, so their words count too.

use std::time::Duration;

use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use rig_core::ProviderError;
use serde_json::{Value, json};

use super::client::root_cause;
use super::endpoint::Endpoint;
use crate::error::{AgentError, Cause};
use crate::retry::retry_after;
use crate::secrets::HeldKeys;
use crate::text::excerpt;

const EMPTY_BALANCE: &[&str] =
    &["insufficient_quota", "credit balance", "insufficient balance", "billing_hard_limit", "credits are depleted"];
const SPENT_QUOTA: &[&str] = &["usage_limit_reached", "usage limit", "perday", "per day", "per-day"];
/// OpenRouter's, for calls under way whose longest replies the balance would not cover.
const CREDIT_IN_USE: &[&str] = &["in_flight_budget"];
const NO_FREE_TIER: &[&str] = &["limit: 0,", "limit: 0\\n", "limit: 0\""];
const WRONG_API: &[&str] = &["use /v1/responses", "only supported in v1/responses"];
const UNSAFE: &[&str] = &["\"content_filter\"", "cyber_policy", "bio_policy", "\"invalid_prompt\"", "flagged for"];
/// OpenRouter says so with the status 404, and Ollama and llama.cpp with 500.
const NO_IMAGES: &[&str] = &["image input", "support image", "support multimodal", "not a multimodal"];
const BAD_KEY: &[&str] = &["api_key_invalid", "authentication_error", "invalid_api_key"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "input token count",
    "request too large",
    "prompt is longer",
];

const CONNECTION_LOST: FaultKind = FaultKind::Transient { wait: None, rate_limit: false };

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("a model call failed")]
pub struct Fault {
    pub kind: FaultKind,
    /// Mostly the provider's own words, which may quote a key. Errors take [`Fault::masked`].
    pub detail: Box<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    Transient {
        wait: Option<Duration>,
        rate_limit: bool,
    },
    /// Nothing that speaks the protocol answered.
    Unreachable,
    Untrusted,
    Quota {
        resets: Option<Timestamp>,
    },
    EmptyBalance,
    NoFreeTier,
    BadKey,
    Overflow,
    /// The model takes tools only in another format.
    WrongApi,
    /// A refusal on grounds of safety.
    Unsafe,
    /// Something in the request is not accepted.
    Invalid,
    /// Any other refusal, such as of the route or the model.
    Refused,
    Stalled,
}

impl Fault {
    pub fn new(kind: FaultKind, detail: impl Into<Cause>) -> Self {
        Self { kind, detail: Box::new(detail.into()) }
    }

    pub fn quoting(kind: FaultKind, said: String) -> Self {
        Self::new(kind, Cause::Quoted(said))
    }

    pub fn garbled() -> Self {
        Self::new(CONNECTION_LOST, AgentError::ReplyGarbled)
    }

    pub fn ended_early() -> Self {
        Self::new(CONNECTION_LOST, AgentError::ReplyEndedEarly)
    }

    /// A success that holds no frame at all is another program's answer, such as a sign-in page.
    pub fn before_any_frame(self) -> Self {
        let is_no_stream = self == Self::ended_early() || self == Self::garbled();
        if is_no_stream { Self::new(FaultKind::Unreachable, AgentError::NotAStream) } else { self }
    }

    /// Whether the provider objects to an image, or to a size that images would explain.
    pub fn blames_images(&self) -> bool {
        let said = self.detail.to_string().to_lowercase();
        match self.kind {
            FaultKind::Invalid => ["image", "multimodal"].iter().any(|word| said.contains(word)),
            FaultKind::Overflow => said.starts_with("413 "),
            _ => false,
        }
    }

    pub fn masked(&self, held: &HeldKeys, endpoint: &Endpoint) -> Box<Cause> {
        let Cause::Quoted(said) = &*self.detail else { return self.detail.clone() };
        Cause::Quoted(excerpt(&held.mask_any_length(said, &endpoint.variables), 600)).into()
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        match root_cause(&error) {
            said if said.contains("certificate") => Self::quoting(FaultKind::Untrusted, said),
            said if error.is_connect() => Self::quoting(FaultKind::Unreachable, said),
            said => Self::quoting(CONNECTION_LOST, said),
        }
    }

    /// The error that a frame reports, in a stream that had begun with the status 200.
    pub fn of_frame(frame: &Value) -> Option<Self> {
        let is_error = |value: &&Value| value.is_object() || value.as_str().is_some_and(|text| !text.is_empty());
        let nested = ["/error", "/response/error", "/choices/0/error"];
        let nested = nested.iter().filter_map(|path| frame.pointer(path)).find(is_error);
        let exception = frame.as_object()?.iter().find(|(name, _)| name.ends_with("Exception"));
        let error = match (nested, exception) {
            (Some(error), _) => error.clone(),
            (_, Some((name, error))) => json!({"type": name, "message": error["message"]}),
            _ if frame["type"] == "error" => frame.clone(),
            _ => return None,
        };
        Some(Self::of_event(&json!({"error": error})))
    }

    fn of_event(body: &Value) -> Self {
        let (text, error) = (body.to_string(), body.get("error").unwrap_or(body));
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let status = match error["code"].as_u64() {
            Some(code @ 400..600) => code as u16,
            _ if says(&["rate_limit", "throttling"]) => 429,
            _ if says(&["invalid_request", "validation"]) || says(OVERFLOW) || says(UNSAFE) => 400,
            _ => 500,
        };
        Self::of_response(status, &HeaderMap::new(), &text)
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = ["/error/message", "/message", "/error"].iter().find_map(|path| json.pointer(path)?.as_str());
        let said = format!("{status} {}", message.unwrap_or(body));
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let wait = retry_after(headers, Timestamp::now());
        let kind = match status {
            402 if says(CREDIT_IN_USE) => FaultKind::Transient { wait, rate_limit: true },
            429 if says(NO_FREE_TIER) => FaultKind::NoFreeTier,
            400 | 403 if says(UNSAFE) => FaultKind::Unsafe,
            400 | 404 if says(WRONG_API) => FaultKind::WrongApi,
            _ if status == 402 || says(EMPTY_BALANCE) => FaultKind::EmptyBalance,
            400 | 403 | 429 if wait.is_none() && says(SPENT_QUOTA) => {
                FaultKind::Quota { resets: reset_time(&json, &said) }
            }
            _ if matches!(status, 401 | 403) || says(BAD_KEY) => FaultKind::BadKey,
            _ if status == 413 || says(OVERFLOW) => FaultKind::Overflow,
            404 | 415 | 500 if says(NO_IMAGES) => FaultKind::Invalid,
            408 | 409 | 425 | 429 | 500 | 502.. => {
                FaultKind::Transient { wait: wait.or_else(|| retry_delay(&json)), rate_limit: status == 429 }
            }
            400 | 422 => FaultKind::Invalid,
            _ => FaultKind::Refused,
        };
        Self::quoting(kind, said)
    }
}

impl From<ProviderError> for Fault {
    fn from(error: ProviderError) -> Self {
        match error {
            ProviderError::Request(cause) => {
                cause.downcast_ref().cloned().unwrap_or(Self::quoting(FaultKind::Invalid, cause.to_string()))
            }
            ProviderError::Truncated => Self::ended_early(),
            other => match other.provider_response_body() {
                Some(body) => Self::of_event(&serde_json::from_str(body).unwrap_or(body.into())),
                None => Self::garbled(),
            },
        }
    }
}

/// Gemini's form of `Retry-After`.
fn retry_delay(body: &Value) -> Option<Duration> {
    let delay = body["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    delay.parse::<SignedDuration>().ok()?.try_into().ok()
}

/// When a quota comes back, as OpenAI, OpenRouter or Anthropic says it.
fn reset_time(body: &Value, said: &str) -> Option<Timestamp> {
    let (error, now) = (&body["error"], Timestamp::now());
    let at = || Timestamp::from_second(error["resets_at"].as_i64()?).ok();
    let after = || now.checked_add(Duration::from_secs(error["resets_in_seconds"].as_u64()?)).ok();
    let relayed =
        || Timestamp::from_millisecond(error["metadata"]["headers"]["X-RateLimit-Reset"].as_str()?.parse().ok()?).ok();
    let in_words = || {
        let found = Regex::new("([0-9-]{10}) at ([0-9:]{5}) UTC").ok()?.captures(said)?;
        format!("{}T{}Z", &found[1], &found[2]).parse().ok()
    };
    at().or_else(after).or_else(relayed).or_else(in_words)
}

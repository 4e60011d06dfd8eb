//! Deliveries from GitHub and Gitea. A delivery only prompts a request to the forge, so little of it is read.

use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use serde::Deserialize;
use sha2::Sha256;

use super::remote::{header, variable};
use crate::config::forge::ForgeSettings;
use crate::error::{ForgeError, Result};

/// Gitea says `synchronized` for a push, and `edited` when a draft becomes ready.
const CHANGES: [&str; 7] =
    ["opened", "reopened", "ready_for_review", "synchronize", "synchronized", "edited", "closed"];

/// The key that one forge signs its deliveries with.
pub struct Secret(String);

/// A delivery whose signature is right. Nothing else can be parsed.
pub struct Signed<'a> {
    headers: &'a HeaderMap,
    body: &'a [u8],
}

pub struct Event {
    /// GitHub keeps it when a delivery is sent again.
    pub delivery: String,
    /// As `org/name`.
    pub repository: String,
    pub pr: u64,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Opened, pushed to, made ready, edited or closed.
    Changed,
    /// A comment or a review.
    Commented,
    Other,
}

impl Secret {
    /// `None` if the settings name none, and then no delivery is to be believed.
    pub fn of(host: &str, settings: &ForgeSettings) -> Result<Option<Self>> {
        settings.webhook_secret_env.as_ref().map(|name| variable(name, host).map(Self)).transpose()
    }

    /// Checks the raw bytes, in constant time.
    pub fn verify<'a>(&self, headers: &'a HeaderMap, body: &'a [u8]) -> Option<Signed<'a>> {
        let claimed = match header(headers, "x-hub-signature-256") {
            Some(signature) => signature.strip_prefix("sha256=")?,
            None => header(headers, "x-gitea-signature")?,
        };
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()).ok()?.chain_update(body);
        mac.verify_slice(&hex::decode(claimed).ok()?).ok().map(|()| Signed { headers, body })
    }
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    repository: Option<Repository>,
    pull_request: Option<Numbered>,
    issue: Option<Numbered>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
    /// An issue has this if it is a PR.
    pull_request: Option<serde::de::IgnoredAny>,
}

impl Signed<'_> {
    /// `None` for a delivery that is not about a PR, such as a ping.
    pub fn event(&self) -> Result<Option<Event>> {
        let named = |what: &str| {
            let found = ["gitea", "github"].iter().find_map(|forge| header(self.headers, &format!("x-{forge}-{what}")));
            found.ok_or_else(|| ForgeError::DeliveryLacksHeader { name: what.into() })
        };
        let payload: Payload =
            serde_json::from_slice(self.body).map_err(|error| ForgeError::BadDelivery { said: error.to_string() })?;
        let pr = payload.pull_request.or(payload.issue.filter(|issue| issue.pull_request.is_some()));
        let (Some(pr), Some(repository)) = (pr, payload.repository) else { return Ok(None) };
        let action = match (named("event")?, payload.action.as_deref().unwrap_or_default()) {
            ("pull_request", action) if CHANGES.contains(&action) => Action::Changed,
            (_, "created" | "submitted" | "reviewed") => Action::Commented,
            _ => Action::Other,
        };
        let delivery = named("delivery")?.to_owned();
        Ok(Some(Event { delivery, repository: repository.full_name, pr: pr.number, action }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    /// The second test case of RFC 4231.
    #[test]
    fn only_the_whole_signature_of_those_bytes_passes() {
        let (secret, body) = (Secret("Jefe".into()), b"what do ya want for nothing?");
        let right = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        let passes = |name, value: &str, body: &[u8]| secret.verify(&headers(&[(name, value)]), body).is_some();
        assert!(passes("x-hub-signature-256", &format!("sha256={right}"), body));
        assert!(passes("x-gitea-signature", right, body));
        assert!(!passes("x-gitea-signature", right, b"what do ya want for nothing? "));
        assert!(!passes("x-gitea-signature", &right[..32], body));
        assert!(!passes("x-gitea-signature", "", body));
        assert!(!passes("x-other", right, body));
    }

    #[test]
    fn a_github_delivery_is_an_event_only_if_it_is_about_a_pr() {
        let read = |event, action: &str, key: &str, subject| {
            let body = json!({ "action": action, "repository": { "full_name": "o/n" }, key: subject }).to_string();
            let headers = headers(&[("x-github-event", event), ("x-github-delivery", "d")]);
            Signed { headers: &headers, body: body.as_bytes() }.event().unwrap().map(|event| (event.pr, event.action))
        };
        let (plain, as_issue) = (json!({ "number": 4 }), json!({ "number": 4, "pull_request": {} }));
        assert_eq!(read("pull_request", "synchronize", "pull_request", &plain), Some((4, Action::Changed)));
        assert_eq!(read("issue_comment", "created", "issue", &as_issue), Some((4, Action::Commented)));
        assert_eq!(read("issue_comment", "created", "issue", &plain), None);
        assert_eq!(read("ping", "", "hook", &plain), None);
    }
}

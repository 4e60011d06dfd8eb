//! Deliveries from GitHub and Gitea. A delivery only prompts a request to the forge, so little of it is read.

use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::remote::{User, header, variable};
use crate::config::forge::ForgeSettings;
use crate::error::{ForgeError, Result};

/// The key that one forge signs its deliveries with.
pub struct Secret(String);

/// A delivery whose signature is right. Nothing else can be parsed.
pub struct Signed<'a> {
    headers: &'a HeaderMap,
    body: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// GitHub keeps it when a delivery is sent again.
    pub delivery: String,
    /// As `org/name`.
    pub repository: String,
    pub pr: u64,
    pub action: Action,
    pub sender: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Opened, reopened, or no longer a draft.
    Opened,
    Pushed,
    /// On Gitea, this is also how a draft becomes ready.
    Edited,
    /// Merged or not.
    Closed,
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
    sender: Option<User>,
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
        let (Some(pr), Some(repository), Some(sender)) = (pr, payload.repository, payload.sender) else {
            return Ok(None);
        };
        let action = match (named("event")?, payload.action.as_deref().unwrap_or_default()) {
            ("pull_request", "opened" | "reopened" | "ready_for_review") => Action::Opened,
            ("pull_request", "synchronize" | "synchronized") => Action::Pushed,
            ("pull_request", "edited") => Action::Edited,
            ("pull_request", "closed") => Action::Closed,
            (_, "created" | "submitted" | "reviewed") => Action::Commented,
            _ => Action::Other,
        };
        let delivery = named("delivery")?.to_owned();
        Ok(Some(Event { delivery, repository: repository.full_name, pr: pr.number, action, sender: sender.login }))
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
            let (repository, sender) = (json!({ "full_name": "o/n" }), json!({ "login": "ann" }));
            let body =
                json!({ "action": action, "repository": repository, "sender": sender, key: subject }).to_string();
            let headers = headers(&[("x-github-event", event), ("x-github-delivery", "d")]);
            Signed { headers: &headers, body: body.as_bytes() }.event().unwrap().map(|event| (event.pr, event.action))
        };
        let (plain, as_issue) = (json!({ "number": 4 }), json!({ "number": 4, "pull_request": {} }));
        assert_eq!(read("pull_request", "synchronize", "pull_request", &plain), Some((4, Action::Pushed)));
        assert_eq!(read("issue_comment", "created", "issue", &as_issue), Some((4, Action::Commented)));
        assert_eq!(read("issue_comment", "created", "issue", &plain), None);
        assert_eq!(read("ping", "", "hook", &plain), None);
    }
}

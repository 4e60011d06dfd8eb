//! Who is asking, and what their account and their token let them do.

use std::process::Command;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::state::State;
use super::{APP_ID, APP_LOGIN, token_of};
use crate::USERS;

/// "Repository roles for an organization".
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Role {
    Read,
    Triage,
    Write,
    Admin,
}

/// A permission is written as GitHub's header has it, such as `contents=write`. Writing includes reading.
#[derive(Clone)]
pub enum Token {
    /// With these scopes.
    Classic(Vec<&'static str>),
    FineGrained(Vec<&'static str>),
    /// An installation's, or a workflow's own.
    App(Vec<&'static str>),
}

/// Any one of the permissions, and at least the role.
#[derive(Clone, Copy)]
pub struct Need(pub &'static [&'static str], pub Role);

pub const PUSH: Need = Need(&["contents=write"], Role::Write);
pub const READ_CONTENTS: Need = Need(&["contents=read"], Role::Read);
pub const READ_PRS: Need = Need(&["pull_requests=read"], Role::Read);
pub const READ_CHECKS: Need = Need(&["checks=read"], Role::Read);
pub const READ_STATUSES: Need = Need(&["statuses=read"], Role::Read);
pub const READ_ACTIONS: Need = Need(&["actions=read"], Role::Read);
pub const READ_METADATA: Need = Need(&["metadata=read"], Role::Read);
pub const READ_SETTINGS: Need = Need(&["administration=read"], Role::Admin);

pub enum Denial {
    /// The token can't see that the repository exists.
    Hidden,
    /// The token lacks the permission. These are GitHub's words.
    Token(&'static str),
    Role,
}

impl Need {
    /// Inferred: the table is from memory of "Permissions required for GitHub Apps", and was not checked against it.
    /// What the issues API does to a PR takes the permission for PRs.
    pub fn of(operation: &str, reads: bool, on_pr: Option<bool>) -> Self {
        let of_item: &[_] = match (on_pr, reads) {
            (Some(true), false) => &["pull_requests=write"],
            (Some(false), false) => &["issues=write"],
            (None, false) => &["issues=write", "pull_requests=write"],
            (Some(false), true) => &["issues=read"],
            (_, true) => &["issues=read", "pull_requests=read"],
        };
        match operation.split_once('/').unwrap() {
            ("pulls", "merge" | "merge-async" | "get-merge-async-result") | ("git", "delete-ref") => PUSH,
            ("pulls", "dismiss-review") => Self(&["pull_requests=write"], Role::Write),
            ("pulls" | "reactions", _) if reads => READ_PRS,
            ("pulls" | "reactions", _) => Self(&["pull_requests=write"], Role::Read),
            ("issues", "create") => Self(&["issues=write"], Role::Read),
            ("issues", "list-for-repo") => Self(&["issues=read"], Role::Read),
            ("issues", "create-label") => Self(of_item, Role::Write),
            ("issues", "add-labels" | "remove-label") => Self(of_item, Role::Triage),
            ("issues", _) => Self(of_item, Role::Read),
            ("checks", _) => READ_CHECKS,
            ("actions", _) => READ_ACTIONS,
            ("repos", "create-commit-status") => Self(&["statuses=write"], Role::Write),
            ("repos", "get-combined-status-for-ref") => READ_STATUSES,
            ("repos", "get-branch" | "list-branches") => READ_CONTENTS,
            ("repos", "create-repo-ruleset" | "delete-repo-ruleset") => Self(&["administration=write"], Role::Admin),
            ("repos", "get-branch-protection") => READ_SETTINGS,
            _ => READ_METADATA,
        }
    }
}

impl State {
    pub fn role(&self, user: &str) -> Role {
        self.conditions.roles.get(user).copied().unwrap_or(match user {
            "bot" => Role::Admin,
            "visitor" => Role::Read,
            _ => Role::Write,
        })
    }

    pub fn token(&self, user: &str) -> Token {
        self.conditions.tokens.get(user).cloned().unwrap_or_else(|| match user {
            APP_LOGIN => Token::App(vec![
                "actions=read",
                "checks=read",
                "contents=write",
                "issues=write",
                "pull_requests=write",
                "statuses=write",
            ]),
            _ => Token::Classic(vec!["repo", "workflow"]),
        })
    }

    /// "Troubleshooting the REST API" has the words, and says that a private repository is hidden behind a 404.
    pub fn allow(&self, user: &str, Need(permissions, role): Need) -> Result<(), Denial> {
        let public = self.conditions.public;
        let open_to_all = public && role == Role::Read && permissions[0].ends_with("=read");
        let holds = |held: &[&str]| {
            let has = |one: &&str| held.contains(one) || held.contains(&one.replace("=read", "=write").as_str());
            permissions == READ_METADATA.0 || permissions.iter().any(has)
        };
        match self.token(user) {
            _ if open_to_all => {}
            // "Scopes for OAuth apps".
            Token::Classic(scopes) if scopes.contains(&"repo") || public && scopes.contains(&"public_repo") => {}
            Token::Classic(_) => return Err(Denial::Hidden),
            // "Managing your personal access tokens": such a token can't call the Checks API.
            Token::FineGrained(held) if holds(&held) && permissions != READ_CHECKS.0 => {}
            Token::FineGrained(_) => return Err(Denial::Token("Resource not accessible by personal access token")),
            Token::App(held) if holds(&held) => return Ok(()),
            Token::App(_) => return Err(Denial::Token("Resource not accessible by integration")),
        }
        if self.role(user) >= role { Ok(()) } else { Err(Denial::Role) }
    }

    /// These tell of the account, whatever its token may do. An App has no account, and gets all false (inferred).
    pub fn show_permissions(&self, user: &str) -> Value {
        let is = |role| !matches!(self.token(user), Token::App(_)) && self.role(user) >= role;
        json!({
            "admin": is(Role::Admin), "maintain": is(Role::Admin), "push": is(Role::Write),
            "triage": is(Role::Triage), "pull": is(Role::Read),
        })
    }

    /// Checks a JSON Web Token against the App's key.
    pub fn app(&self, headers: &HeaderMap) -> Option<&'static str> {
        let (signed, signature) =
            headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")?.rsplit_once('.')?;
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("signed"), signed).unwrap();
        std::fs::write(folder.path().join("signature"), BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?).unwrap();
        let mut openssl = Command::new(crate::tool("openssl"));
        openssl.current_dir(&folder).args(["dgst", "-sha256", "-prverify"]).arg(self.conditions.app_key.as_ref()?);
        let verified = openssl.args(["-signature", "signature", "signed"]).output().unwrap().status.success();
        let life = claims["exp"].as_i64()? - self.now().as_second();
        (verified && claims["iss"] == APP_ID && (1..=600).contains(&life)).then_some(APP_LOGIN)
    }
}

pub fn signed_in(headers: &HeaderMap) -> Option<&'static str> {
    let token = match headers.get("authorization")?.to_str().ok()?.split_once(' ')? {
        ("Basic", login) => String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok()?.split_once(':')?.1.to_owned(),
        (_, token) => token.to_owned(),
    };
    USERS.into_iter().chain([APP_LOGIN]).find(|login| token_of(login) == token)
}

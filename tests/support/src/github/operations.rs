//! Sends each REST operation to its area. Each gives only the facts, and the description fills in the rest.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::description::Operation;
use super::state::{MAIN, State, user};
use super::{APP_LOGIN, Method, Role, Token, token_of};

const MOST_CHARACTERS: usize = 65_536;

pub struct Call<'a> {
    pub operation: &'a Operation,
    pub query: &'a BTreeMap<String, String>,
    pub body: &'a Value,
    pub user: &'static str,
}

/// A status, and the facts of the reply.
pub type Outcome = (u16, Value);

impl Call<'_> {
    pub fn value(&self, name: &str) -> &str {
        &self.operation.values[name]
    }

    pub fn id(&self, name: &str) -> u64 {
        self.value(name).parse().unwrap()
    }

    /// Of the issue or the PR in the path.
    pub fn number(&self) -> Option<usize> {
        let values = &self.operation.values;
        values.get("pull_number").or(values.get("issue_number")).map(|number| number.parse().unwrap_or(0))
    }

    /// Whether a parameter that filters a list lets this value through.
    pub fn wants(&self, parameter: &str, value: impl ToString) -> bool {
        self.query.get(parameter).is_none_or(|wanted| *wanted == value.to_string())
    }
}

pub fn refuse(status: u16, message: &str) -> Outcome {
    (status, json!({ "message": message }))
}

pub fn not_found() -> Outcome {
    refuse(404, "Not Found")
}

pub fn invalid(message: &str) -> Outcome {
    (422, json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": message }] }))
}

pub fn counted(key: &str, list: Vec<Value>) -> Outcome {
    (200, json!({ "total_count": list.len(), key: list }))
}

impl State {
    /// `None` for an operation that the fake does not have.
    pub fn perform(&mut self, call: &Call<'_>) -> Option<Outcome> {
        if call.body["body"].as_str().is_some_and(|text| text.chars().count() > MOST_CHARACTERS) {
            return Some(refuse(422, "Body is too long (maximum is 65536 characters)"));
        }
        let Some(number) = call.number() else {
            let areas = [
                Self::on_repository,
                Self::on_items,
                Self::on_post,
                Self::on_branches,
                Self::on_rules,
                Self::on_checks,
                Self::on_workflows,
            ];
            return areas.iter().find_map(|area| area(self, call));
        };
        let on_issue = call.operation.id.starts_with("issues/");
        if !(1..=self.items.len()).contains(&number) || !on_issue && self.item(number).pr.is_none() {
            return Some(not_found());
        }
        [Self::on_item, Self::on_posts, Self::on_merge].iter().find_map(|area| area(self, call, number))
    }

    fn on_repository(&mut self, call: &Call<'_>) -> Option<Outcome> {
        Some(match call.operation.id {
            "users/get-authenticated" if matches!(self.token(call.user), Token::App(_)) => {
                refuse(403, "Resource not accessible by integration")
            }
            "users/get-authenticated" => (200, user(call.user)),
            "apps/get-repo-installation" => {
                let slug = APP_LOGIN.replace("[bot]", "");
                (200, json!({ "id": 7, "app_slug": slug, "permissions": self.app_permissions() }))
            }
            "apps/create-installation-access-token" => {
                let expiry = (self.now() + jiff::SignedDuration::from_hours(1)).to_string();
                (
                    201,
                    json!({ "token": token_of(APP_LOGIN), "expires_at": expiry, "permissions": self.app_permissions() }),
                )
            }
            "repos/get" => (200, self.show_repository(call.user)),
            "repos/get-collaborator-permission-level" => {
                // OpenAPI: triage counts as read.
                let permission = match self.role(call.value("username")) {
                    Role::Admin => "admin",
                    Role::Write => "write",
                    Role::Triage | Role::Read => "read",
                };
                (200, json!({ "permission": permission }))
            }
            _ => return None,
        })
    }

    fn app_permissions(&self) -> Value {
        let Token::App(held) = self.token(APP_LOGIN) else { return json!({}) };
        held.iter().filter_map(|one| one.split_once('=')).chain([("metadata", "read")]).collect()
    }

    fn show_repository(&self, viewer: &str) -> Value {
        let (owner, name) = self.owner_and_repo();
        let mut shown = json!({
            "id": 1, "node_id": "R_1", "name": name, "full_name": self.name(), "owner": user(owner), "default_branch": MAIN,
            "private": !self.conditions.public, "html_url": format!("{}/{}", self.url, self.name()),
            "permissions": self.show_permissions(viewer), "topics": self.conditions.topics,
        });
        // OpenAPI, repos/get: the merge settings are shown only to one who may write the contents.
        if self.allow(viewer, super::access::PUSH).is_ok() {
            shown["allow_merge_commit"] = json!(self.allows(Method::Merge));
            shown["allow_squash_merge"] = json!(self.allows(Method::Squash));
            shown["allow_rebase_merge"] = json!(self.allows(Method::Rebase));
        }
        shown
    }

    pub fn allows(&self, method: Method) -> bool {
        !self.conditions.forbidden_methods.contains(&method)
    }
}

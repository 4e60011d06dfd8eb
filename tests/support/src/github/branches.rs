//! Listing and deleting branches, and making rulesets for them, as OpenAPI describes those calls.

use serde_json::{Value, json};

use super::operations::{Call, Outcome, not_found, refuse};
use super::state::{MAIN, State};
use super::{Method, Rules};

/// The id of the admin role, in the docs of GitHub's Terraform provider.
const ADMIN_ROLE: u64 = 5;

/// The fake takes one for each branch other than `main`, and no pattern.
pub struct Ruleset {
    pub branch: String,
    pub rules: Rules,
    name: Value,
}

impl State {
    pub fn on_branches(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let show = |id: &u64, made: &Ruleset| json!({ "id": id, "name": made.name, "enforcement": "active" });
        Some(match call.operation.id {
            "repos/list-branches" => {
                (200, self.tips.iter().map(|(name, tip)| json!({ "name": name, "commit": { "sha": tip } })).collect())
            }
            "git/delete-ref" => {
                let branch = call.value("ref").strip_prefix("heads/").filter(|branch| *branch != MAIN)?;
                if !self.tips.contains_key(branch) {
                    return Some(refuse(422, "Reference does not exist"));
                }
                self.bare.git(&["update-ref", "-d", &format!("refs/heads/{branch}")]);
                self.settle(None);
                (204, Value::Null)
            }
            "repos/get-repo-rulesets" => (200, self.made_rulesets.iter().map(|(id, made)| show(id, made)).collect()),
            "repos/create-repo-ruleset" => {
                let (id, made) = (self.new_id(), ruleset(call.body)?);
                let shown = show(&id, &made);
                self.made_rulesets.insert(id, made);
                (201, shown)
            }
            "repos/delete-repo-ruleset" => {
                self.made_rulesets.remove(&call.id("ruleset_id")).map_or_else(not_found, |_| (204, Value::Null))
            }
            _ => return None,
        })
    }
}

/// `None` for one that the fake can't enforce.
fn ruleset(body: &Value) -> Option<Ruleset> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let method = |name: &Value| {
        Method::ALL.into_iter().find(|one| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(one.name())))
    };
    let admins_bypass = list(&body["bypass_actors"]).iter().any(|actor| actor["actor_id"] == ADMIN_ROLE);
    let mut rules = Rules { admins_bypass, ..Rules::default() };
    for rule in list(&body["rules"]) {
        let parameters = &rule["parameters"];
        match rule["type"].as_str()? {
            "required_status_checks" => {
                for check in list(&parameters["required_status_checks"]) {
                    rules.checks.push(check["context"].as_str()?.to_owned().leak());
                }
                rules.strict = parameters["strict_required_status_checks_policy"] == true;
            }
            "pull_request" => {
                rules.approvals = parameters["required_approving_review_count"].as_u64()? as usize;
                rules.dismiss_on_push = parameters["dismiss_stale_reviews_on_push"] == true;
                rules.last_push_approval = parameters["require_last_push_approval"] == true;
                rules.resolved_threads = parameters["required_review_thread_resolution"] == true;
                rules.methods = list(&parameters["allowed_merge_methods"]).iter().filter_map(method).collect();
            }
            "merge_queue" => rules.queue = method(&parameters["merge_method"]),
            _ => return None,
        }
    }
    let branch = body["conditions"]["ref_name"]["include"][0].as_str()?.strip_prefix("refs/heads/")?;
    let is_enforced = branch != MAIN && body["enforcement"] == "active";
    is_enforced.then(|| Ruleset { branch: branch.to_owned(), rules, name: body["name"].clone() })
}

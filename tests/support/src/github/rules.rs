//! The rules of a branch, as a ruleset or as classic protection, and who is shown them.

use serde_json::{Value, json};

use super::operations::{Call, Outcome, refuse};
use super::state::{MAIN, State};

pub const QUEUE_TIMEOUT_MINUTES: i64 = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Merge, Self::Squash, Self::Rebase];

    pub fn name(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Squash => "squash",
            Self::Rebase => "rebase",
        }
    }
}

/// "Available rules for rulesets", and "About protected branches".
#[derive(Clone, Default)]
pub struct Rules {
    /// The names of the required checks.
    pub checks: Vec<&'static str>,
    /// The App that must report them.
    pub checks_app: Option<u64>,
    /// The names of the workflows that must pass. Only a ruleset has this.
    pub workflows: Vec<&'static str>,
    /// The head must hold the base's tip. It has no effect unless a check is required.
    pub strict: bool,
    pub approvals: usize,
    pub dismiss_on_push: bool,
    pub last_push_approval: bool,
    pub resolved_threads: bool,
    /// If there are any, no other is allowed. Only a ruleset has this.
    pub methods: Vec<Method>,
    pub linear_history: bool,
    /// A merge queue, which lands PRs in this way. REST does not show the one of classic protection.
    pub queue: Option<Method>,
    /// Of classic protection: it binds admins too.
    pub enforce_admins: bool,
    /// Of a ruleset: admins are on its bypass list.
    pub admins_bypass: bool,
}

impl Rules {
    pub(super) fn needs_review(&self) -> bool {
        self.approvals > 0 || self.dismiss_on_push || self.last_push_approval
    }

    /// The type and the parameters of each rule.
    fn as_ruleset(&self) -> Vec<(&'static str, Option<Value>)> {
        let mut rules = Vec::new();
        if self.linear_history {
            rules.push(("required_linear_history", None));
        }
        if self.needs_review() || self.resolved_threads || !self.methods.is_empty() {
            let methods = if self.methods.is_empty() { &Method::ALL } else { &self.methods[..] };
            let parameters = json!({
                "required_approving_review_count": self.approvals, "dismiss_stale_reviews_on_push": self.dismiss_on_push,
                "require_last_push_approval": self.last_push_approval, "require_code_owner_review": false,
                "required_review_thread_resolution": self.resolved_threads,
                "allowed_merge_methods": Vec::from_iter(methods.iter().map(|method| method.name())),
            });
            rules.push(("pull_request", Some(parameters)));
        }
        if !self.checks.is_empty() {
            let check = |name| match self.checks_app {
                Some(app) => json!({ "context": name, "integration_id": app }),
                None => json!({ "context": name }),
            };
            let checks = Vec::from_iter(self.checks.iter().map(check));
            let parameters =
                json!({ "required_status_checks": checks, "strict_required_status_checks_policy": self.strict });
            rules.push(("required_status_checks", Some(parameters)));
        }
        if !self.workflows.is_empty() {
            let file = |name| json!({ "path": format!(".github/workflows/{name}.yml"), "repository_id": 1 });
            rules.push(("workflows", Some(json!({ "workflows": Vec::from_iter(self.workflows.iter().map(file)) }))));
        }
        if let Some(method) = self.queue {
            let parameters = json!({
                "merge_method": method.name().to_uppercase(), "check_response_timeout_minutes": QUEUE_TIMEOUT_MINUTES,
                "grouping_strategy": "ALLGREEN", "max_entries_to_build": 1, "max_entries_to_merge": 1,
                "min_entries_to_merge": 1, "min_entries_to_merge_wait_minutes": 0,
            });
            rules.push(("merge_queue", Some(parameters)));
        }
        rules
    }

    fn show_checks(&self) -> Value {
        let checks = self.checks.iter().map(|name| json!({ "context": name, "app_id": self.checks_app }));
        json!({ "contexts": self.checks, "checks": Vec::from_iter(checks) })
    }

    /// What any reader sees of classic protection: the checks, but not whether they are strict, and no review rule.
    /// From OpenAPI's example for repos/get-branch.
    fn as_summary(&self, enabled: bool) -> Value {
        let mut checks = self.show_checks();
        let level = if self.enforce_admins { "everyone" } else { "non_admins" };
        checks["enforcement_level"] = json!(if self.checks.is_empty() { "off" } else { level });
        json!({ "enabled": enabled, "required_status_checks": checks })
    }

    fn as_protection(&self) -> Value {
        let mut shown = json!({
            "enforce_admins": { "enabled": self.enforce_admins },
            "required_linear_history": { "enabled": self.linear_history },
            "required_conversation_resolution": { "enabled": self.resolved_threads },
        });
        if !self.checks.is_empty() {
            shown["required_status_checks"] = self.show_checks();
            shown["required_status_checks"]["strict"] = json!(self.strict);
        }
        if self.needs_review() {
            shown["required_pull_request_reviews"] = json!({
                "required_approving_review_count": self.approvals, "dismiss_stale_reviews": self.dismiss_on_push,
                "require_last_push_approval": self.last_push_approval,
            });
        }
        shown
    }
}

impl State {
    pub fn rulesets(&self, branch: &str) -> &[Rules] {
        let made = self.made_rulesets.values().find(|made| made.branch == branch);
        if branch == MAIN {
            &self.conditions.rulesets
        } else {
            made.map_or(&[], |made| std::slice::from_ref(&made.rules))
        }
    }

    pub fn protection(&self, branch: &str) -> Option<&Rules> {
        self.conditions.protection.as_ref().filter(|_| branch == MAIN)
    }

    /// "About rulesets": they and classic protection all apply at once.
    pub fn rules(&self, branch: &str) -> impl Iterator<Item = &Rules> {
        self.rulesets(branch).iter().chain(self.protection(branch))
    }

    pub fn queue_method(&self, branch: &str) -> Option<Method> {
        self.rules(branch).find_map(|rules| rules.queue)
    }

    pub fn on_rules(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let branch = call.operation.values.get("branch")?;
        let (protection, tip) = (self.protection(branch), self.tips.get(branch));
        Some(match call.operation.id {
            "repos/get-branch-rules" | "repos/get-branch-protection" if self.conditions.free_plan => {
                refuse(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
            }
            // OpenAPI: the branch need not exist. Classic protection is not among these.
            "repos/get-branch-rules" => {
                let mut shown = Vec::new();
                for (id, ruleset) in (1..).zip(self.rulesets(branch)) {
                    shown.extend(ruleset.as_ruleset().into_iter().map(|(kind, parameters)| {
                        let mut rule = json!({
                            "type": kind, "ruleset_id": id, "ruleset_source_type": "Repository", "ruleset_source": self.name(),
                        });
                        if let Some(parameters) = parameters {
                            rule["parameters"] = parameters;
                        }
                        rule
                    }));
                }
                (200, shown.into())
            }
            "repos/get-branch" | "repos/get-branch-protection" if tip.is_none() => refuse(404, "Branch not found"),
            "repos/get-branch" => {
                let summary = protection.unwrap_or(&Rules::default()).as_summary(protection.is_some());
                let protected = self.rules(branch).next().is_some();
                (
                    200,
                    json!({ "name": branch, "commit": { "sha": tip }, "protected": protected, "protection": summary }),
                )
            }
            "repos/get-branch-protection" => {
                protection.map_or_else(|| refuse(404, "Branch not protected"), |rules| (200, rules.as_protection()))
            }
            _ => return None,
        })
    }
}

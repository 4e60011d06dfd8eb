//! The fields of branches, commits and their checks. They take the permissions that REST takes for the same (inferred).

use serde_json::Value;

use super::Request;
use super::values::{Failure, Found, NULL, Node, commit, connection, leaf, plain, time};
use crate::github::access::{READ_ACTIONS, READ_CHECKS, READ_SETTINGS, READ_STATUSES};
use crate::github::checks::{Check, Verdict, app_slug};
use crate::github::workflows::{status_and_conclusion, workflow_id};
use crate::github::{Role, Rules, Run};

impl Request<'_> {
    pub fn of_branch(&self, branch: &str, name: &str) -> Result<Found, Failure> {
        let protection = self.state.protection(branch);
        Ok(match name {
            "name" => leaf(branch),
            "target" => commit(self.state.tips.get(branch)),
            // The schema: anyone sees the protection that is enforced on them. That rulesets are not in it is inferred.
            "refUpdateRule" => protection.map_or(NULL, |rules| {
                let (role, none) = (self.state.role(self.user), Rules::default());
                let rules = if role == Role::Admin && !rules.enforce_admins { &none } else { rules };
                let can_push = role >= Role::Write;
                plain(common_rules(branch, rules).into_iter().chain([("viewerCanPush", leaf(can_push))]))
            }),
            "branchProtectionRule" => match (protection, self.need(READ_SETTINGS)) {
                (None, _) => NULL,
                (Some(_), Err(failure)) => return Err(failure),
                (Some(rules), Ok(())) => plain(common_rules(branch, rules).into_iter().chain([
                    ("requiresStatusChecks", leaf(!rules.checks.is_empty())),
                    ("requiresStrictStatusChecks", leaf(rules.strict)),
                    ("dismissesStaleReviews", leaf(rules.dismiss_on_push)),
                    ("requireLastPushApproval", leaf(rules.last_push_approval)),
                    ("isAdminEnforced", leaf(rules.enforce_admins)),
                ])),
            },
            _ => return Err(Failure::Lacking),
        })
    }

    pub fn of_commit(&self, oid: &str, name: &str) -> Result<Found, Failure> {
        Ok(match name {
            "oid" => leaf(oid),
            "message" => leaf(self.state.bare.git(&["log", "-1", "--format=%B", oid])),
            "statusCheckRollup" if self.state.verdicts(oid).is_empty() => NULL,
            "statusCheckRollup" => Found::Object(Node::Rollup(oid.to_owned())),
            _ => return Err(Failure::Lacking),
        })
    }

    pub fn of_rollup(&self, oid: &str, name: &str) -> Result<Found, Failure> {
        Ok(match name {
            // Live, woojubb/robota#2237: a superseded run spoils it.
            "state" => {
                let superseded_too =
                    self.state.checks(oid, false).into_iter().map(|check| Verdict::of(check.facts.state));
                leaf(match self.state.verdicts(oid).iter().map(|(.., verdict)| *verdict).chain(superseded_too).max() {
                    Some(Verdict::Failed) => "FAILURE",
                    Some(Verdict::Passed) => "SUCCESS",
                    _ => "PENDING",
                })
            }
            // Superseded runs are among them, which is why cli/cli has `eliminateDuplicates`.
            "contexts" => {
                let checks =
                    self.state.checks(oid, false).into_iter().map(|check| Node::CheckRun(oid.to_owned(), check.id));
                let statuses = self.state.statuses(oid).iter().filter_map(|status| status["id"].as_u64());
                connection(checks.chain(statuses.map(|id| Node::Status(oid.to_owned(), id))))
            }
            _ => return Err(Failure::Lacking),
        })
    }

    pub fn of_check_run(&self, oid: &str, id: u64, name: &str, arguments: &Value) -> Result<Found, Failure> {
        self.need(READ_CHECKS)?;
        let Check { suite, started, run, facts, .. } =
            self.state.checks(oid, true).into_iter().find(|check| check.id == id).unwrap();
        let (status, conclusion) = status_and_conclusion(facts.state);
        Ok(match name {
            "databaseId" => leaf(id),
            "name" => leaf(facts.name),
            "status" => leaf(status.to_uppercase()),
            "conclusion" => leaf(conclusion.map(str::to_uppercase)),
            "startedAt" => time(started),
            "completedAt" => time(conclusion.map(|_| started)),
            "summary" => leaf(facts.summary),
            "title" | "text" | "detailsUrl" => NULL,
            "isRequired" => self.is_required(facts.name, Some(facts.app_id), arguments)?,
            "checkSuite" => plain([
                ("databaseId", leaf(suite)),
                ("app", plain([("databaseId", leaf(facts.app_id)), ("slug", leaf(app_slug(facts.app_id)))])),
                ("workflowRun", run.filter(|_| self.need(READ_ACTIONS).is_ok()).map_or(NULL, workflow_run)),
            ]),
            _ => return Err(Failure::Lacking),
        })
    }

    pub fn of_status(&self, oid: &str, id: u64, name: &str, arguments: &Value) -> Result<Found, Failure> {
        self.need(READ_STATUSES)?;
        let status = self.state.statuses(oid).iter().find(|status| status["id"] == id).unwrap();
        Ok(match name {
            "context" | "description" => leaf(status[name].clone()),
            "state" => leaf(status["state"].as_str().map(str::to_uppercase)),
            "targetUrl" => leaf(status["target_url"].clone()),
            "createdAt" => leaf(status["created_at"].clone()),
            "isRequired" => self.is_required(status["context"].as_str().unwrap(), None, arguments)?,
            _ => return Err(Failure::Lacking),
        })
    }

    fn is_required(&self, name: &str, app: Option<u64>, arguments: &Value) -> Result<Found, Failure> {
        let named =
            |pr: &usize| arguments["pullRequestNumber"] == *pr || arguments["pullRequestId"] == format!("PR_{pr}");
        let missing = || Failure::Unprocessable("A pull request ID or pull request number is required.".to_owned());
        let mut rules = self.state.rules(&self.state.pr(self.state.prs().find(named).ok_or_else(missing)?).base);
        Ok(leaf(
            rules.any(|rules| rules.checks.contains(&name) && (rules.checks_app.is_none() || rules.checks_app == app)),
        ))
    }
}

fn common_rules(branch: &str, rules: &Rules) -> [(&'static str, Found); 7] {
    [
        ("pattern", leaf(branch)),
        ("requiredApprovingReviewCount", leaf(rules.needs_review().then_some(rules.approvals))),
        ("requiredStatusCheckContexts", Found::List(rules.checks.iter().map(|name| leaf(*name)).collect())),
        ("requiresConversationResolution", leaf(rules.resolved_threads)),
        ("requiresLinearHistory", leaf(rules.linear_history)),
        ("requiresCodeOwnerReviews", leaf(false)),
        ("requiresSignatures", leaf(false)),
    ]
}

fn workflow_run(run: &Run) -> Found {
    let workflow = plain([("databaseId", leaf(workflow_id(run.workflow))), ("name", leaf(run.workflow))]);
    plain([("databaseId", leaf(run.id())), ("event", leaf(run.event)), ("workflow", workflow)])
}

//! A branch's rulesets and its classic protection, which both apply, and how a PR stands under them.

use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::Github;
use super::queue::{PLACE_FIELDS, Place};
use crate::error::Result;
use crate::forge::remote::api::{Api, if_readable};
use crate::forge::remote::dialect::{MergeState, Standing};
use crate::forge::remote::rules::{BranchRules, RequiredCheck, strategies};
use crate::forge::remote::wire::Pr;
use crate::text;
use crate::workflow::{Commit, QueuePlace, Strategy, Want};

/// The fields that a token may be refused. Only an admin sees the first. The second has only what binds the viewer, which
/// for an admin may be nothing.
const OPTIONAL: [&str; 3] = ["branchProtectionRule", "refUpdateRule", "configuration"];

const THREADS: &str = "query($owner: String!, $name: String!, $pr: Int!, $after: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $pr) { reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor } nodes { isResolved } } } } }";

/// All that REST hides from anyone but an admin, or does not have.
fn query(with_pr: bool, with_queue: bool) -> String {
    let (queue, place) = if with_queue {
        ("mergeQueue(branch: $base) { configuration { mergeMethod } }", PLACE_FIELDS)
    } else {
        ("", "")
    };
    let pr = format!(
        "pullRequest(number: $pr) {{
            reviewDecision reviewThreads(first: 100) {{ pageInfo {{ hasNextPage }} nodes {{ isResolved }} }} {place} }}"
    );
    let (pr_variable, pr) = if with_pr { (", $pr: Int!", pr.as_str()) } else { ("", "") };
    let base_variable = if with_queue { ", $base: String!" } else { "" };
    let shared = "requiredApprovingReviewCount requiresConversationResolution requiresLinearHistory";
    format!(
        "query($owner: String!, $name: String!, $ref: String!{base_variable}{pr_variable}) {{
            repository(owner: $owner, name: $name) {{
                squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed {queue} {pr}
                ref(qualifiedName: $ref) {{
                    refUpdateRule {{ {shared} }}
                    branchProtectionRule {{ {shared} dismissesStaleReviews requiresStatusChecks requiresStrictStatusChecks }}
        }} }} }}"
    )
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository<P> {
    squash_merge_allowed: bool,
    merge_commit_allowed: bool,
    rebase_merge_allowed: bool,
    merge_queue: Option<Value>,
    #[serde(rename = "ref")]
    base: Option<Protections>,
    pull_request: P,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Protections {
    ref_update_rule: Option<Protection>,
    branch_protection_rule: Option<Protection>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Protection {
    required_approving_review_count: Option<u32>,
    requires_conversation_resolution: bool,
    requires_linear_history: bool,
    dismisses_stale_reviews: bool,
    requires_status_checks: bool,
    requires_strict_status_checks: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    review_decision: Option<String>,
    review_threads: Threads,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Threads {
    page_info: Value,
    nodes: Vec<Option<Thread>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
}

#[derive(Deserialize)]
struct Branch {
    commit: Tip,
    protection: Option<BranchProtection>,
}

#[derive(Deserialize)]
struct Tip {
    sha: String,
}

#[derive(Deserialize)]
struct BranchProtection {
    required_status_checks: Option<StatusChecks>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusChecks {
    enforcement_level: Option<String>,
    contexts: Vec<String>,
    checks: Vec<Context>,
}

#[derive(Deserialize)]
struct Context {
    context: String,
    /// -1 stands for any App.
    #[serde(alias = "integration_id")]
    app_id: Option<i64>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    parameters: Option<Parameters>,
}

/// Those of all the kinds of rule.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    required_status_checks: Vec<Context>,
    strict_required_status_checks_policy: bool,
    required_approving_review_count: u32,
    dismiss_stale_reviews_on_push: bool,
    require_last_push_approval: bool,
    required_review_thread_resolution: bool,
    allowed_merge_methods: Option<Vec<Strategy>>,
    /// That of a merge queue.
    merge_method: Option<String>,
    workflows: Vec<Workflow>,
}

#[derive(Deserialize)]
struct Workflow {
    path: String,
}

impl Github {
    pub(super) async fn rules_of(&self, api: &Api, base: &str) -> Result<BranchRules> {
        let repository = self.repository::<Option<IgnoredAny>>(api, base, None).await?;
        Ok(rules_and_tip(api, base, &repository).await?.0)
    }

    pub(super) async fn standing_of(&self, api: &Api, pr: &Pr, head: &Commit, base: &str) -> Result<Standing> {
        let repository = self.repository::<PullRequest>(api, base, Some(pr.number)).await?;
        let (rules, base_tip) = rules_and_tip(api, base, &repository).await?;
        let PullRequest { review_decision, review_threads, place } = repository.pull_request;
        let merge_state = merge_state_of(pr, head, base);
        let mut wants = match review_decision.as_deref().filter(|_| pr.base.branch == base) {
            Some("REVIEW_REQUIRED") => vec![Want::Approval],
            // Where no rule asks for reviews, a request for changes stops nothing.
            Some("CHANGES_REQUESTED") if rules.heeds_change_requests || merge_state == MergeState::Blocked => {
                vec![Want::ChangesRequested]
            }
            None if rules.approvals > 0 => {
                rules.reviews_wanted(&api.list(&format!("pulls/{}/reviews", pr.number)).await?)
            }
            _ => Vec::new(),
        };
        if rules.needs_resolved_threads {
            let open = open_threads(api, pr.number, review_threads).await?;
            wants.extend((open > 0).then_some(Want::Conversations(open)));
        }
        let queue = Some(QueuePlace::from(place)).filter(|place| rules.has_queue || *place == QueuePlace::Inside);
        Ok(Standing { rules, base_tip, wants, merge_state, queue })
    }

    async fn repository<P: DeserializeOwned>(&self, api: &Api, base: &str, pr: Option<u64>) -> Result<Repository<P>> {
        let mut variables = api.pr_variables(pr.unwrap_or_default());
        (variables["base"], variables["ref"]) = (json!(base), json!(format!("refs/heads/{base}")));
        let [newer, older] = [true, false].map(|with_queue| query(pr.is_some(), with_queue));
        let ask = |query| api.query_if_known(query, variables.clone(), "/repository", &OPTIONAL);
        if !self.predates_queues.load(Ordering::Relaxed)
            && let Some(found) = ask(&newer).await?
        {
            return Ok(found);
        }
        self.predates_queues.store(true, Ordering::Relaxed);
        match ask(&older).await? {
            Some(found) => Ok(found),
            // This one reports what the server lacks.
            None => api.query(&older, variables.clone(), "/repository").await,
        }
    }
}

pub fn merge_state_of(pr: &Pr, head: &Commit, base: &str) -> MergeState {
    match pr.mergeable_state.as_deref().filter(|_| pr.shows(head, base)) {
        // With `unstable`, a check that is not required has not passed.
        Some("clean" | "unstable" | "has_hooks") => MergeState::Clear,
        Some("blocked" | "draft") => MergeState::Blocked,
        Some("behind") => MergeState::Behind,
        Some("dirty") => MergeState::Conflict,
        _ => MergeState::Unknown,
    }
}

async fn open_threads(api: &Api, pr: u64, first_page: Threads) -> Result<u32> {
    let threads: Vec<Thread> = if first_page.page_info["hasNextPage"] == true {
        api.query_all(THREADS, api.pr_variables(pr), "/repository/pullRequest/reviewThreads").await?
    } else {
        first_page.nodes.into_iter().flatten().collect()
    };
    Ok(threads.iter().map(|thread| u32::from(!thread.is_resolved)).sum())
}

async fn rules_and_tip<P>(api: &Api, base: &str, repository: &Repository<P>) -> Result<(BranchRules, Option<Commit>)> {
    let name = text::for_url_path(base);
    let branch = if_readable(api.get::<Branch>(&format!("branches/{name}")).await)?;
    // A private repository on the free plan answers 403 here, and an old server 404.
    let rulesets = if_readable(api.list::<Rule>(&format!("rules/branches/{name}")).await)?;
    let Repository { squash_merge_allowed, merge_commit_allowed, rebase_merge_allowed, .. } = *repository;
    let mut rules = BranchRules {
        strategies: strategies(squash_merge_allowed, merge_commit_allowed, rebase_merge_allowed),
        has_queue: repository.merge_queue.is_some(),
        ..BranchRules::default()
    };
    let tip = branch.as_ref().and_then(|branch| branch.commit.sha.parse().ok());
    let checks = branch.and_then(|branch| branch.protection?.required_status_checks);
    if let Some(checks) = checks.filter(|checks| checks.enforcement_level.as_deref() != Some("off")) {
        let StatusChecks { contexts, mut checks, .. } = checks;
        if checks.is_empty() {
            checks.extend(contexts.into_iter().map(|context| Context { context, app_id: None }));
        }
        checks.into_iter().for_each(|check| rules.require(check));
    }
    let protections = repository.base.iter().flat_map(|base| [&base.ref_update_rule, &base.branch_protection_rule]);
    protections.flatten().for_each(|protection| rules.add_protection(protection));
    let queue_strategy = queue_strategy(repository.merge_queue.as_ref(), rulesets.as_deref().unwrap_or_default());
    rulesets.into_iter().flatten().for_each(|rule| rules.add_rule(rule));
    if rules.has_queue {
        rules.strategies = vec![queue_strategy];
    }
    Ok((rules, tip))
}

/// A queue uses its own, whichever is asked for. One that can't be read counts as that which lands the most.
fn queue_strategy(queue: Option<&Value>, rules: &[Rule]) -> Strategy {
    let of_rule = || rules.iter().find_map(|rule| rule.parameters.as_ref()?.merge_method.as_deref());
    match queue.and_then(|queue| queue["configuration"]["mergeMethod"].as_str()).or_else(of_rule) {
        Some("SQUASH") => Strategy::Squash,
        Some("REBASE") => Strategy::Rebase,
        _ => Strategy::Merge,
    }
}

/// Where rules overlap, the strictest applies.
impl BranchRules {
    fn require(&mut self, Context { context, app_id }: Context) {
        let check = RequiredCheck::Named(context, app_id.filter(|id| *id > 0));
        if !self.checks.contains(&check) {
            self.checks.push(check);
        }
    }

    fn add_protection(&mut self, protection: &Protection) {
        self.approvals = self.approvals.max(protection.required_approving_review_count.unwrap_or_default());
        self.heeds_change_requests |= self.approvals > 0;
        self.dismisses_approvals |= protection.dismisses_stale_reviews;
        self.needs_resolved_threads |= protection.requires_conversation_resolution;
        self.needs_base_in_head |=
            protection.requires_status_checks && protection.requires_strict_status_checks && !self.checks.is_empty();
        self.strategies.retain(|strategy| *strategy != Strategy::Merge || !protection.requires_linear_history);
    }

    fn add_rule(&mut self, Rule { kind, parameters }: Rule) {
        let parameters = parameters.unwrap_or_default();
        match kind.as_str() {
            "merge_queue" => self.has_queue = true,
            "required_linear_history" => self.strategies.retain(|strategy| *strategy != Strategy::Merge),
            "required_status_checks" => {
                self.needs_base_in_head |=
                    parameters.strict_required_status_checks_policy && !parameters.required_status_checks.is_empty();
                parameters.required_status_checks.into_iter().for_each(|check| self.require(check));
            }
            "workflows" => {
                self.checks.extend(parameters.workflows.into_iter().map(|one| RequiredCheck::Workflow(one.path)))
            }
            "pull_request" => {
                self.heeds_change_requests = true;
                self.approvals = self.approvals.max(parameters.required_approving_review_count);
                self.dismisses_approvals |=
                    parameters.dismiss_stale_reviews_on_push || parameters.require_last_push_approval;
                self.needs_resolved_threads |= parameters.required_review_thread_resolution;
                if let Some(allowed) = parameters.allowed_merge_methods {
                    self.strategies.retain(|strategy| allowed.contains(strategy));
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queues_strategy_comes_from_either_api_or_is_taken_as_a_merge() {
        let rule = serde_json::from_value(json!({ "type": "merge_queue", "parameters": { "merge_method": "REBASE" } }));
        let (shown, hidden) =
            (json!({ "configuration": { "mergeMethod": "SQUASH" } }), json!({ "configuration": null }));
        assert_eq!(queue_strategy(Some(&shown), &[]), Strategy::Squash);
        assert_eq!(queue_strategy(Some(&hidden), &[rule.unwrap()]), Strategy::Rebase);
        assert_eq!(queue_strategy(Some(&hidden), &[]), Strategy::Merge);
    }
}

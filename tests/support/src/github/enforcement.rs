//! What a branch's rules make of a PR or a push. The words of each refusal are those that users report.

use std::collections::BTreeMap;

use super::checks::Verdict;
use super::posts::{Post, Review};
use super::state::{MAIN, State};
use super::{Method, Role, Rules, Run};

const NEEDS_PR: &str = "Changes must be made through a pull request.";
const NEEDS_QUEUE: &str = "Changes must be made through the merge queue";

impl State {
    /// Each reviewer's last approval or request for changes, unless it was dismissed.
    pub fn opinions(&self, number: usize, writers_only: bool) -> Vec<(&Post, &Review)> {
        let reviews = self.posts_on(number, "").filter_map(|post| Some((post, post.review()?)));
        let counted = reviews.filter(|(post, review)| {
            review.state != "COMMENTED" && (!writers_only || self.role(post.author) >= Role::Write)
        });
        let last = BTreeMap::from_iter(counted.map(|(post, review)| (post.author, (post, review))));
        last.into_values().filter(|(_, review)| review.state != "DISMISSED").collect()
    }

    /// "About protected branches": a push that changes the diff dismisses approvals under the one rule, and a new merge
    /// base does under either. That a new base branch always does is inferred.
    pub fn dismiss_stale_approvals(&mut self, number: usize, new_base: bool) {
        let pr = self.pr(number);
        let is_stale = |review: &Review| {
            let moved = new_base || review.diff.merge_base != pr.diff.merge_base;
            self.rules(&pr.base).any(|rules| {
                rules.dismiss_on_push && (moved || review.diff != pr.diff) || rules.last_push_approval && moved
            })
        };
        let stale = self
            .posts_on(number, "")
            .filter(|post| post.review().is_some_and(|one| one.state == "APPROVED" && is_stale(one)));
        for id in Vec::from_iter(stale.map(|post| post.id)) {
            self.set_review_state(id, "DISMISSED");
        }
    }

    /// "About protected branches": only those who may write count, and their request for changes blocks.
    fn unmet_review(&self, rules: &Rules, number: usize) -> Option<String> {
        let (pr, opinions) = (self.pr(number), self.opinions(number, true));
        let (approvals, objections): (Vec<_>, Vec<_>) = opinions.iter().partition(|(_, one)| one.state == "APPROVED");
        let covers_push = |(post, review): &&(&Post, &Review)| post.author != pr.last_pusher && review.diff == pr.diff;
        if rules.needs_review() && !objections.is_empty() {
            Some(format!("{} review requesting changes by reviewers with write access.", objections.len()))
        } else if approvals.len() < rules.approvals {
            let reviews = if rules.approvals == 1 { "review is" } else { "reviews are" };
            Some(format!("At least {} approving {reviews} required by reviewers with write access.", rules.approvals))
        } else if rules.last_push_approval && !approvals.iter().any(covers_push) {
            Some("New changes require approval from someone other than the last pusher.".to_owned())
        } else {
            None
        }
    }

    /// GraphQL's `reviewDecision`. That it is null where no rule asks for an approval is inferred.
    pub fn review_decision(&self, number: usize) -> Option<&'static str> {
        let rules = || self.rules(&self.pr(number).base);
        if self.opinions(number, true).iter().any(|(_, review)| review.state == "CHANGES_REQUESTED") {
            Some("CHANGES_REQUESTED")
        } else if rules().any(|rules| self.unmet_review(rules, number).is_some()) {
            Some("REVIEW_REQUIRED")
        } else {
            rules().any(|rules| rules.approvals > 0 || rules.last_push_approval).then_some("APPROVED")
        }
    }

    /// "Troubleshooting required status checks": all that share a required name must pass. `None` if none has reported.
    pub fn required_verdict(&self, rules: &Rules, name: &str, commit: &str) -> Option<Verdict> {
        let named = self.verdicts(commit).into_iter().filter(|(other, ..)| *other == name);
        named.filter(|(_, app, _)| rules.checks_app.is_none() || *app == rules.checks_app).map(|one| one.2).max()
    }

    /// "Managing a merge queue": with one, a PR need not be brought up to date.
    fn must_catch_up(&self, rules: &Rules, number: usize) -> bool {
        let pr = self.pr(number);
        let is_behind = pr.diff.merge_base != pr.base_tip;
        is_behind && rules.strict && !rules.checks.is_empty() && self.queue_method(&pr.base).is_none()
    }

    /// What the PR lacks, both for a merge and for a place in the queue.
    pub fn unmet(&self, rules: &Rules, number: usize) -> Vec<String> {
        let mut unmet = Vec::from_iter(self.unmet_review(rules, number));
        if rules.resolved_threads && self.threads(number, "").any(|(_, line)| line.resolved_by.is_none()) {
            unmet.push("A conversation must be resolved before this pull request can be merged.".to_owned());
        }
        for name in &rules.checks {
            let state = match self.required_verdict(rules, name, &self.pr(number).head) {
                Some(Verdict::Failed) => "failing",
                Some(Verdict::Pending) => "in progress",
                Some(Verdict::Passed) if !self.must_catch_up(rules, number) => continue,
                _ => "expected",
            };
            unmet.push(format!("Required status check \"{name}\" is {state}."));
        }
        for name in &rules.workflows {
            let is_its = |run: &&Run| run.workflow == *name && run.commit == self.pr(number).head;
            if self.conditions.runs.iter().rfind(is_its).is_none_or(|run| run.current_state() != "success") {
                // The words are inferred.
                unmet.push(format!("Required workflow '{name}' is not satisfied"));
            }
        }
        unmet
    }

    /// Returns the rules that were bypassed, or the words of the refusal. Classic protection by default does not bind
    /// admins ("About protected branches"), and a ruleset binds all who are not on its list.
    pub fn judge_merge(&self, number: usize, method: Method, user: &str, bypass: bool) -> Result<Vec<String>, String> {
        let (base, bypass) = (&self.pr(number).base, bypass && self.role(user) == Role::Admin);
        let rulesets = self.rulesets(base).iter().map(|rules| (rules, true, rules.admins_bypass));
        let mut bypassed = Vec::new();
        for (rules, is_ruleset, spares_admins) in
            rulesets.chain(self.protection(base).map(|rules| (rules, false, !rules.enforce_admins)))
        {
            let mut unmet = self.unmet(rules, number);
            if rules.queue.is_some() {
                unmet.push(NEEDS_QUEUE.to_owned());
            }
            if rules.linear_history && method == Method::Merge {
                unmet.push("This branch must not contain merge commits.".to_owned());
            }
            if !rules.methods.is_empty() && !rules.methods.contains(&method) {
                unmet.push(not_allowed(method));
            }
            if unmet.is_empty() || bypass && spares_admins {
                bypassed.extend(unmet);
            } else if is_ruleset {
                return Err(format!("Repository rule violations found\n\n{}\n\n", unmet.join("\n\n")));
            } else {
                return Err(unmet.join(" "));
            }
        }
        Ok(bypassed)
    }

    /// The schema's `MergeStateStatus`, in REST's lower case. An admin is told the same. The order is inferred.
    pub fn merge_state(&self, number: usize) -> &'static str {
        let pr = self.pr(number);
        if pr.conflicts {
            "dirty"
        } else if pr.draft {
            "draft"
        } else if self.rules(&pr.base).any(|rules| self.must_catch_up(rules, number)) {
            "behind"
        } else if self.rules(&pr.base).any(|rules| !self.unmet(rules, number).is_empty()) {
            "blocked"
        } else if self.verdicts(&pr.head).iter().any(|(.., verdict)| *verdict != Verdict::Passed) {
            "unstable"
        } else {
            "clean"
        }
    }

    /// The branches that refuse this account's push, each with the reason.
    pub fn locked_branches(&self, user: &str) -> Vec<(String, String)> {
        let refusal = |branch: &str, why: &str| {
            (branch.to_owned(), format!("error: GH006: Protected branch update failed for refs/heads/{branch}.\n{why}"))
        };
        // The docs are silent on this one, and many users report it.
        let queued = "A pull request for this branch has been added to a merge queue. Branches that are queued for \
                      merging cannot be updated. To modify this branch, dequeue the associated pull request.";
        let mut locks = Vec::from_iter(self.queue.iter().map(|entry| refusal(&self.pr(entry.pr).branch, queued)));
        let is_spared = self.role(user) == Role::Admin
            && self.rulesets(MAIN).iter().all(|rules| rules.admins_bypass)
            && self.protection(MAIN).is_none_or(|rules| !rules.enforce_admins);
        if self.guards_main_from(user) && !is_spared {
            locks.push(refusal(MAIN, NEEDS_PR));
        }
        locks
    }

    pub fn note_direct_push(&mut self, user: &str) {
        if self.guards_main_from(user) {
            self.bypasses.push(NEEDS_PR.to_owned());
        }
    }

    /// The maintainer's pushes stand for other people's merged PRs, so no rule stops them.
    fn guards_main_from(&self, user: &str) -> bool {
        let guards = |rules: &Rules| rules.needs_review() || !rules.checks.is_empty() || rules.queue.is_some();
        user != "maintainer" && self.rules(MAIN).any(guards)
    }
}

pub fn not_allowed(method: Method) -> String {
    let merges = match method {
        Method::Merge => "Merge commits",
        Method::Squash => "Squash merges",
        Method::Rebase => "Rebase merges",
    };
    format!("{merges} are not allowed on this repository.")
}

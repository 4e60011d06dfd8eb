//! What is reported on a commit: check runs, from Actions or other Apps, and statuses.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::operations::{Call, Outcome, counted, refuse};
use super::state::State;
use super::workflows::status_and_conclusion;
use super::{ACTIONS_APP_ID, Run};

/// A check run of an App other than Actions. Each App has one suite on a commit.
#[derive(Clone)]
pub struct CheckRun {
    pub commit: String,
    pub app_id: u64,
    pub name: &'static str,
    /// A status, or the conclusion of one that has completed.
    pub state: &'static str,
    pub summary: Option<&'static str>,
}

impl CheckRun {
    pub fn new(commit: impl ToString, app_id: u64, name: &'static str, state: &'static str) -> Self {
        Self { commit: commit.to_string(), app_id, name, state, summary: None }
    }
}

/// A check run of either kind.
pub struct Check<'a> {
    pub id: u64,
    pub suite: u64,
    pub started: Timestamp,
    pub run: Option<&'a Run>,
    pub facts: CheckRun,
}

/// The worst comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passed,
    Pending,
    Failed,
}

impl Verdict {
    /// "About protected branches": a required check must be successful, skipped or neutral.
    pub fn of(state: &str) -> Self {
        match status_and_conclusion(state).1 {
            Some("success" | "skipped" | "neutral") => Self::Passed,
            Some(_) => Self::Failed,
            None => Self::Pending,
        }
    }
}

pub fn app_slug(id: u64) -> String {
    if id == ACTIONS_APP_ID { "github-actions".to_owned() } else { format!("app-{id}") }
}

impl State {
    /// Oldest first. `latest` hides only what was run again in the same suite, so that a superseded run's checks stay
    /// (live: wechuli/allcheckspassed#102, nodejs/node-core-utils#1192).
    pub fn checks(&self, commit: &str, all: bool) -> Vec<Check<'_>> {
        let mut checks = Vec::new();
        for run in self.conditions.runs.iter().filter(|run| run.commit == commit) {
            checks.extend(run.placed(true).map(|one| {
                let facts = CheckRun::new(commit, ACTIONS_APP_ID, one.job.name, one.job.state);
                Check { id: one.id, suite: run.suite(), started: one.started, run: Some(run), facts }
            }));
        }
        for (id, facts) in (900_000_000..).zip(&self.conditions.check_runs).filter(|(_, one)| one.commit == commit) {
            let started = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(id as i64);
            checks.push(Check { id, suite: 900_000 + facts.app_id, started, run: None, facts: facts.clone() });
        }
        if !all {
            let latest = BTreeMap::from_iter(checks.into_iter().map(|check| ((check.suite, check.facts.name), check)));
            checks = latest.into_values().collect();
        }
        checks.sort_by_key(|check| check.id);
        checks
    }

    pub fn statuses(&self, commit: &str) -> &[Value] {
        self.statuses.get(commit).map_or(&[], Vec::as_slice)
    }

    /// The name, the App and the verdict of all that counts. Of check runs that is the newest for each name, workflow
    /// and event, as in cli/cli's pkg/cmd/pr/checks/aggregate.go. The merge box agrees (live: mmnto-ai/totem#2884).
    pub fn verdicts(&self, commit: &str) -> Vec<(&str, Option<u64>, Verdict)> {
        let newest = BTreeMap::from_iter(self.checks(commit, false).into_iter().map(|Check { run, facts, .. }| {
            ((facts.name, facts.app_id, run.map(|run| (run.workflow, run.event))), Verdict::of(facts.state))
        }));
        let statuses = self
            .statuses(commit)
            .iter()
            .map(|status| (status["context"].as_str().unwrap(), None, Verdict::of(status["state"].as_str().unwrap())));
        newest.into_iter().map(|((name, app, _), verdict)| (name, Some(app), verdict)).chain(statuses).collect()
    }

    pub fn on_checks(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let name = call.operation.values.get("ref").or(call.operation.values.get("sha"))?;
        let Some(commit) = self.bare.find_commit(name) else {
            let status = if call.operation.id == "repos/get-combined-status-for-ref" { 404 } else { 422 };
            return Some(refuse(status, &format!("No commit found for SHA: {name}")));
        };
        Some(match call.operation.id {
            "repos/create-commit-status" => {
                let mut status = call.body.clone();
                status["context"] = json!(call.body["context"].as_str().unwrap_or("default"));
                (status["id"], status["created_at"]) = (json!(self.new_id()), json!(self.now().to_string()));
                let statuses = self.statuses.entry(commit).or_default();
                statuses.retain(|earlier| earlier["context"] != status["context"]);
                statuses.push(status.clone());
                (201, status)
            }
            // OpenAPI: it is pending when there is no status.
            "repos/get-combined-status-for-ref" => {
                let statuses = self.statuses(&commit);
                let any = |state: &str| statuses.iter().any(|status| status["state"] == state);
                let settled = if statuses.is_empty() || any("pending") { "pending" } else { "success" };
                let state = if any("failure") || any("error") { "failure" } else { settled };
                (200, json!({ "state": state, "sha": commit, "total_count": statuses.len(), "statuses": statuses }))
            }
            "checks/list-for-ref" => {
                let wanted = |Check { facts, .. }: &&Check<'_>| {
                    call.wants("check_name", facts.name)
                        && call.wants("app_id", facts.app_id)
                        && call.wants("status", status_and_conclusion(facts.state).0)
                };
                let checks = self.checks(&commit, !call.wants("filter", "latest"));
                counted("check_runs", checks.iter().rev().filter(wanted).map(show_check).collect())
            }
            _ => return None,
        })
    }
}

fn show_check(Check { id, suite, started, facts, .. }: &Check<'_>) -> Value {
    let (status, conclusion) = status_and_conclusion(facts.state);
    json!({
        "id": id, "name": facts.name, "head_sha": facts.commit, "status": status, "conclusion": conclusion,
        "started_at": started.to_string(), "completed_at": conclusion.map(|_| started.to_string()),
        "check_suite": { "id": suite }, "app": { "id": facts.app_id, "slug": app_slug(facts.app_id) },
        "output": { "summary": facts.summary },
    })
}

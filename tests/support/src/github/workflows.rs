//! GitHub Actions: workflows, their runs, and the jobs of each attempt.
//!
//! A state is one of GitHub's statuses, such as `queued` or `waiting`, or else the conclusion of what has completed.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::bare::Bare;
use super::operations::{Call, Outcome, counted, not_found};
use super::state::State;

const UNFINISHED: [&str; 5] = ["in_progress", "waiting", "queued", "requested", "pending"];

type Jobs = dyn Fn(&Trigger<'_>) -> Vec<Job> + Send;

pub struct Workflow {
    pub name: &'static str,
    /// `active`, or one such as `disabled_manually`, in which it does not run.
    pub state: &'static str,
    /// Of `pull_request` and `merge_group`. It starts with both.
    pub events: Vec<&'static str>,
    /// If there are any, it runs only for PRs into these.
    pub branches: Vec<&'static str>,
    needs_file: bool,
    jobs: Box<Jobs>,
}

/// What a workflow is run for.
pub struct Trigger<'a> {
    pub event: &'static str,
    pub pr: u64,
    pub commit: &'a str,
    bare: &'a Bare,
}

/// One run of a workflow, which has a check suite of its own.
#[derive(Clone)]
pub struct Run {
    pub commit: String,
    pub workflow: &'static str,
    pub event: &'static str,
    /// `None` lets it follow from the jobs. With no job it is then `queued`.
    pub state: Option<&'static str>,
    /// Those of the latest attempt. A job that waits for another is not yet among them (live: handarbeit/fabrik#1822).
    pub jobs: Vec<Job>,
    earlier: Vec<Vec<Job>>,
    /// The id and the start of each attempt.
    starts: Vec<(u64, Timestamp)>,
}

/// A job, with its check run.
#[derive(Clone)]
pub struct Job {
    pub name: &'static str,
    pub state: &'static str,
    /// `None` gives a 404.
    pub log: Option<&'static str>,
}

/// A job in its run.
pub struct Placed<'a> {
    pub id: u64,
    pub job: &'a Job,
    pub attempt: usize,
    pub started: Timestamp,
}

impl Workflow {
    /// `jobs` says how each run turns out. It must not call the fake.
    pub fn new(name: &'static str, jobs: impl Fn(&Trigger<'_>) -> Vec<Job> + Send + 'static) -> Self {
        let events = vec!["pull_request", "merge_group"];
        Self { name, state: "active", events, branches: Vec::new(), needs_file: false, jobs: Box::new(jobs) }
    }

    /// With one job, which always ends up in that state.
    pub fn always(name: &'static str, job: &'static str, state: &'static str) -> Self {
        Self::new(name, move |_| vec![Job::new(job, state)])
    }

    pub fn on(self, events: &[&'static str]) -> Self {
        Self { events: events.to_vec(), ..self }
    }

    /// It runs only on a commit that has `.github/workflows/NAME.yml`.
    pub fn only_with_its_file(self) -> Self {
        Self { needs_file: true, ..self }
    }

    pub fn only_for(self, branches: &[&'static str]) -> Self {
        Self { branches: branches.to_vec(), ..self }
    }

    pub fn in_state(self, state: &'static str) -> Self {
        Self { state, ..self }
    }
}

impl Trigger<'_> {
    /// A file of the commit, without the white space at its end.
    pub fn read(&self, path: &str) -> Option<String> {
        self.bare.git(&["show", &format!("{}:{path}", self.commit)])
    }
}

impl Job {
    pub fn new(name: &'static str, state: &'static str) -> Self {
        Self { name, state, log: Some("") }
    }

    pub fn with_log(self, log: &'static str) -> Self {
        Self { log: Some(log), ..self }
    }

    pub fn without_log(self) -> Self {
        Self { log: None, ..self }
    }
}

impl Run {
    /// For a `pull_request`.
    pub fn new(commit: impl ToString, workflow: &'static str, jobs: impl IntoIterator<Item = Job>) -> Self {
        let (commit, jobs) = (commit.to_string(), jobs.into_iter().collect());
        Self { commit, workflow, event: "pull_request", state: None, jobs, earlier: Vec::new(), starts: Vec::new() }
    }

    pub fn on(self, event: &'static str) -> Self {
        Self { event, ..self }
    }

    pub fn in_state(self, state: &'static str) -> Self {
        Self { state: Some(state), ..self }
    }

    /// "Contexts reference", `github.run_id`: another attempt keeps the run's id.
    pub fn rerun(&mut self, jobs: impl IntoIterator<Item = Job>) {
        self.earlier.push(std::mem::replace(&mut self.jobs, jobs.into_iter().collect()));
        self.state = None;
    }

    pub(super) fn id(&self) -> u64 {
        self.starts[0].0
    }

    pub(super) fn suite(&self) -> u64 {
        self.id() + 500_000
    }

    pub(super) fn current_state(&self) -> &'static str {
        let worst_first = UNFINISHED.into_iter().chain(["failure", "timed_out", "cancelled", "action_required"]);
        let mut found = worst_first.chain(["success", "neutral", "skipped"]);
        self.state.or_else(|| found.find(|state| self.jobs.iter().any(|job| job.state == *state))).unwrap_or("queued")
    }

    pub(super) fn placed(&self, all_attempts: bool) -> impl Iterator<Item = Placed<'_>> {
        let attempts = (1..).zip(self.earlier.iter().chain([&self.jobs]).zip(&self.starts));
        attempts.skip(if all_attempts { 0 } else { self.earlier.len() }).flat_map(
            |(attempt, (jobs, &(id, started)))| {
                (id * 1000..).zip(jobs).map(move |(id, job)| Placed { id, job, attempt, started })
            },
        )
    }
}

pub fn status_and_conclusion(state: &str) -> (&str, Option<&str>) {
    if UNFINISHED.contains(&state) { (state, None) } else { ("completed", Some(state)) }
}

pub fn workflow_id(name: &str) -> u32 {
    crc32fast::hash(name.as_bytes()) >> 1
}

fn workflow_path(name: &str) -> String {
    format!(".github/workflows/{name}.yml")
}

impl State {
    pub fn trigger(&mut self, event: &'static str, number: usize, commit: &str) {
        let base = self.pr(number).base.clone();
        let trigger = Trigger { event, pr: number as u64, commit, bare: &self.bare };
        let due = self.conditions.workflows.iter().filter(|workflow| {
            let for_base = workflow.branches.is_empty() || workflow.branches.contains(&base.as_str());
            let is_there = !workflow.needs_file || trigger.read(&workflow_path(workflow.name)).is_some();
            workflow.state == "active" && workflow.events.contains(&event) && for_base && is_there
        });
        self.conditions.runs.extend(due.map(|one| Run::new(commit, one.name, (one.jobs)(&trigger)).on(event)));
        self.number_attempts();
    }

    /// Each new attempt starts later than all before it, though times are in whole seconds.
    pub fn number_attempts(&mut self) {
        for index in 0..self.conditions.runs.len() {
            while self.conditions.runs[index].starts.len() <= self.conditions.runs[index].earlier.len() {
                let starts = self.conditions.runs.iter().flat_map(|run| &run.starts);
                let time = starts.map(|(_, time)| *time + SignedDuration::from_secs(1)).fold(self.now(), Ord::max);
                let id = self.new_id();
                self.conditions.runs[index].starts.push((id, time));
            }
        }
    }

    pub fn job(&self, id: u64) -> Option<&Job> {
        self.conditions.runs.iter().flat_map(|run| run.placed(true)).find(|one| one.id == id).map(|one| one.job)
    }

    pub fn on_workflows(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let runs = &self.conditions.runs;
        let named = || runs.iter().find(|run| run.id() == call.id("run_id"));
        Some(match call.operation.id {
            "actions/list-repo-workflows" => {
                let mut states = BTreeMap::from_iter(runs.iter().map(|run| (run.workflow, "active")));
                states.extend(self.conditions.workflows.iter().map(|workflow| (workflow.name, workflow.state)));
                let show = |(name, state)| json!({ "id": workflow_id(name), "name": name, "path": workflow_path(name), "state": state });
                counted("workflows", states.into_iter().map(show).collect())
            }
            // Superseded runs stay (live: wechuli/allcheckspassed#102). That the newest comes first is inferred.
            "actions/list-workflow-runs-for-repo" => {
                let wanted = |run: &&Run| {
                    let state = run.current_state();
                    (call.wants("status", state) || call.wants("status", status_and_conclusion(state).0))
                        && call.wants("head_sha", &run.commit)
                        && call.wants("event", run.event)
                        && call.wants("check_suite_id", run.suite())
                };
                counted("workflow_runs", runs.iter().rev().filter(wanted).map(show_run).collect())
            }
            "actions/get-workflow-run" => named().map_or_else(not_found, |run| (200, show_run(run))),
            // OpenAPI: `latest` gives the jobs of the most recent attempt.
            "actions/list-jobs-for-workflow-run" => named().map_or_else(not_found, |run| {
                counted("jobs", run.placed(!call.wants("filter", "latest")).map(|job| show_job(run, &job)).collect())
            }),
            "actions/download-job-logs-for-workflow-run" => {
                self.job(call.id("job_id")).map_or_else(not_found, |_| (302, json!(call.id("job_id"))))
            }
            _ => return None,
        })
    }
}

fn show_run(run: &Run) -> Value {
    let (status, conclusion) = status_and_conclusion(run.current_state());
    let [created, started] = [0, run.earlier.len()].map(|attempt| run.starts[attempt].1.to_string());
    json!({
        "id": run.id(), "name": run.workflow, "workflow_id": workflow_id(run.workflow), "path": workflow_path(run.workflow),
        "check_suite_id": run.suite(), "head_sha": run.commit, "event": run.event, "status": status, "conclusion": conclusion,
        "run_number": run.id(), "run_attempt": run.starts.len(),
        "created_at": created, "run_started_at": started, "updated_at": started,
    })
}

fn show_job(run: &Run, Placed { id, job, attempt, started }: &Placed<'_>) -> Value {
    let (status, conclusion) = status_and_conclusion(job.state);
    json!({
        "id": id, "run_id": run.id(), "run_attempt": attempt, "workflow_name": run.workflow, "head_sha": run.commit,
        "name": job.name, "status": status, "conclusion": conclusion, "started_at": started.to_string(),
    })
}

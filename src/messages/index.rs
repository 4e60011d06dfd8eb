//! The readable index: `.pm/iterations.json`, and `status --json`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::error::Error;
use crate::language::Language;
use crate::workflow::{
    Actor, Commit, ModelName, PullRequest, Requirements, Review, SpendEntry, State, Status, Task, TaskId,
};

#[derive(Serialize)]
pub struct Index<'a> {
    version: u32,
    iterations: Vec<IterationEntry<'a>>,
}

#[derive(Serialize)]
struct IterationEntry<'a> {
    id: String,
    title: &'a str,
    request: String,
    tasks: Vec<TaskEntry<'a>>,
}

#[derive(Serialize)]
pub struct TaskEntry<'a> {
    id: TaskId,
    title: &'a str,
    after: &'a [TaskId],
    state: Status,
    waiting_for: Option<String>,
    refused_hosts: Vec<&'a str>,
    paused_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<&'a str>,
    branch: Option<String>,
    worktree: Option<std::borrow::Cow<'a, str>>,
    head: Option<&'a Commit>,
    chosen_developer: Option<&'a str>,
    developer_models: Vec<ModelName>,
    pr: Option<&'a PullRequest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forge: Option<&'a Requirements>,
    reviews: &'a [Review],
    merge_commit: Option<&'a Commit>,
    usage: SpendEntry,
    usage_by_role: BTreeMap<Actor, SpendEntry>,
}

impl<'a> Index<'a> {
    pub fn of(state: &'a State) -> Self {
        let tasks: Vec<_> = state.tasks.values().collect();
        let iterations = super::by_iteration(&tasks).map(|(iteration, tasks)| {
            let tasks = tasks.iter().copied().map(TaskEntry::of).collect();
            IterationEntry { id: iteration.id(), title: &iteration.title, request: super::request(iteration), tasks }
        });
        Self { version: 1, iterations: iterations.collect() }
    }
}

impl<'a> TaskEntry<'a> {
    pub fn of(task: &'a Task) -> Self {
        Self {
            id: task.id,
            title: &task.spec.title,
            after: &task.spec.after,
            state: task.status(),
            waiting_for: super::waiting_for(task, Language::English).or(task
                .placement
                .wait
                .as_ref()
                .map(Error::to_string)),
            worker: task.placement.worker.as_deref(),
            refused_hosts: task.refused_hosts(),
            paused_until: task.last_delay().map(|delay| delay.until),
            branch: task.has_branch().then(|| task.branch()),
            worktree: task.work.worktree.as_ref().map(|worktree| worktree.path.to_string_lossy()),
            head: task.head_commit(),
            chosen_developer: task.development.chosen.as_deref(),
            developer_models: task.development.models(),
            pr: task.pr(),
            forge: super::forge::current(task).filter(|_| task.pr().is_some_and(|pr| pr.url.is_some())),
            reviews: task.reviews(),
            merge_commit: task.merge_commit(),
            usage: task.total_spend().into(),
            usage_by_role: task.spend.iter().map(|(role, spend)| (*role, (*spend).into())).collect(),
        }
    }
}

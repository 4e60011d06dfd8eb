//! What a task's sandboxes are set up from.

use crate::workflow::{Attachment, CheckName, Commit, Head, Hosts, State, Task, TaskId};

#[derive(Clone, Debug)]
pub struct Environment {
    pub task: TaskId,
    /// The commit whose settings and manifests count.
    pub base: Commit,
    pub hosts: Hosts,
    pub attachments: Vec<Attachment>,
    /// The commands that have run as checks of the head, whether they passed or not.
    pub ran: Vec<String>,
    /// What a submitted head has passed stays among its setup and checks, whatever the settings say by then.
    pub kept_setup: Vec<String>,
    pub kept_checks: Vec<String>,
}

impl Environment {
    pub fn of_base(base: Commit, hosts: Hosts) -> Self {
        // Tasks are numbered from 1, so it neither uses nor leaves any task's builds.
        let (task, (attachments, ran, kept_setup, kept_checks)) = (TaskId(0), <_>::default());
        Self { task, base, hosts, attachments, ran, kept_setup, kept_checks }
    }

    /// `None` until the task has started.
    pub fn of(state: &State, task: &Task) -> Option<Self> {
        let passed = Vec::from_iter(task.head().into_iter().flat_map(|head| head.passed_checks.clone()));
        let failed = task.head().into_iter().flat_map(|head| &head.failed_checks).filter_map(CheckName::command);
        let failed = Vec::from_iter(failed.map(str::to_owned));
        let kept = task.head().filter(|_| !task.is_developing());
        let result = task.head().and_then(Head::result_to_merge);
        let ran = result.and_then(|result| result.passed_checks.as_ref()).unwrap_or(&passed).clone();
        Some(Self {
            task: task.id,
            base: result.map_or(&task.position()?.base, |result| &result.base).clone(),
            hosts: state.repo_state.hosts.clone(),
            attachments: task.spec.attachments.clone(),
            kept_setup: kept.map(|head| head.setup.clone()).unwrap_or_default(),
            kept_checks: passed.iter().filter(|check| kept.is_some() && !failed.contains(check)).cloned().collect(),
            ran: [ran, failed].concat(),
        })
    }
}

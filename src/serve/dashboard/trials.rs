//! The trials that were started from a page, one for each task at most.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::task::AbortOnDropHandle;

use crate::config::language;
use crate::error::{Error, Result};
use crate::roles::{self, TrialNews};
use crate::sandbox::ForwardedPort;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{Commit, TaskId};
use crate::{messages, text};

const LINES_KEPT: usize = 20;
const LONGEST_LINE: usize = 1_000;

#[derive(Default)]
pub(super) struct Trials {
    all: Mutex<BTreeMap<TaskId, Trial>>,
    revision: Arc<AtomicU64>,
}

/// Dropping it stops it.
struct Trial {
    status: Arc<Mutex<TrialStatus>>,
    running: AbortOnDropHandle<()>,
}

/// What a page shows of a trial.
#[derive(Clone, Default)]
pub(super) struct TrialStatus {
    /// What runs, if that is a head.
    pub head: Option<Commit>,
    /// Otherwise, the files that differ from the head.
    pub unsubmitted: Vec<String>,
    /// By their numbers in the sandbox.
    pub ports: BTreeMap<u16, ForwardedPort>,
    pub refused_hosts: BTreeSet<String>,
    pub last_lines: VecDeque<String>,
    pub failure: Option<Error>,
}

impl Trials {
    pub fn status(&self, task: TaskId) -> Option<TrialStatus> {
        locked(&self.all).get(&task).map(|trial| locked(&trial.status).clone())
    }

    /// Differs after any change to what a page would show.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
    }

    /// It takes the place of the task's earlier one.
    pub async fn start(&self, project: &Project, task: TaskId) {
        self.stop(task).await;
        let (project, status) = (project.clone(), Arc::<Mutex<TrialStatus>>::default());
        let (shown, revision) = (status.clone(), self.revision.clone());
        let update = move |change: &dyn Fn(&mut TrialStatus)| {
            change(&mut locked(&shown));
            revision.fetch_add(1, Ordering::Relaxed);
        };
        let running = AbortOnDropHandle::new(tokio::spawn(async move {
            let hear = update.clone();
            let Err(error) = run(&project, task, move |news| hear(&|status| status.take(news.clone()))).await;
            update(&|status| status.failure = Some(error.clone()));
        }));
        locked(&self.all).insert(task, Trial { status, running });
    }

    /// Returns once its sandbox is gone, so that the next one can have its ports.
    pub async fn stop(&self, task: TaskId) {
        let Some(Trial { running, .. }) = locked(&self.all).remove(&task) else { return };
        running.abort();
        let _ = running.await;
        self.revision.fetch_add(1, Ordering::Relaxed);
    }

    pub fn stop_ended(&self, project: &Project) {
        let has_ended = |task| project.store().and_then(|store| store.task(task)).is_ok_and(|task| !task.is_open());
        locked(&self.all).retain(|task, _| !has_ended(*task));
    }

    pub fn stop_all_on_drop(&self) -> StopAll<'_> {
        StopAll(self)
    }
}

pub(super) struct StopAll<'a>(&'a Trials);

impl Drop for StopAll<'_> {
    fn drop(&mut self) {
        locked(&self.0.all).clear();
    }
}

impl TrialStatus {
    fn take(&mut self, news: TrialNews) {
        match news {
            TrialNews::Head(head) => self.head = Some(head),
            TrialNews::Unsubmitted(paths) => self.unsubmitted = paths,
            TrialNews::Began(activity) => self.print(&messages::activity(&activity, language())),
            TrialNews::Printed(lines) => self.print(&lines),
            TrialNews::Forwarded(port) => drop(self.ports.insert(port.inside, port)),
            TrialNews::Refused { host } => drop(self.refused_hosts.insert(host)),
        }
    }

    fn print(&mut self, output: &str) {
        let lines = output.lines().filter(|line| !line.trim().is_empty());
        self.last_lines.extend(lines.map(|line| text::clip(line, LONGEST_LINE).into_owned()));
        self.last_lines.drain(..self.last_lines.len().saturating_sub(LINES_KEPT));
    }
}

async fn run(project: &Project, task: TaskId, hear: impl Fn(TrialNews) + Send + Sync + 'static) -> Result<Infallible> {
    let state = project.store()?.state(Scope::One(task))?;
    roles::try_task(&project.context(&state.repo_state)?, &state, state.task(task)?, hear).await
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

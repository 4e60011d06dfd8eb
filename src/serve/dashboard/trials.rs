//! The trials that were started from a page, one for each task at most.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio_util::task::AbortOnDropHandle;

use crate::config::language;
use crate::roles::{TrialNews, TrialStatus};
use crate::supervisor::Project;
use crate::sync::locked;
use crate::workflow::TaskId;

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
            let Err(error) = project
                .trial(Some(task), move |news: TrialNews| hear(&|status| status.take(news.clone(), language())))
                .await;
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

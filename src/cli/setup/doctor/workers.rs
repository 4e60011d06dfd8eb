//! The way to a worker. Where a task would wait, `doctor` says why, and goes on.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::watch;

use super::report::Report;
use crate::agent::team;
use crate::config::UserConfig;
use crate::config::workers::WorkerSettings;
use crate::error::{Cause, Error, WorkerError};
use crate::sandbox::{Monitor, Waits};
use crate::workflow::Activity;

/// How long one wait may last.
const PATIENCE: Duration = Duration::from_secs(5);

/// Returns whether both servers answer.
#[cfg(feature = "workers")]
pub async fn try_servers(report: &mut Report, settings: &WorkerSettings) -> bool {
    use crate::sandbox::Machine;
    use crate::sandbox::remote::{RemoteStore, Temporal};

    let temporal = async {
        let temporal = Temporal::new(settings, &Machine::current(), "")?;
        temporal.check().await.map(|()| format!("{}, namespace `{}`", temporal.address(), temporal.namespace()))
    };
    let temporal = report.note("temporal", temporal.await.map_err(without_waiting), String::clone);
    let store = RemoteStore::new(settings.store.clone()).check().await.map_err(without_waiting);
    let store = report.note("store", store, |()| format!("{} can be written and read", settings.store));
    temporal.and(store).is_some()
}

#[cfg(not(feature = "workers"))]
pub async fn try_servers(report: &mut Report, _: &WorkerSettings) -> bool {
    report.fail("workers", &WorkerError::WorkersLeftOut.into());
    false
}

pub fn try_developers(report: &mut Report, config: &UserConfig) {
    for name in BTreeSet::from_iter(&config.roles.developers) {
        if let Err(error) = team::check_place(config, name) {
            report.fail(&format!("developer `{name}`"), &error);
        }
    }
}

/// The same cause, with a next step for someone who is not waiting.
fn without_waiting(error: Error) -> Error {
    let next = match &*error.cause {
        Cause::Worker(WorkerError::TemporalDown { .. }) => {
            "Start it, or correct `temporal` under [workers]. TLS takes TEMPORAL_TLS=true. `rolegate worker --dev` starts \
             one for a first try."
        }
        Cause::Worker(WorkerError::ObjectStoreDown { .. }) => {
            "Start or mount it, or correct `store` under [workers]. S3 takes its keys and its address from the AWS_ variables."
        }
        Cause::Worker(WorkerError::NoWorkerFree { .. }) => {
            "Start one with `rolegate worker`, with the same namespace and `queue`, or try again once a slot is free."
        }
        _ => return error,
    };
    Error::wrong(&error.cause, next)
}

/// Hears of a lease's worker and of its waits.
#[derive(Debug, Default)]
pub struct Watcher {
    pub worker: OnceLock<String>,
    waits: watch::Sender<Waits>,
}

impl Watcher {
    /// Ends with the cause of the first wait that lasts too long.
    pub async fn out_of_patience(&self) -> Error {
        let mut waits = self.waits.subscribe();
        loop {
            let _ = waits.wait_for(|waits| waits.newest().is_some()).await;
            if tokio::time::timeout(PATIENCE, waits.wait_for(|waits| waits.newest().is_none())).await.is_err()
                && let Some(error) = self.waits.borrow().newest()
            {
                return without_waiting(error.clone());
            }
        }
    }
}

impl Monitor for Watcher {
    fn began(&self, activity: &Activity) {
        self.waits.send_modify(|waits| waits.begin(activity));
    }

    fn ended(&self, activity: &Activity) {
        self.waits.send_modify(|waits| waits.end(activity));
    }

    fn placed(&self, worker: &str) {
        self.worker.get_or_init(|| worker.into());
    }
}

//! What a workspace reports while it works.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use crate::error::Error;
use crate::workflow::Activity;

/// Held keys are masked in all that it is told.
pub trait Monitor: Debug + Send + Sync {
    /// Activities nest, and each one that began also ends.
    fn began(&self, _activity: &Activity) {}

    fn ended(&self, _activity: &Activity) {}

    /// Whole lines of a command's output. A flood is thinned out, with a note of how much is missing.
    fn printed(&self, _lines: &str) {}

    /// The hosts that the user has allowed by now, some perhaps since the sandbox started.
    fn open_hosts(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    /// Once for each host, before the command learns of it.
    fn refused(&self, _host: &str) {}

    fn forwarded(&self, _port: ForwardedPort) {}

    /// The job's commands run on this worker from now on.
    fn placed(&self, _worker: &str) {}

    /// If the worker has answered, it is stopping, or has given this machine up.
    fn lost(&self, _worker: &str, _has_answered: bool) {}
}

/// A port of a sandbox that can be reached on the user's loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForwardedPort {
    pub inside: u16,
    pub outside: u16,
    /// It belongs to a service or a database, and so is not the page.
    pub is_service: bool,
}

impl ForwardedPort {
    /// Its address for a browser. The dashboard goes by `127.0.0.1`, so this is another site, with other cookies.
    pub fn page(self) -> Option<String> {
        (!self.is_service).then(|| format!("http://localhost:{}", self.outside))
    }
}

/// Why a job waits. Several of its calls may wait at once.
#[derive(Debug, Default)]
pub struct Waits(Vec<Error>);

impl Waits {
    pub fn begin(&mut self, activity: &Activity) {
        if let Activity::Waiting { error } = activity {
            self.0.push(error.clone());
        }
    }

    pub fn end(&mut self, activity: &Activity) {
        if let Activity::Waiting { error } = activity
            && let Some(place) = self.0.iter().position(|one| one == error)
        {
            self.0.remove(place);
        }
    }

    pub fn newest(&self) -> Option<&Error> {
        self.0.last()
    }
}

#[derive(Debug)]
pub struct Unmonitored;

impl Monitor for Unmonitored {}

pub(super) fn none() -> Arc<dyn Monitor> {
    Arc::new(Unmonitored)
}

/// An activity, which ends when this is dropped.
pub(super) struct Underway(Arc<dyn Monitor>, Activity);

impl Underway {
    pub fn activity(&self) -> &Activity {
        &self.1
    }

    pub fn begin(monitor: &Arc<dyn Monitor>, activity: Activity) -> Self {
        monitor.began(&activity);
        Self(monitor.clone(), activity)
    }
}

impl Drop for Underway {
    fn drop(&mut self) {
        self.0.ended(&self.1);
    }
}

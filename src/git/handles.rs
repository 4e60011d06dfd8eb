//! Open libgit2 repositories. Reads come in bursts, and opening one costs more than most reads do.

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use git2::Repository;

use crate::error::Result;
use crate::sync::locked;

/// libgit2 sees new refs and objects by itself. It never notices that one was pruned, so a handle serves only for a
/// moment.
const LIFETIME: Duration = Duration::from_millis(100);

type Idle = Mutex<Option<(Repository, Instant)>>;

/// Keeps the last handle for the next read. The default keeps none.
#[derive(Clone, Default)]
pub struct Reuse(Option<Arc<Idle>>);

pub struct Handle {
    /// `None` only while it is dropped.
    repository: Option<Repository>,
    opened: Instant,
    reuse: Reuse,
}

impl Reuse {
    pub fn on() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn handle(&self, open: impl FnOnce() -> Result<Repository>) -> Result<Handle> {
        let idle = self.0.as_ref().and_then(|idle| locked(idle).take());
        let (repository, opened) = match idle.filter(|(_, opened)| opened.elapsed() < LIFETIME) {
            Some(recent) => recent,
            None => (open()?, Instant::now()),
        };
        Ok(Handle { repository: Some(repository), opened, reuse: self.clone() })
    }
}

impl From<Repository> for Handle {
    fn from(repository: Repository) -> Self {
        Self { repository: Some(repository), opened: Instant::now(), reuse: Reuse::default() }
    }
}

impl Deref for Handle {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        self.repository.as_ref().expect("only `drop` takes it")
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let is_recent = self.opened.elapsed() < LIFETIME;
        // A fetch can move a shallow clone's limits, which libgit2 reads only once.
        let is_fit = |repository: &Repository| is_recent && !repository.is_shallow();
        if let Some(idle) = &self.reuse.0
            && let Some(repository) = self.repository.take().filter(is_fit)
        {
            *locked(idle) = Some((repository, self.opened));
        }
    }
}

impl std::fmt::Debug for Reuse {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Reuse")
    }
}

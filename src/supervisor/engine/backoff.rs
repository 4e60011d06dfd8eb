//! Spaces out the tries at something that is not ready.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;

use crate::retry;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(20);

/// For each key, the tries in a row that had to wait, and when the next may start.
pub(super) struct Backoffs<K>(HashMap<K, (u32, Instant)>);

impl<K> Default for Backoffs<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash> Backoffs<K> {
    pub fn note(&mut self, key: K, must_wait: bool) {
        let tries = self.0.remove(&key).map_or(0, |(tries, _)| tries);
        if must_wait {
            let wait = retry::nth_wait(FIRST, LONGEST, tries);
            self.0.insert(key, (tries.saturating_add(1), Instant::now() + wait));
        }
    }

    /// Counts as all the tries that there could be.
    pub fn give_up(&mut self, key: K) {
        self.0.insert(key, (u32::MAX, Instant::now()));
    }

    pub fn tries(&self, key: &K) -> u32 {
        self.0.get(key).map_or(0, |(tries, _)| *tries)
    }

    pub fn wait(&self, key: &K) -> Duration {
        self.0.get(key).map_or(Duration::ZERO, |(_, not_before)| *not_before - Instant::now())
    }
}

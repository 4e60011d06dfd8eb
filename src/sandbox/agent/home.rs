//! An agent's home, which lasts as long as one conversation and which nothing from a repository ever sees.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{IoContext, Result};
use crate::sandbox::folders::{self, Layout, ScratchFolder};

/// A conversation that rests for longer goes on from its transcript.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const SESSION_FILE: &str = "session.json";

/// It goes when it is dropped, unless it is kept.
pub struct AgentHome {
    /// The agent's own name for the conversation that this home holds.
    pub session: Option<String>,
    scratch: ScratchFolder,
    /// Where homes are kept between turns.
    store: PathBuf,
}

impl AgentHome {
    pub(in crate::sandbox) fn take(layout: &Layout, key: Option<&str>) -> Result<Self> {
        let mut home = Self { session: None, scratch: layout.scratch()?, store: layout.root.join("conversations") };
        if key.is_some_and(|key| fs::rename(home.store.join(key), home.conversation()).is_ok()) {
            home.session = folders::load_json(&home.conversation().join(SESSION_FILE));
        }
        Ok(home)
    }

    pub fn keep(self, key: &str) -> Result<()> {
        let (Some(session), store) = (&self.session, &self.store) else { return Ok(()) };
        folders::make(store)?;
        for kept in fs::read_dir(store).on("read", store)?.flatten().map(|entry| entry.path()) {
            let written = fs::metadata(kept.join(SESSION_FILE)).and_then(|facts| facts.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                folders::remove(&kept)?;
            }
        }
        folders::save_json(&self.conversation().join(SESSION_FILE), session)?;
        fs::rename(self.conversation(), store.join(key)).on("write", store)
    }

    pub(in crate::sandbox) fn folder(&self) -> PathBuf {
        self.conversation().join("home")
    }

    /// The home and the session's name, which are kept by one rename.
    fn conversation(&self) -> PathBuf {
        self.scratch.path.join("conversation")
    }
}

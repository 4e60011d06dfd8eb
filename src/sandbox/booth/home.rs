//! An agent's home, which lasts as long as one conversation and which nothing from a repository ever sees.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{IoContext, Result};
use crate::sandbox::folders::{self, Layout, Scratch};

/// A conversation that rests for longer goes on from its transcript.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const SESSION_FILE: &str = "session.json";

/// It goes when it is dropped, unless it is kept.
pub struct Home {
    /// The agent's own name for the conversation that this home holds.
    pub session: Option<String>,
    scratch: Scratch,
}

impl Home {
    pub(super) fn take(layout: &Layout, key: Option<&str>) -> Result<Self> {
        let mut home = Self { session: None, scratch: layout.scratch()? };
        if key.is_some_and(|key| fs::rename(shelf(layout).join(key), home.parcel()).is_ok()) {
            home.session = folders::recall(&home.parcel().join(SESSION_FILE));
        }
        Ok(home)
    }

    pub(super) fn keep(self, layout: &Layout, key: &str) -> Result<()> {
        let (Some(session), shelf) = (&self.session, shelf(layout)) else { return Ok(()) };
        folders::make(&shelf)?;
        for kept in fs::read_dir(&shelf).on("read", &shelf)?.flatten().map(|entry| entry.path()) {
            let written = fs::metadata(kept.join(SESSION_FILE)).and_then(|facts| facts.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                folders::remove(&kept)?;
            }
        }
        folders::record(&self.parcel().join(SESSION_FILE), session)?;
        fs::rename(self.parcel(), shelf.join(key)).on("write", shelf)
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.parcel().join("home")
    }

    /// The home and the session's name, which move as one.
    fn parcel(&self) -> PathBuf {
        self.scratch.path.join("parcel")
    }
}

fn shelf(layout: &Layout) -> PathBuf {
    layout.0.join("conversations")
}

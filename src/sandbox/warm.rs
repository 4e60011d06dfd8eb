//! Downloads and builds that one sandbox leaves for the next.
//!
//! They flow one way: from the base to each task, and from a task's checks to its own later checks and reviews.
//! Each sandbox gets a copy, so none can change what another task uses.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use super::folders::{self, Writable};
use crate::error::{IoContext, Result};

/// Copies what is kept in a folder into folders that don't exist yet. A failure only costs time.
pub async fn copy(kept: &Path, to: &Writable) -> Result<()> {
    let from = Writable::under(kept);
    for (from, to) in [(&from.work, &to.work), (&from.home, &to.home)] {
        if !from.exists() {
            continue;
        }
        to.parent().map_or(Ok(()), folders::make)?;
        // `-a` copies links as links, and keeps the times that build tools go by.
        let mut copy = tokio::process::Command::new("cp");
        copy.args(["-aT", "--reflink=auto", "--"]).arg(from).arg(to).stderr(Stdio::null()).kill_on_drop(true);
        if !copy.status().await.is_ok_and(|status| status.success()) {
            folders::remove(to)?;
        }
    }
    Ok(())
}

/// As [`copy`], but leaves nothing behind. False if nothing was kept.
pub fn take(kept: &Path, to: &Writable) -> bool {
    let from = Writable::under(kept);
    fs::rename(from.work, &to.work).is_ok() && fs::rename(from.home, &to.home).is_ok()
}

/// Keeps the folders of a sandbox that has ended, once only ignored files are left in them.
pub fn keep(from: &Writable, kept: &Path) -> Result<()> {
    let to = Writable::under(kept);
    folders::remove(&from.work.join(".git"))?;
    folders::make(kept)?;
    for (from, to) in [(&from.work, &to.work), (&from.home, &to.home)] {
        folders::remove(to)?;
        fs::rename(from, to).on("keep", to)?;
    }
    Ok(())
}

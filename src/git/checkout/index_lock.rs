//! git's `index.lock`, with a line in it that tells rolegate's lock from that of the user's own git.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::staging::Staging;
use super::worktree::Checkout;
use crate::error::{GitError, IoContext, Result};

/// An editor's `git status` holds a lock, or rewrites the index, for a moment.
pub const LOCK_TRIES: u32 = 10;
pub const LOCK_PAUSE: Duration = Duration::from_millis(200);

const CONTENT: &[u8] = b"rolegate is merging here. If it was stopped, `rolegate run` removes this file.\n";

fn path(checkout: &Checkout) -> PathBuf {
    checkout.git_dir.join("index.lock")
}

pub fn is_held(checkout: &Checkout) -> bool {
    fs::read(path(checkout)).is_ok_and(|content| content == CONTENT)
}

pub async fn take(checkout: &Checkout, staging: &Staging) -> Result<()> {
    if is_held(checkout) {
        return Ok(());
    }
    // It is written elsewhere first, so that it is never in place without that line.
    let mut lock = NamedTempFile::new_in(&staging.folder).on("write to", &staging.folder)?;
    lock.write_all(CONTENT).on("write to", &staging.folder)?;
    let path = path(checkout);
    for _ in 0..LOCK_TRIES {
        match lock.persist_noclobber(&path) {
            Ok(_) => return Ok(()),
            Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => lock = failed.file,
            Err(failed) => return Err(failed.error).on("create", path),
        }
        tokio::time::sleep(LOCK_PAUSE).await;
    }
    Err(GitError::IndexLocked { path: path.display().to_string() }.into())
}

pub fn release(checkout: &Checkout) -> Result<()> {
    if is_held(checkout) { fs::remove_file(path(checkout)).on("remove", path(checkout)) } else { Ok(()) }
}

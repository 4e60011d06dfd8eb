//! The user's uncommitted work, without the files that must not be sent.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::{Assignment, kind, select};
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::text;
use crate::workflow::verdict::Unread;

/// As much as git reads to tell a binary.
const SAMPLE_BYTES: u64 = 8_000;

/// From `HEAD` to the files on disk. A withheld file is not in the commit under review, so no tool can read it either.
pub async fn uncommitted(repo: &Repo) -> Result<Assignment> {
    let head = repo.resolve("HEAD")?.map_or_else(|| repo.empty_start(), Ok)?;
    let (mut with, mut without, mut withheld) = (Vec::new(), Vec::new(), Vec::new());
    for path in repo.new_files(&head).await? {
        let name = path.to_string_lossy().into_owned();
        match reason_to_withhold(&repo.root().join(&path), &name)? {
            None => with.push(path),
            Some(reason) => {
                without.extend((!name.ends_with('/')).then_some(path));
                withheld.push(Unread::new(name, reason));
            }
        }
    }
    Ok(Assignment { withheld, ..Assignment::new(head, repo.snapshot(&with, &without).await?) })
}

fn reason_to_withhold(file: &Path, name: &str) -> Result<Option<&'static str>> {
    if name.ends_with('/') {
        return Ok(Some("a repository of its own"));
    }
    if kind::looks_secret(name) {
        return Ok(Some("not committed, and looks like a secret"));
    }
    // A large binary would be copied into the repository only to be skipped.
    let mut sample = Vec::new();
    if fs::symlink_metadata(file).is_ok_and(|facts| facts.is_file()) {
        File::open(file).and_then(|opened| opened.take(SAMPLE_BYTES).read_to_end(&mut sample)).on("read", file)?;
    }
    Ok(select::is_binary(name, &text::decode(&sample)).then_some(select::BINARY))
}

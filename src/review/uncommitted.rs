//! The user's uncommitted work, without the files that must not be sent.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::select::{self, Nature};
use super::{Assignment, kind};
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::workflow::verdict::Unread;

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
        File::open(file)
            .and_then(|opened| opened.take(select::SAMPLE_BYTES as u64).read_to_end(&mut sample))
            .on("read", file)?;
    }
    Ok((select::nature(name, &sample) == Nature::Binary).then_some(select::BINARY))
}

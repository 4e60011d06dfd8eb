//! The user's uncommitted work, without the files that must not be sent.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::content::{self, ContentKind};
use super::paths;
use super::request::ReviewRequest;
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::git::change::{FileVersion, ObjectReader};
use crate::workflow::Commit;
use crate::workflow::verdict::Unread;

const SECRET: &str = "not committed, and looks like a secret";

/// From `HEAD` to the files on disk. A withheld file is not in the commit under review, so no tool can read it either.
pub async fn uncommitted(repo: &Repo) -> Result<ReviewRequest> {
    let head = repo.resolve("HEAD")?.map_or_else(|| repo.empty_root(), Ok)?;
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
    let pinned = edited_secrets(repo, &head).await?;
    withheld.extend(pinned.iter().map(|version| Unread::new(&version.path, SECRET)));
    let on_disk = repo.snapshot(&with, &without, &pinned).await?;
    Ok(ReviewRequest { name: "the uncommitted change".into(), withheld, ..ReviewRequest::new(repo, head, on_disk) })
}

/// As `head` has them. People commit an `.env` with blanks, and fill it in on their own machine.
async fn edited_secrets(repo: &Repo, head: &Commit) -> Result<Vec<FileVersion>> {
    let touched = repo.touched_files(head).await?;
    let (objects, mut edited) = (ObjectReader::open(repo)?, Vec::new());
    for path in touched.iter().filter_map(|path| path.to_str()).filter(|path| paths::looks_secret(path)) {
        let (version, file) = (objects.version(head, path)?, repo.root().join(path));
        if file.is_file() && fs::read(&file).on("read", &file)? != objects.bytes(version.as_ref())? {
            edited.extend(version);
        }
    }
    Ok(edited)
}

fn reason_to_withhold(file: &Path, name: &str) -> Result<Option<&'static str>> {
    if name.ends_with('/') {
        return Ok(Some("a repository of its own"));
    }
    if paths::looks_secret(name) {
        return Ok(Some(SECRET));
    }
    // A large binary would be copied into the repository only to be skipped.
    let mut sample = Vec::new();
    if fs::symlink_metadata(file).is_ok_and(|facts| facts.is_file()) {
        File::open(file)
            .and_then(|opened| opened.take(content::SAMPLE_BYTES as u64).read_to_end(&mut sample))
            .on("read", file)?;
    }
    Ok((content::kind(name, &sample) == ContentKind::Binary).then_some(content::BINARY))
}

//! What a push would take off this machine that the user should see first.

use std::collections::{BTreeSet, HashSet};

use crate::digest;
use crate::error::{Error, ForgeError, IoContext, Result};
use crate::git::Repo;
use crate::git::change::{CommittedFile, FileVersion, ObjectReader};
use crate::secrets::{self, FoundSecret, HeldKeys};
use crate::workflow::{Commit, PushConcern};

/// What a CI service runs with the repository's secrets: the file itself, or all that is in the folder.
const CI_PATHS: [&str; 20] = [
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".gitea/actions",
    ".forgejo/workflows",
    ".buildkite",
    ".circleci",
    ".semaphore",
    ".woodpecker",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".appveyor.yml",
    ".cirrus.yml",
    ".drone.yml",
    ".gitlab-ci.yml",
    ".travis.yml",
    "appveyor.yml",
    "azure-pipelines.yml",
    "cloudbuild.yaml",
    "jenkinsfile",
];

/// Its reason never holds the secret.
fn concern(path: String, fingerprint: String, reason: ForgeError) -> PushConcern {
    PushConcern { path, reason: reason.into(), fingerprint }
}

/// Searches each commit that `head` has and none of `published` has. The user left the `strays` in a worktree.
pub fn inspect(
    repo: &Repo,
    published: &[Commit],
    head: &Commit,
    held: &HeldKeys,
    strays: &BTreeSet<String>,
) -> Result<Vec<PushConcern>> {
    let changes = ObjectReader::open(repo)?;
    let (mut leaks, mut ci_files, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for commit in changes.new_commits(published, head)? {
        let in_message = secrets::find_in(held, ForgeError::COMMIT_MESSAGE, &*commit.message).map_err(Error::bug)?;
        leaks.extend(in_message.into_iter().map(|secret| (None, secret)));
        for file in commit.files {
            added.extend(strays.get(&file.path).filter(|_| file.old.is_empty()));
            let found = added_secrets(repo, &changes, held, &file)?;
            leaks.extend(found.into_iter().map(|secret| (Some(file.path.clone()), secret)));
            ci_files.extend(is_ci_file(&file.path).then_some(file));
        }
    }
    // A file's name can hold a secret too.
    let values = leaks.iter().map(|(_, secret)| secret).filter(|one| !one.is_whole_file && !one.value.is_empty());
    let values = Vec::from_iter(values.map(|secret| secret.value.clone()));
    let masked = |path: &str| values.iter().fold(path.to_owned(), |path, value| path.replace(value, "[secret]"));
    let leaks = leaks.into_iter().map(|(path, FoundSecret { rule, is_held, line, fingerprint, .. })| {
        let path = path.as_deref().map(masked);
        let place = path.as_deref().unwrap_or(ForgeError::COMMIT_MESSAGE).to_owned();
        let cause = if is_held {
            ForgeError::PushHasKey { path, name: rule }
        } else {
            ForgeError::PushHasSecret { path, rule, line }
        };
        concern(place, fingerprint, cause)
    });
    let ci_changes = ci_files.iter().map(|file| {
        let (path, id) = (masked(&file.path), file.new.as_ref().map(FileVersion::id).unwrap_or_default());
        let fingerprint = digest::short(["ci", &file.path, &id].join("\0"), 16);
        concern(path.clone(), fingerprint, ForgeError::PushChangesCi { path })
    });
    let strays = added.into_iter().map(|path| {
        let fingerprint = digest::short(["stray", path].join("\0"), 16);
        concern(masked(path), fingerprint, ForgeError::PushAddsStray { path: masked(path) })
    });
    let mut seen = HashSet::new();
    Ok(leaks
        .chain(ci_changes)
        .chain(strays)
        .filter(|one| seen.insert((one.path.clone(), one.fingerprint.clone())))
        .collect())
}

/// In the file's name or its content. One that a parent had there is not this commit's doing.
fn added_secrets(
    repo: &Repo,
    changes: &ObjectReader,
    held: &HeldKeys,
    file: &CommittedFile,
) -> Result<Vec<FoundSecret>> {
    let (path, mut found) = (&file.path, Vec::new());
    if file.old.is_empty() {
        found = secrets::find_in(held, path, path.as_bytes()).map_err(Error::bug)?;
    }
    if let Some(new) = &file.new {
        found.extend(secrets::find_in(held, path, repo.with_lfs_content(changes, new)?).on("read", path)?);
    }
    for old in &file.old {
        if !found.is_empty() {
            secrets::retain_new(&mut found, repo.with_lfs_content(changes, old)?).on("read", path)?;
        }
    }
    Ok(found)
}

/// A link or a submodule in the place of a folder above one counts too.
pub fn is_ci_file(path: &str) -> bool {
    let path = std::path::PathBuf::from(path.to_ascii_lowercase());
    CI_PATHS.iter().any(|known| path.starts_with(known) || std::path::Path::new(known).starts_with(&path))
}

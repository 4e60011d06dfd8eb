//! What a push would take off this machine that the user should see first.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use crate::error::{ForgeError, Result};
use crate::git::Repo;
use crate::git::change::{FileVersion, ObjectReader};
use crate::secrets::{self, HeldKeys};
use crate::text;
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

/// A secret that a commit adds.
struct Leak {
    /// `None` for a commit message.
    path: Option<String>,
    /// Or the name of a held key.
    rule: String,
    is_held: bool,
    line: u32,
    fingerprint: String,
    /// `None` where the rule goes by the file's name.
    value: Option<String>,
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
    let content = |file: &FileVersion| changes.bytes(Some(file)).map(|blob| repo.with_lfs_content(blob));
    let (mut leaks, mut ci_files, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for commit in changes.new_commits(published, head)? {
        leaks.extend(find_leaks(held, None, &commit.message, &[]));
        for file in commit.files {
            if file.old.is_empty() {
                leaks.extend(find_leaks(held, Some(&file.path), file.path.as_bytes(), &[]));
                added.extend(strays.get(&file.path));
            }
            if let Some(new) = &file.new {
                let old = file.old.iter().map(content).collect::<Result<Vec<_>>>()?;
                leaks.extend(find_leaks(held, Some(&file.path), &content(new)?, &old));
            }
            ci_files.extend(is_ci_file(&file.path).then_some(file));
        }
    }
    // A file's name can hold a secret too.
    let values: Vec<_> = leaks.iter_mut().filter_map(|leak| leak.value.take()).collect();
    let masked = |path: &str| values.iter().fold(path.to_owned(), |path, value| path.replace(value, "[secret]"));
    let leaks = leaks.into_iter().map(|Leak { path, rule, is_held, line, fingerprint, .. }| {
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
        let fingerprint = hex::encode(&Sha256::digest(["ci", &file.path, &id].join("\0"))[..16]);
        concern(path.clone(), fingerprint, ForgeError::PushChangesCi { path })
    });
    let strays = added.into_iter().map(|path| {
        let fingerprint = hex::encode(&Sha256::digest(["stray", path].join("\0"))[..16]);
        concern(masked(path), fingerprint, ForgeError::PushAddsStray { path: masked(path) })
    });
    let mut seen = HashSet::new();
    Ok(leaks
        .chain(ci_changes)
        .chain(strays)
        .filter(|one| seen.insert((one.path.clone(), one.fingerprint.clone())))
        .collect())
}

/// A secret that is in one of the `old` versions is not this commit's doing.
fn find_leaks(held: &HeldKeys, path: Option<&str>, new: &[u8], old: &[Vec<u8>]) -> Vec<Leak> {
    let new = text::decode(new);
    let old = LazyLock::new(|| old.iter().map(|version| text::decode(version)).collect::<Vec<_>>());
    let leak = |secret: secrets::Secret<'_>| Leak {
        path: path.map(str::to_owned),
        value: (!secret.is_whole_file() && !secret.value.is_empty()).then(|| secret.value.to_owned()),
        rule: secret.rule.into_owned(),
        is_held: secret.is_held,
        line: secret.line,
        fingerprint: secret.fingerprint,
    };
    let found = secrets::find(held, path.unwrap_or(ForgeError::COMMIT_MESSAGE), &new);
    found.into_iter().filter(|secret| secret.is_new(&old)).map(leak).collect()
}

/// A link or a submodule in the place of a folder above one counts too.
pub fn is_ci_file(path: &str) -> bool {
    let path = std::path::PathBuf::from(path.to_ascii_lowercase());
    CI_PATHS.iter().any(|known| path.starts_with(known) || std::path::Path::new(known).starts_with(&path))
}

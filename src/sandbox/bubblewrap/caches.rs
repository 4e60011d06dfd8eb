//! The downloads and builds that one sandbox leaves for the next: those that `policies/sandbox.toml` lists, and no others.
//!
//! They flow one way: from the base to each task, and from a task's checks to its own later checks and reviews.
//! Each sandbox gets a copy, so none can change what another task uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{LazyLock, OnceLock};
use std::{fs, io};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::context::SandboxContext;
use crate::error::{IoContext, Result};
use crate::sandbox::WorkspaceSpec;
use crate::sandbox::folders::{self, Writable};
use crate::sandbox::policy::{Cache, LocalCopy, POLICY, matches_pattern};
use crate::text;
use crate::workflow::Commit;

const LIST: &str = "list.json";
const HOME: &str = "~";

/// The policy's paths, in its order.
static PATTERNS: LazyLock<Vec<Gitignore>> = LazyLock::new(|| {
    let compile = |paths: &[String]| {
        let mut builder = GitignoreBuilder::new("");
        paths.iter().try_for_each(|path| builder.add_line(None, path).map(drop))?;
        builder.build()
    };
    POLICY.caches.iter().map(|cache| compile(&cache.paths).expect("the embedded policy is valid")).collect()
});

/// A kept folder or file. It lies beside the list, under its number there.
#[derive(Serialize, Deserialize)]
struct StoredCache {
    /// From the top of the checkout, or from `~`.
    path: String,
    key: String,
    /// What was checked out.
    commit: Commit,
}

/// The caches of one checkout.
pub struct Caches<'a> {
    context: &'a SandboxContext,
    commit: &'a Commit,
    setup: &'a [String],
    writable: &'a Writable,
    tracked: OnceLock<BTreeMap<String, String>>,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Copy,
    Move,
}

impl<'a> Caches<'a> {
    pub fn new(context: &'a SandboxContext, at: &'a Commit, spec: &'a WorkspaceSpec, writable: &'a Writable) -> Self {
        Self { context, commit: at, setup: &spec.recipe.setup, writable, tracked: OnceLock::new() }
    }

    /// Adds those of a folder's caches that hold for this commit. Each appears whole or not at all, and one that is
    /// missing only costs time. Returns whether any is among the checkout's own files.
    pub async fn fill(&self, folder: &Path, transfer: Transfer) -> Result<bool> {
        let mut is_among_files = false;
        let list: Vec<StoredCache> = folders::load_json(&folder.join(LIST)).unwrap_or_default();
        for (number, StoredCache { path, key, commit }) in list.into_iter().enumerate() {
            let is_taken = self.on_host(&path).symlink_metadata().is_ok();
            if is_taken || self.key(&path)? != Some(key) || self.may_be_stale(&path, &commit)? {
                continue;
            }
            let (stored, (root, to)) = (folder.join(number.to_string()), self.split(&path));
            folders::make(root)?;
            let placed = match transfer {
                Transfer::Move => folders::move_below(&stored, root, to),
                Transfer::Copy => {
                    let scratch = self.context.layout.scratch()?;
                    let copied = scratch.path.join("cache");
                    copy(&stored, &copied).await.and_then(|()| folders::move_below(&copied, root, to))
                }
            };
            is_among_files |= placed.is_ok() && root == self.writable.work;
        }
        Ok(is_among_files)
    }

    pub async fn fill_from_base(&self) -> Result<bool> {
        let _unchanged = self.context.base_lock.read().await;
        self.fill(&self.context.layout.base.join("caches"), Transfer::Copy).await
    }

    /// Moves the caches of a sandbox that has ended into a folder. None may hold one of the user's `copied` files.
    pub fn keep(&self, folder: &Path, copied: &BTreeSet<String>) -> Result<()> {
        // Without its list, a folder that is half removed or half written counts as empty.
        folders::remove(&folder.join(LIST))?;
        folders::remove(folder)?;
        let mut list = Vec::new();
        let is_free = |path: &String| !copied.iter().any(|file| Path::new(file).starts_with(path));
        for path in self.find().into_iter().filter(is_free) {
            let Some(key) = self.key(&path)? else { continue };
            let to = folder.join(list.len().to_string());
            folders::make(folder)?;
            fs::rename(self.on_host(&path), &to).on("keep", &to)?;
            list.push(StoredCache { path, key, commit: self.commit.clone() });
        }
        if list.is_empty() { Ok(()) } else { folders::save_json(&folder.join(LIST), &list) }
    }

    /// It follows no link, and does not look inside a cache.
    fn find(&self) -> Vec<String> {
        let (mut found, mut open) = (Vec::new(), vec![String::new(), format!("{HOME}/")]);
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(self.on_host(&folder)).into_iter().flatten().flatten() {
                let Some(path) = entry.file_name().to_str().map(|name| format!("{folder}{name}")) else { continue };
                if rule_for(&path).is_some() {
                    found.push(path);
                } else if path != HOME && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    open.push(format!("{path}/"));
                }
            }
        }
        found
    }

    /// A digest of all that must be the same where the cache is used. `None` if the path is no cache here.
    fn key(&self, path: &str) -> Result<Option<String>> {
        let tracked = self.tracked()?;
        let Some(cache) = rule_for(path).filter(|_| !tracked.contains_key(path)) else { return Ok(None) };
        // A cache must not bring back a folder that the commit has deleted.
        let owner = Path::new(path).ancestors().filter_map(Path::to_str).find(|folder| tracked.contains_key(*folder));
        let mut digest = Sha256::new_with_prefix(owner.unwrap_or_default());
        if !cache.inputs.is_empty() {
            let copies_sources = self.copies_sources(cache)?;
            let files = tracked.iter().filter(|(path, _)| copies_sources || has_name(path, &cache.inputs));
            let files = files.flat_map(|(path, id)| [path, id]);
            self.setup.iter().chain(files).for_each(|part| digest.update(format!("\0{part}")));
        }
        Ok(Some(hex::encode(digest.finalize())))
    }

    /// Whether a manifest has the installer copy a package from the repository, which it then never refreshes.
    fn copies_sources(&self, cache: &Cache) -> Result<bool> {
        let Some(LocalCopy { manifest, marks }) = &cache.local_copy else { return Ok(false) };
        for path in self.tracked()?.keys().filter(|path| path.rsplit('/').next() == Some(manifest)) {
            let content = self.context.repo.file_at(self.commit, path)?.unwrap_or_default();
            if marks.iter().any(|mark| text::decode(&content).contains(mark)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Installers and generators write a source's product again, but never remove that of a source which is gone.
    /// Offline, they could not start anew.
    fn may_be_stale(&self, path: &str, made_at: &Commit) -> Result<bool> {
        let (repo, tracked) = (&self.context.repo, self.tracked()?);
        let Some(cache) = rule_for(path) else { return Ok(true) };
        let is_installed = !cache.inputs.is_empty() && !self.context.settings.offline;
        if made_at == self.commit || !(is_installed || tracked.keys().any(|path| has_name(path, &cache.generators))) {
            return Ok(false);
        }
        Ok(repo.resolve(made_at.as_str())?.is_none()
            || repo.entries_at(made_at)?.keys().any(|path| !tracked.contains_key(path)))
    }

    fn tracked(&self) -> Result<&BTreeMap<String, String>> {
        match self.tracked.get() {
            Some(tracked) => Ok(tracked),
            None => self.context.repo.entries_at(self.commit).map(|entries| self.tracked.get_or_init(|| entries)),
        }
    }

    fn on_host(&self, path: &str) -> PathBuf {
        let (root, rest) = self.split(path);
        root.join(rest)
    }

    /// The host's folder that a cache's path starts from, and the rest of the path.
    fn split<'p>(&self, path: &'p str) -> (&Path, &'p Path) {
        match Path::new(path).strip_prefix(HOME) {
            Ok(rest) => (&self.writable.home, rest),
            Err(_) => (&self.writable.work, Path::new(path)),
        }
    }
}

fn has_name(path: &str, patterns: &[String]) -> bool {
    path.split('/').any(|name| patterns.iter().any(|pattern| matches_pattern(pattern, name)))
}

/// A link matches as a folder does, so no cache ever lies beyond another.
fn rule_for(path: &str) -> Option<&'static Cache> {
    POLICY.caches.get(PATTERNS.iter().position(|patterns| patterns.matched(path, false).is_ignore())?)
}

async fn copy(from: &Path, to: &Path) -> io::Result<()> {
    // `-a` copies links as links, and keeps the times that build tools go by.
    let mut copy = tokio::process::Command::new("cp");
    copy.args(["-aT", "--reflink=auto", "--"]).arg(from).arg(to).stderr(Stdio::null()).kill_on_drop(true);
    if copy.status().await?.success() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
}

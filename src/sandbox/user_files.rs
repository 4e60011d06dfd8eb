//! What a sandbox gets from the user's machine beside the commits: git's settings, the hooks and the files to copy.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::content::Content;
use super::hooks::{self, COMMIT_HOOKS};
use super::policy::matches_pattern;
use super::submodules::{self, Submodule};
use crate::config::expand_home;
use crate::config::sandbox::RepoFile;
use crate::error::{IoContext, Result, SandboxError};
use crate::git::Repo;
use crate::text;
use crate::workflow::Commit;

/// The most that `sandbox.copy` takes from one file.
const MAX_COPIED: u64 = 4 << 20;

/// The user's settings that decide how files become objects.
const SHARED_SETTINGS: [&str; 7] =
    ["core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "filter.*", "hooks.*", "i18n.commitencoding"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UserFiles {
    /// In git's order.
    pub git_settings: Vec<(String, String)>,
    pub name: Option<String>,
    pub email: Option<String>,
    /// The user's ignore rules, and then the repository's own.
    pub excludes: Content,
    pub attributes: Content,
    /// The repository's `info/attributes`, which outrank those among its files.
    pub own_attributes: Content,
    pub hooks: Hooks,
    pub copied: Vec<(RepoFile, Content)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hooks {
    /// The path of their folder from the top, if it lies among the checkout's files.
    pub in_checkout: Option<String>,
    pub files: Vec<HookFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookFile {
    /// From the hooks' folder.
    pub path: RepoFile,
    pub mode: u32,
    pub content: Content,
}

impl UserFiles {
    pub fn read(repo: &Repo, home: &Path, copy: &[RepoFile], base: &Commit) -> Result<Self> {
        let mut settings = repo.settings()?;
        let setting = |name: &str| settings.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
        let path = |name| {
            let path = setting(name).filter(|path| !path.is_empty())?;
            Some(repo.root().join(expand_home(path, home)))
        };
        let read = |path: PathBuf| fs::read(path).unwrap_or_default();
        let users = |key, default| read(path(key).unwrap_or_else(|| home.join(".config/git").join(default)));
        let own = |name| read(repo.common_dir().join(name));
        Ok(Self {
            name: setting("user.name"),
            email: setting("user.email"),
            excludes: Content([users("core.excludesfile", "ignore"), own("info/exclude")].join(&b'\n')),
            attributes: Content(users("core.attributesfile", "attributes")),
            own_attributes: Content(own("info/attributes")),
            hooks: Hooks::read(repo, path("core.hookspath"))?,
            copied: files_to_copy(repo, copy, base)?,
            git_settings: {
                settings.retain(|(name, _)| SHARED_SETTINGS.iter().any(|pattern| matches_pattern(pattern, name)));
                settings
            },
        })
    }

    pub fn has_lfs_filter(&self) -> bool {
        self.git_settings.iter().any(|(name, _)| name == "filter.lfs.clean")
    }

    pub fn copied_paths(&self) -> BTreeSet<String> {
        self.copied.iter().map(|(path, _)| path.0.clone()).collect()
    }
}

impl Hooks {
    fn read(repo: &Repo, named: Option<PathBuf>) -> Result<Self> {
        let within = named.as_ref().and_then(|folder| folder.strip_prefix(repo.root()).ok());
        let in_checkout = within.filter(|path| !path.starts_with(".git")).and_then(Path::to_str).map(str::to_owned);
        let folder = named.unwrap_or_else(|| repo.common_dir().join("hooks"));
        let (mut walk, mut files) = (ignore::WalkBuilder::new(&folder), Vec::new());
        let walk = walk.standard_filters(false).follow_links(true).max_depth(Some(3)).build();
        for hook in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = hook.path().strip_prefix(&folder).ok().and_then(Path::to_str).unwrap_or_default();
            if let Some(path) = RepoFile::try_from(name.to_owned()).ok().filter(|_| !name.ends_with(".sample")) {
                let mode = fs::metadata(hook.path()).on("read", hook.path())?.permissions().mode();
                files.push(HookFile { path, mode, content: Content(fs::read(hook.path()).on("read", hook.path())?) });
            }
        }
        Ok(Self { in_checkout, files })
    }

    /// A folder in the checkout may be one that `setup` makes.
    pub fn may_exist(&self) -> bool {
        self.in_checkout.is_some() || self.for_commits().next().is_some()
    }

    /// The commands that install what they call.
    pub fn setup(&self) -> Vec<String> {
        let mut commands = self.for_commits().map(|hook| hooks::setup_for(&text::decode(&hook.content.0)));
        commands.find(|commands| !commands.is_empty()).into_iter().flatten().map(|&command| command.into()).collect()
    }

    fn for_commits(&self) -> impl Iterator<Item = &HookFile> {
        self.files.iter().filter(|file| COMMIT_HOOKS.iter().any(|(name, _)| file.path.0 == *name))
    }
}

/// The settings hold for all the user's repositories, so a file that this one lacks or tracks is passed over.
fn files_to_copy(repo: &Repo, names: &[RepoFile], base: &Commit) -> Result<Vec<(RepoFile, Content)>> {
    let mut files = Vec::new();
    for name in names {
        let path = repo.root().join(&name.0);
        let Ok(facts) = fs::metadata(&path) else { continue };
        if !facts.is_file() || facts.len() > MAX_COPIED {
            return Err(SandboxError::BadCopy { path: name.0.clone() }.into());
        }
        if repo.file_at(base, &name.0)?.is_none() {
            files.push((name.clone(), Content(fs::read(&path).on("read", &path)?)));
        }
    }
    Ok(files)
}

/// Why a commit must not be used, though git made it. `given` are the submodules that its sandbox began with.
pub fn commit_refusal(
    repo: &Repo,
    commit: &Commit,
    copied: &BTreeSet<String>,
    given: &[Submodule],
) -> Result<Option<SandboxError>> {
    for path in copied {
        if repo.file_at(commit, path)?.is_some() {
            return Ok(Some(SandboxError::CopyCommitted { path: path.clone() }));
        }
    }
    let is_unknown = |one: &Submodule| one.source.git_dir().is_none() && !given.contains(one);
    let unknown = submodules::list(repo, commit)?.into_iter().find(is_unknown);
    Ok(unknown.map(|Submodule { path, .. }| SandboxError::SubmoduleMoved { path }))
}

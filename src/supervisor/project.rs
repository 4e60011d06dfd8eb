//! The repository that a command runs in, and its settings.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::{self, Folders, Limits, RepoConfig, RepoPath, UserConfig, UserFile};
use crate::error::{IoContext, Result, TaskError};
use crate::git::change::ObjectReader;
use crate::git::{self, Repo};
use crate::keys::{self, Keyring};
use crate::review;
use crate::roles::RepoContext;
use crate::secrets::HeldKeys;
use crate::store::{Scope, Store};
use crate::text;
use crate::workflow::{Commit, RepoState, Strategy, Task, TaskId};

#[derive(Clone, Debug)]
pub struct Project {
    pub repo: Repo,
    pub folders: Folders,
}

/// Differs once either settings file has been saved, or the base has other settings.
#[derive(PartialEq)]
pub(super) struct SettingsStamp {
    saved: [Option<SystemTime>; 2],
    on_base: Option<Vec<u8>>,
}

impl Project {
    pub fn here() -> Result<Self> {
        Self::at(&std::env::current_dir().on("find", "the current directory")?)
    }

    /// A developer wrote what is in a task's worktree, so from there this is the user's own checkout.
    pub fn at(directory: &Path) -> Result<Self> {
        let (mut repo, folders) = (Repo::discover(directory)?, Folders::locate()?);
        let is_in_state = |path: &Path| within_state(&folders, path).is_some();
        if is_in_state(directory) || is_in_state(repo.root()) {
            let own = Repo::discover(repo.common_dir()).ok();
            repo = own
                .filter(|own| !is_in_state(own.root()) && !is_in_state(own.common_dir()))
                .ok_or(TaskError::InsideWorktree)?;
        }
        Ok(Self { repo: repo.read_in_bursts(), folders })
    }

    /// Refuses a directory in a task's worktree, for a command that would read the files or the `HEAD` there.
    pub fn check_own(&self, directory: &Path) -> Result<()> {
        let Some(inside) = within_state(&self.folders, directory) else { return Ok(()) };
        let task = inside.iter().find_map(|name| name.to_str().filter(|name| name.starts_with("PM-"))?.parse().ok());
        Err(TaskError::DevelopersFiles { task: task.map(|TaskId(number)| number) }.into())
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.repo.private_dir())
    }

    /// The general settings, combined with this repository's own table.
    pub fn user_config(&self) -> Result<UserConfig> {
        let own = self.repo.common_dir().canonicalize().on("find", self.repo.common_dir())?;
        UserFile::load(&self.folders)?.for_repository(|path| Self::named_by(path, &self.folders).as_ref() == Some(&own))
    }

    /// The git directory of the repository at exactly that path, which all its worktrees share.
    pub fn named_by(path: &RepoPath, folders: &Folders) -> Option<PathBuf> {
        ObjectReader::open_at(&path.folder(&folders.home))?.1.canonicalize().ok()
    }

    /// For a page or a card, which is drawn even while the settings don't parse.
    pub fn held_keys(&self) -> HeldKeys {
        Keyring::new(UserFile::load(&self.folders).unwrap_or_default().general(), &keys::from_environment).without_gh()
    }

    /// From the user's checkout. They come from the base instead while that holds a task's commits, or is on
    /// another branch that has no settings of its own.
    pub fn settings(&self) -> Result<RepoConfig> {
        self.settings_with(&self.store()?.repo_state()?)
    }

    fn settings_with(&self, repo_state: &RepoState) -> Result<RepoConfig> {
        match self.base_beneath_checkout(repo_state)? {
            Some(base) => review::settings_at(&self.repo, &base),
            None => Ok(config::file::read(&self.repo.root().join(RepoConfig::PATH))?.unwrap_or_default()),
        }
    }

    /// For a page or a card, which is drawn even while the settings don't parse. No word is taken then.
    pub fn usual_strategy(&self) -> Strategy {
        self.settings().unwrap_or_default().merge
    }

    pub fn limits(&self) -> Result<Limits> {
        Ok(self.user_config()?.limits.tightened(self.settings()?.limits))
    }

    /// The base's commit, if the checkout is not to be asked.
    fn base_beneath_checkout(&self, repo_state: &RepoState) -> Result<Option<Commit>> {
        let (Some(base), Some(here)) = (&repo_state.base, self.repo.resolve("HEAD")?) else {
            return Ok(None);
        };
        let branch = self.branch_at("HEAD", "refs/heads/")?.unwrap_or_default();
        if branch == *base {
            return Ok(None);
        }
        let mut holds_task = branch.starts_with(Task::BRANCH_PREFIX);
        let mut beneath = self.repo.branch_tip(base)?;
        for task in self.store()?.state(Scope::UNFINISHED)?.live_tasks() {
            if let Some((position, head)) = task.position().zip(task.head_commit())
                && let Some(shared) = self.repo.merge_base(&here, head)?
                && !self.repo.contains(&position.base, &shared)?
            {
                holds_task = true;
                beneath.get_or_insert_with(|| position.base.clone());
            }
        }
        let Some(beneath) = beneath else { return Ok(None) };
        Ok((holds_task || !self.has_own_settings(&here, &beneath)?).then_some(beneath))
    }

    /// Settings that are as they were when the branch left the base are only an older copy of the base's.
    fn has_own_settings(&self, here: &Commit, base: &Commit) -> Result<bool> {
        let path = self.repo.root().join(RepoConfig::PATH);
        if !path.exists() {
            return Ok(false);
        }
        let Some(parting) = self.repo.merge_base(here, base)? else { return Ok(true) };
        let Some(inherited) = self.repo.file_at(&parting, RepoConfig::PATH)? else { return Ok(true) };
        // By lines, since git may have changed their ends in the checkout.
        Ok(text::decode(&std::fs::read(&path).on("read", &path)?).lines().ne(text::decode(&inherited).lines()))
    }

    fn branch_at(&self, symbolic: &str, prefix: &str) -> Result<Option<String>> {
        Ok(self.repo.symbolic_target(symbolic)?.and_then(|target| target.strip_prefix(prefix).map(str::to_owned)))
    }

    pub fn context(&self, repo_state: &RepoState) -> Result<RepoContext> {
        let (config, settings) = (self.user_config()?, self.settings_with(repo_state)?);
        let base = self.base(&settings, repo_state)?;
        Ok(RepoContext::new(self.repo.clone(), self.folders.clone(), config, settings, base))
    }

    pub(super) fn settings_stamp(&self, repo_state: &RepoState) -> SettingsStamp {
        let files = [self.folders.config_file(), self.repo.root().join(RepoConfig::PATH)];
        let on_base =
            || self.repo.file_at(&self.repo.branch_tip(repo_state.base.as_ref()?).ok()??, RepoConfig::PATH).ok()?;
        SettingsStamp { saved: files.map(|file| file.metadata().ok()?.modified().ok()), on_base: on_base() }
    }

    fn base(&self, settings: &RepoConfig, repo_state: &RepoState) -> Result<String> {
        let origins = self.branch_at("refs/remotes/origin/HEAD", "refs/remotes/origin/")?;
        let base =
            settings.base.clone().or(origins).or(repo_state.base.clone()).or(self.branch_at("HEAD", "refs/heads/")?);
        let base = base.ok_or(TaskError::BaseUnknown)?;
        if git::is_branch_name(&base) { Ok(base) } else { Err(TaskError::BaseName { base }.into()) }
    }
}

/// The rest of a path that lies in rolegate's state, where the worktrees are.
fn within_state(folders: &Folders, path: &Path) -> Option<PathBuf> {
    let (path, state) = (path.canonicalize().ok()?, folders.state.canonicalize().ok()?);
    path.strip_prefix(state).ok().map(Path::to_owned)
}

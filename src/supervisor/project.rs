//! The repository that a command runs in, and its settings.

use std::time::SystemTime;

use crate::config::{self, Folders, RepoConfig, UserConfig};
use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::roles::Workshop;
use crate::store::Store;
use crate::workflow::Board;

#[derive(Clone, Debug)]
pub struct Project {
    pub repo: Repo,
    pub folders: Folders,
}

impl Project {
    pub fn here() -> Result<Self> {
        let directory = std::env::current_dir().on("find", "the current directory")?;
        Ok(Self { repo: Repo::discover(&directory)?, folders: Folders::locate()? })
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.repo.private_dir())
    }

    pub fn user_config(&self) -> Result<UserConfig> {
        UserConfig::load(&self.folders)
    }

    /// From the user's own checkout, and never from a task's branch.
    pub fn settings(&self) -> Result<RepoConfig> {
        Ok(config::file::read(&self.repo.root().join(RepoConfig::PATH))?.unwrap_or_default())
    }

    pub fn workshop(&self, board: &Board) -> Result<Workshop> {
        let (config, settings) = (self.user_config()?, self.settings()?);
        let base = self.base(&settings, board)?;
        Ok(Workshop::new(self.repo.clone(), self.folders.clone(), config, settings, base))
    }

    /// Differs once either settings file has been saved.
    pub(super) fn settings_stamp(&self) -> [Option<SystemTime>; 2] {
        [self.folders.config_file(), self.repo.root().join(RepoConfig::PATH)]
            .map(|file| file.metadata().ok()?.modified().ok())
    }

    fn base(&self, settings: &RepoConfig, board: &Board) -> Result<String> {
        let target = |name, prefix| -> Result<_> {
            Ok(self.repo.symbolic_target(name)?.and_then(|target| target.strip_prefix(prefix).map(str::to_owned)))
        };
        let origins = target("refs/remotes/origin/HEAD", "refs/remotes/origin/")?;
        let base = settings.base.clone().or(origins).or(board.base.clone()).or(target("HEAD", "refs/heads/")?);
        let next = format!("Check out the branch that tasks should merge into, or set `base` in {}.", RepoConfig::PATH);
        match base {
            Some(base) if git2::Branch::name_is_valid(&base) == Ok(true) => Ok(base),
            Some(base) => Err(Error::wrong(format!("`{base}` can't be the name of a branch."), next)),
            None => Err(Error::wrong("No branch is checked out, so the base is unknown.", next)),
        }
    }
}

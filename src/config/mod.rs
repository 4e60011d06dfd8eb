//! The user's settings and the repository's, which have different rights.

pub mod chat;
pub mod edit;
pub mod file;
pub mod forge;
mod language;
mod limits;
pub mod models;
mod price;
mod repository;
mod repository_table;
pub mod review;
pub mod sandbox;
mod span;
pub mod workers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;

pub use language::language;
pub(crate) use language::say;
pub use limits::Limits;
pub use price::Price;
pub use repository::RepoConfig;
pub use repository_table::RepoPath;
pub use span::TimeSpan;

use self::repository_table::RepositoryTable;
use crate::error::{Result, SettingsError};

/// The user's `config.toml`: the only place that names models, keys, forges, mounts and hosts.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    pub providers: BTreeMap<String, models::Provider>,
    pub agents: BTreeMap<String, models::AgentSettings>,
    pub roles: models::Roles,
    pub limits: Limits,
    /// By the host, and port, of `origin`.
    pub forges: BTreeMap<String, forge::ForgeSettings>,
    pub sandbox: sandbox::SandboxSettings,
    /// If present, tasks run their commands there.
    pub workers: Option<workers::WorkerSettings>,
    pub review: review::ReviewSettings,
    pub bot: review::BotSettings,
    pub chat: chat::ChatSettings,
    repositories: BTreeMap<RepoPath, RepositoryTable>,
    #[serde(skip)]
    combined: Option<Box<Combined>>,
}

/// What a repository's settings were made from.
#[derive(Clone, Debug)]
struct Combined {
    table: RepoPath,
    general: UserConfig,
}

impl UserConfig {
    /// The repository's own table, if these settings include one.
    pub fn table_in_use(&self) -> Option<&RepoPath> {
        self.combined.as_ref().map(|combined| &combined.table)
    }

    /// The same settings without any repository's own table.
    pub fn general(&self) -> &Self {
        self.combined.as_ref().map_or(self, |combined| &combined.general)
    }
}

/// The user's file as it is written. Work in a repository has to own its settings, and gets them only by naming it.
#[derive(Debug, Default)]
pub struct UserFile(UserConfig);

impl UserFile {
    /// A missing file is an empty one.
    pub fn load(folders: &Folders) -> Result<Self> {
        Ok(Self(file::read(&folders.config_file())?.unwrap_or_default()))
    }

    /// For what no repository's table can change, such as a provider or the language.
    pub fn general(&self) -> &UserConfig {
        &self.0
    }

    pub fn repositories(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.repositories.keys()
    }

    /// The settings of the repository whose paths `is_this` accepts.
    pub fn for_repository(self, is_this: impl Fn(&RepoPath) -> bool) -> Result<UserConfig> {
        let Self(mut general) = self;
        let mut own = std::mem::take(&mut general.repositories).into_iter().filter(|(path, _)| is_this(path));
        let Some((table, RepositoryTable { sandbox, limits, roles })) = own.next() else { return Ok(general) };
        if let Some((other, _)) = own.next() {
            return Err(SettingsError::RepositoryTwice { one: table.table(), other: other.table() }.into());
        }
        Ok(UserConfig {
            sandbox: general.sandbox.clone().with(sandbox),
            limits: general.limits.with(limits),
            roles: general.roles.clone().with(roles),
            combined: Some(Box::new(Combined { table, general: general.clone() })),
            ..general
        })
    }
}

/// rolegate's own folders under the user's XDG directories.
#[derive(Clone, Debug)]
pub struct Folders {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
}

impl Folders {
    pub fn locate() -> Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().map_err(|_| SettingsError::NoHome)?;
        Ok(Self {
            home: xdg.home_dir().to_owned(),
            config: xdg.config_dir().join("rolegate"),
            state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("rolegate"),
            cache: xdg.cache_dir().join("rolegate"),
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}

/// Fills in a leading `~`, as a shell would.
pub fn expand_home(path: impl AsRef<Path>, home: &Path) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest).components().collect())
}

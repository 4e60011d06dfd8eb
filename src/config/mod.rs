//! The user's settings and the repository's, which have different rights.

pub mod chat;
pub mod edit;
pub mod file;
pub mod forge;
mod limits;
pub mod models;
mod price;
mod repository;
pub mod review;
pub mod sandbox;
mod span;

use std::collections::BTreeMap;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use serde::Deserialize;

pub use limits::Limits;
pub use price::Price;
pub use repository::RepoConfig;
pub use span::TimeSpan;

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
    pub review: review::ReviewSettings,
    pub bot: review::BotSettings,
    pub chat: chat::ChatSettings,
}

impl UserConfig {
    /// A missing file is an empty one.
    pub fn load(folders: &Folders) -> Result<Self> {
        Ok(file::read(&folders.config_file())?.unwrap_or_default())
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

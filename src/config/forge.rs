//! One forge, and the account that rolegate uses there.

use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use super::TimeSpan;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgeSettings {
    pub kind: ForgeKind,
    /// By default, the usual place for that kind of forge on the host.
    pub api_url: Option<Url>,
    /// On GitHub, with neither this nor `app`, the token comes from `gh`.
    pub token_env: Option<String>,
    pub app: Option<AppSettings>,
    pub webhook_secret_env: Option<String>,
    /// Whose comment on a PR counts as the user's word.
    #[serde(default)]
    pub approvers: Vec<String>,
    /// Where `serve` reviews other people's PRs, as `org/name`.
    #[serde(default)]
    pub review_repos: Vec<String>,
    /// How often `serve` asks the forge what has changed.
    #[serde(default = "every_minute")]
    pub poll: TimeSpan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ForgeKind {
    Github,
    Gitea,
    Local,
}

/// A GitHub App that is installed on the repository.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AppSettings {
    pub id: u64,
    /// The PEM file that GitHub issued.
    private_key_file: PathBuf,
}

impl AppSettings {
    /// With `~` as the user's home.
    pub fn key_file(&self) -> PathBuf {
        super::expand_home(&self.private_key_file, &std::env::home_dir().unwrap_or_default())
    }
}

fn every_minute() -> TimeSpan {
    TimeSpan::seconds(60)
}

//! The repository's `.pm/config.toml`, which can name sandboxed commands and tighten the rules.

use serde::Deserialize;

use super::limits::Tightening;
use crate::policy::Narrowing;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RepoConfig {
    pub base: Option<String>,
    /// Inferred from the base's manifests if absent, as are the checks.
    pub setup: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    /// Globs of files that are not reviewed.
    pub skip: Vec<String>,
    /// A pattern with `{id}` and `{title}`.
    pub pr_title: Option<String>,
    pub limits: Tightening,
    pub deny: Narrowing,
}

impl RepoConfig {
    pub const PATH: &str = ".pm/config.toml";
}

//! `[repositories."PATH"]` in the user's file: what one repository gets beside the general tables.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::limits::PartialLimits;
use super::models::PartialRoles;
use super::sandbox::PartialSandbox;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RepositoryTable {
    pub sandbox: PartialSandbox,
    pub limits: PartialLimits,
    pub roles: PartialRoles,
}

/// A repository's path as the user spelt it. It is text, since `a` and `a/` are one path and yet two tables.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
pub struct RepoPath(String);

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if Path::new(&path).is_absolute() || Path::new(&path).starts_with("~") {
            return Ok(Self(path));
        }
        Err(format!("`{path}` under [repositories] is not a path that starts with `/` or `~/`"))
    }
}

impl RepoPath {
    pub fn of(folder: &Path) -> Self {
        Self(folder.display().to_string())
    }

    /// With `~` as the user's home.
    pub fn folder(&self, home: &Path) -> PathBuf {
        super::expand_home(&self.0, home)
    }

    /// The name of its table as TOML spells it, such as `repositories."~/src/shop"`.
    pub fn table(&self) -> String {
        format!("repositories.{}", toml_edit::Key::new(&self.0).display_repr())
    }
}

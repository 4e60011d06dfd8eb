//! The repository's `.pm/config.toml`, which can name sandboxed commands and tighten the rules.

use ignore::gitignore::GitignoreBuilder;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::limits::Tightening;
use crate::policy::Narrowing;
use crate::text;
use crate::workflow::{Strategy, TaskId};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RepoConfig {
    pub base: Option<String>,
    /// Inferred from the base's manifests if absent, as are the checks.
    pub setup: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    /// Commands that are kept running in each sandbox that runs code.
    pub services: Vec<String>,
    /// What `try` runs. Inferred too, unless it is empty.
    pub start: Option<String>,
    /// Globs of files that are not reviewed.
    #[serde(deserialize_with = "globs")]
    pub skip: Vec<String>,
    /// A pattern with `{id}` and `{title}`.
    #[serde(deserialize_with = "title_pattern")]
    pub pr_title: Option<String>,
    /// What a word that names no strategy does.
    pub merge: Strategy,
    pub limits: Tightening,
    pub deny: Narrowing,
}

impl RepoConfig {
    pub const PATH: &str = ".pm/config.toml";

    /// A PR's title, which is also the subject of the commit that lands.
    pub fn subject(&self, task: TaskId, title: &str) -> String {
        let pattern = self.pr_title.as_deref().unwrap_or("{title} ({id})");
        text::one_line(&pattern.replace("{id}", &task.to_string()).replace("{title}", title))
    }
}

/// A wrong one would otherwise show only at the review, once the developer's tokens are spent.
fn globs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let globs = Vec::<String>::deserialize(input)?;
    for glob in &globs {
        GitignoreBuilder::new(".").allow_unclosed_class(false).add_line(None, glob).map_err(D::Error::custom)?;
    }
    Ok(globs)
}

fn title_pattern<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let pattern = String::deserialize(input)?;
    let rest = pattern.replace("{id}", "").replace("{title}", "");
    if rest == pattern || rest.contains(['{', '}']) {
        return Err(D::Error::custom("`pr_title` needs `{id}` or `{title}`, and knows no other field"));
    }
    Ok(Some(pattern))
}

//! How deep a review goes, and what it looks for.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    pub depth: Depth,
    /// How many packs are reviewed side by side.
    pub parallel: NonZeroUsize,
    /// More words that mark a path as risky.
    pub risky: Vec<String>,
    /// The user's own lenses: a name, and what to look for.
    pub lenses: BTreeMap<String, String>,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self {
            depth: Depth::default(),
            parallel: const { NonZeroUsize::new(4).unwrap() },
            risky: Vec::new(),
            lenses: BTreeMap::new(),
        }
    }
}

/// How deeply the bot reviews other people's PRs, by what set the review off.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BotSettings {
    pub opened: Depth,
    pub reopened: Depth,
    /// A draft became ready for review.
    pub ready: Depth,
    pub pushed: Depth,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// Defects and security, and only what would block a merge
    Light,
    /// Every lens
    #[default]
    Full,
}

//! How deeply the bot reviews other people's PRs, by what set the review off.

use serde::Deserialize;

use super::review::Depth;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BotSettings {
    pub opened: Depth,
    pub reopened: Depth,
    /// A draft became ready for review.
    pub ready: Depth,
    pub pushed: Depth,
}

//! How the chat speaks, how it calls for attention, and whether the PM asks before it starts work.

use serde::Deserialize;

use crate::language::Language;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChatSettings {
    /// By default, the locale's.
    pub language: Option<Language>,
    pub bell: bool,
    /// A shell command, run when a task comes to wait for the user.
    pub notify: Option<String>,
    pub plans: Plans,
}

/// What becomes of the PM's plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plans {
    Start,
    Ask,
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self { language: None, bell: true, notify: None, plans: Plans::Start }
    }
}

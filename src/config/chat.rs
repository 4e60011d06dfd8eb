//! How the chat speaks, and how it calls for attention.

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
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self { language: None, bell: true, notify: None }
    }
}

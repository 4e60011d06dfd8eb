//! How each kind of agent is started, and how its output is read.

mod acp;
mod claude;
mod codex;
mod command;
mod driver;
mod opencode;

pub use driver::{Driver, RunSpec, drive};

use crate::config::models::AgentKind;

pub fn of(kind: AgentKind) -> Option<&'static dyn Driver> {
    Some(match kind {
        AgentKind::ClaudeCode => &claude::ClaudeCode,
        AgentKind::Codex => &codex::Codex,
        AgentKind::OpenCode => &opencode::OpenCode,
        AgentKind::Acp => &acp::Acp,
        AgentKind::Command => &command::Command,
        AgentKind::Builtin => return None,
    })
}

//! Git between a sandbox and the user's repository. The host never runs it on anything that an agent could write.

mod checkpoint;
mod commands;
pub mod entry;
mod hooks;
mod import;
pub mod private;
mod setup_output;

pub use commands::{SandboxGit, UserInputs, catch_git};
pub use hooks::copy_hooks;

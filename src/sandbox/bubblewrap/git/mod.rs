//! Git between a sandbox and the user's repository. The host never runs it on anything that a worker could write.

mod checkpoint;
pub mod entry;
mod hooks;
mod import;
pub mod private;
mod setup_output;
mod worker;

pub use hooks::copy_hooks;
pub use worker::{SandboxGit, UserInputs, catch_git};

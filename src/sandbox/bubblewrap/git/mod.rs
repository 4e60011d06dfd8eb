//! Git between a sandbox and the user's repository. The host never runs it on anything that a worker could write.

mod checkpoint;
pub mod entry;
mod import;
pub mod private;
pub mod submodules;
mod worker;

pub use worker::{SandboxGit, UserInputs, catch_git};

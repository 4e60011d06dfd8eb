//! Git across the sandbox's wall. The host never runs it on anything that a worker could write.

mod checkpoint;
pub mod entry;
mod lfs;
mod pack;
pub mod private;
pub mod submodules;
mod worker;

pub use worker::{WorkerGit, failed};

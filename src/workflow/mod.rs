//! The rules of a task's life, as pure functions. Nothing here does I/O.

mod ids;
mod usage;
pub mod verdict;

pub use ids::{Commit, ModelName, Strategy, TaskId};
pub use usage::Usage;

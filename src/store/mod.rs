//! What rolegate remembers, in SQLite files in the repository's git directory.

pub mod database;
pub mod findings;

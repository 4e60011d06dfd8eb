//! The file tools, alike for a commit and for a directory inside a sandbox. Each outcome is for the model to read.

mod change;
mod document;
mod lines;
mod nearest;
mod path;
mod query;
mod rewrite;
mod source;

use serde::{Deserialize, Serialize};

pub use change::{Edit, LineEnds, Write};
pub use path::ROOT;
pub use query::{Glob, Grep, Query, Read};
pub use source::{CommitFiles, Directory, FileSource};

/// The most that one call returns.
pub const MAX_OUTPUT: usize = 30_000;

/// A call of any tool that works on a sandbox's files.
#[derive(Serialize, Deserialize)]
pub enum FileTool {
    Query(Query),
    Write(Write),
    Edit(Edit),
}

impl FileTool {
    pub fn changed_path(&self) -> Option<&str> {
        match self {
            Self::Query(_) => None,
            Self::Write(Write { path, .. }) | Self::Edit(Edit { path, .. }) => Some(path),
        }
    }

    pub fn answer(self, files: &Directory) -> Result<String, String> {
        match self {
            Self::Query(query) => query.answer(files),
            Self::Write(write) => write.apply(files),
            Self::Edit(edit) => edit.apply(files),
        }
    }
}

//! The file tools, alike for a commit and for a directory inside a sandbox. Each outcome is for the model to read.

mod change;
mod document;
mod image;
mod lines;
mod nearest;
mod path;
mod query;
mod rewrite;
mod source;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

pub use self::image::{Format as ImageFormat, Image, is_image};
pub use change::{Edit, LineEnds, Write};
pub use path::{ROOT, follow_links};
pub use query::{Glob, Grep, Query, Read};
pub use source::{CommitFiles, Directory, FileSource};

/// The most that one call returns.
pub const MAX_OUTPUT: usize = 30_000;

/// What a tool has for the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub text: String,
    pub image: Option<Image>,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, image: None }
    }
}

/// A call of any tool that works on a sandbox's files.
#[derive(Clone, Serialize, Deserialize)]
pub enum FileTool {
    Query(Query),
    Write(Write),
    Edit(Edit),
    /// Checks that the file at this path is a sound image. The output's text is all of it, in base64.
    ExportImage(String),
}

impl FileTool {
    pub fn changed_path(&self) -> Option<&str> {
        match self {
            Self::Query(_) | Self::ExportImage(_) => None,
            Self::Write(Write { path, .. }) | Self::Edit(Edit { path, .. }) => Some(path),
        }
    }

    pub fn answer(self, files: &Directory) -> Result<Output, String> {
        match self {
            Self::Query(query) => query.answer(files),
            Self::Write(write) => write.apply(files).map(Output::from),
            Self::Edit(edit) => edit.apply(files).map(Output::from),
            Self::ExportImage(path) => {
                let bytes = files.bytes(&path)?;
                Image::check(&path, &bytes).map(|()| BASE64_STANDARD.encode(bytes).into())
            }
        }
    }
}

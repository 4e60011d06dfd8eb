//! A move of a branch, and the folder that it is prepared in.

use std::fs;
use std::path::PathBuf;

use crate::error::{Error, GitError, IoContext, Result};
use crate::workflow::Commit;

pub struct FastForward<'a> {
    pub branch: &'a str,
    pub from: Option<&'a Commit>,
    pub to: &'a Commit,
}

impl FastForward<'_> {
    pub fn failed(&self, error: Error) -> Error {
        GitError::BranchNotMoved { branch: self.branch.into(), inner: error.cause }.into()
    }
}

/// The folder of one try.
#[derive(Clone, Default)]
pub struct Staging(pub PathBuf);

impl Staging {
    pub fn create(folder: PathBuf) -> Result<Self> {
        let staging = Self(folder);
        fs::create_dir_all(staging.new_files()).on("create", &staging.0)?;
        Ok(staging)
    }

    pub fn new_files(&self) -> PathBuf {
        self.0.join("new")
    }

    pub fn old_files(&self) -> PathBuf {
        self.0.join("old")
    }

    pub fn new_index(&self) -> PathBuf {
        self.0.join("new-index")
    }

    pub fn old_index(&self) -> PathBuf {
        self.0.join("old-index")
    }
}

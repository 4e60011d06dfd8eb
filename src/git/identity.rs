//! Names a clone's folder under the user's state directory.
//!
//! A path alone would hand a new clone the worktrees of an old one at the same place, and lose them in a move.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::Repo;
use crate::digest;
use crate::error::{IoContext, Result};

const FILE: &str = "rolegate/key";

impl Repo {
    /// Until a supervisor has claimed a key, there are no tasks, and the path will do.
    pub fn key(&self) -> String {
        let claimed = recorded(&self.common_dir).filter(|(_, place)| *place == self.common_dir);
        claimed.map_or_else(|| digest::short(self.common_dir.as_os_str().as_encoded_bytes(), 8), |(key, _)| key)
    }

    /// A clone that was moved keeps its key. A new one, or a copy, gets its own.
    pub fn claim_key(&self) -> Result<()> {
        let key = match recorded(&self.common_dir) {
            Some((_, place)) if place == self.common_dir => return Ok(()),
            Some((key, place)) if recorded(&place).is_none_or(|(original, _)| original != key) => key,
            _ => hex::encode(rand::random::<[u8; 8]>()),
        };
        let path = self.common_dir.join(FILE);
        let mut file = AtomicWriteFile::open(&path).on("write", &path)?;
        write!(file, "{key}\n{}", self.common_dir.display()).and_then(|()| file.commit()).on("write", &path)
    }
}

/// The key, and where the git directory was when it was claimed.
fn recorded(common_dir: &Path) -> Option<(String, PathBuf)> {
    let text = fs::read_to_string(common_dir.join(FILE)).ok()?;
    let (key, place) = text.split_once('\n').filter(|(key, _)| key.len() == 16 && hex::decode(key).is_ok())?;
    Some((key.to_owned(), place.into()))
}

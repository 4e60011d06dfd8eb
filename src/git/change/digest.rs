//! Hashes what a change does. The log stores these digests, so the same change must always get the same one.

use sha2::{Digest, Sha256};

use super::{Delta, FileVersion, ObjectReader};
use crate::error::Result;
use crate::git::Repo;
use crate::workflow::{Commit, FileChange};

impl Repo {
    pub fn change_digest(&self, from: &Commit, to: &Commit) -> Result<String> {
        let changes = ObjectReader::open(self)?;
        changes.digest(&changes.all_deltas(from, to)?)
    }

    /// In the order of their paths. A renamed file is listed under both names, and the two share their `lines`.
    pub fn file_changes(&self, from: &Commit, to: &Commit) -> Result<Vec<FileChange>> {
        let (changes, mut files) = (ObjectReader::open(self)?, Vec::new());
        for delta in changes.all_deltas(from, to)? {
            let lines = changes.digest(std::slice::from_ref(&delta))?;
            let mut paths = Vec::from_iter([&delta.old, &delta.new].into_iter().flatten().map(|version| &version.path));
            paths.dedup();
            for path in paths {
                let at =
                    |side: &Option<FileVersion>| side.as_ref().filter(|one| one.path == *path).map(FileVersion::entry);
                files.push(FileChange {
                    path: path.clone(),
                    before: at(&delta.old),
                    after: at(&delta.new),
                    lines: lines.clone(),
                });
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }
}

impl ObjectReader {
    fn digest(&self, deltas: &[Delta]) -> Result<String> {
        let mut hasher = Sha256::new();
        for delta in deltas {
            hasher.update(self.edit(delta, 0)?.0);
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

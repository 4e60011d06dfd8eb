//! The repositories that the user has worked in. Each one's state folder names its git directory.

use std::fs;
use std::path::PathBuf;

use super::Project;
use crate::config::Folders;
use crate::git::Repo;
use crate::sandbox;

const FILE: &str = "repository.json";

impl Project {
    /// A failure only leaves it out of [`Self::all`], until the next supervisor starts.
    pub(super) fn make_known(&self) {
        let (file, place) = (self.folders.state.join(self.repo.key()).join(FILE), self.repo.common_dir());
        if sandbox::load_json::<PathBuf>(&file).as_deref() != Some(place) {
            let _ = sandbox::save_json(&file, &place);
        }
    }

    /// By their paths. One that was removed is left out, and so is one that was moved, until it is used again.
    pub fn all(folders: &Folders) -> Vec<Self> {
        let known = fs::read_dir(&folders.state).into_iter().flatten().flatten().filter_map(|folder| {
            let repo = Repo::discover(&sandbox::load_json::<PathBuf>(&folder.path().join(FILE))?).ok()?;
            (folder.file_name() == repo.key().as_str()).then(|| Self { repo, folders: folders.clone() })
        });
        let mut known = Vec::from_iter(known);
        known.sort_by(|one, other| one.repo.root().cmp(other.repo.root()));
        known
    }
}

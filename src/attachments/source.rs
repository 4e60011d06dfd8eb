//! Lets `read`, `grep` and `glob` find attachments where a sandbox has them, for a model that reads a commit.

use std::path::{Path, PathBuf};

use super::{Attachments, FOLDER, path_for_models};
use crate::files::FileSource;
use crate::secrets::HeldKeys;
use crate::workflow::Attachment;

pub struct WithAttachments<'a> {
    pub files: &'a dyn FileSource,
    pub store: Attachments,
    pub attachments: &'a [Attachment],
    pub held: &'a HeldKeys,
}

impl FileSource for WithAttachments<'_> {
    fn paths(&self) -> Result<Vec<String>, String> {
        self.files.paths()
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        match self.attachments.iter().find(|attachment| path_for_models(attachment) == path) {
            Some(attachment) => self.store.masked(attachment, self.held),
            None if Path::new(path).starts_with(FOLDER) => {
                Err(format!("{path} is not an attachment. `glob` lists those in {FOLDER}."))
            }
            None => self.files.bytes(path),
        }
    }

    fn link(&self, path: &str) -> Option<PathBuf> {
        self.files.link(path)
    }

    fn unlisted(&self, path: &str) -> Vec<String> {
        let attached = self.attachments.iter().map(path_for_models).filter(|one| Path::new(one).starts_with(path));
        attached.chain(self.files.unlisted(path)).collect()
    }
}

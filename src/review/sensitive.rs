//! What whoever merges a change should be told of: the secrets that it adds, and the files that govern later work.

use std::collections::BTreeSet;
use std::path::Path;

use super::secrets;
use crate::error::Result;
use crate::forge::outgoing::is_ci_file;
use crate::git::Repo;
use crate::git::change::ObjectReader;
use crate::instructions::Instructions;
use crate::language::Language;
use crate::messages::review::{SensitiveFiles, sensitive_files};
use crate::secrets::{HeldKeys, Masker};
use crate::workflow::{Change, Task};

#[derive(Default)]
pub struct SensitiveChanges {
    files: SensitiveFiles,
    /// The same files under their present names. A renamed one may be sensitive by its old name alone.
    flagged: BTreeSet<String>,
}

impl SensitiveChanges {
    pub fn of(repo: &Repo, task: &Task, held: HeldKeys) -> Result<Self> {
        let Some((start, head)) = task.change().map(Change::range) else { return Ok(Self::default()) };
        let (objects, masker) = (ObjectReader::open(repo)?, Masker::new(held));
        let instructions = Instructions::read(repo, start)?;
        let Self { mut files, mut flagged } = Self::default();
        for delta in objects.deltas(start, head)? {
            if let Some(first) = secrets::added(&objects, &masker, &delta)?.into_iter().next() {
                files.secrets.push((delta.path().to_owned(), first.line, first.rule));
                flagged.insert(delta.path().to_owned());
            }
            for path in delta.old.iter().chain(&delta.new).map(|version| &version.path) {
                let lower = path.to_ascii_lowercase();
                let is_named_so = matches!(lower.rsplit('/').next(), Some("agents.md" | "claude.md"));
                let kinds = [
                    (&mut files.settings, Path::new(&lower).starts_with(".pm")),
                    (&mut files.ci, is_ci_file(path)),
                    (&mut files.instructions, is_named_so || instructions.depend_on(path)),
                ];
                for (named, _) in kinds.into_iter().filter(|(_, applies)| *applies) {
                    named.extend((named.last() != Some(path)).then(|| path.clone()));
                    flagged.insert(delta.path().to_owned());
                }
            }
        }
        Ok(Self { files, flagged })
    }

    pub fn covers(&self, path: &str) -> bool {
        self.flagged.contains(path)
    }

    pub fn sentences(&self, language: Language) -> Vec<String> {
        sensitive_files(&self.files, language)
    }
}

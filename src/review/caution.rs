//! What whoever merges a change should be told of: the secrets that it adds, and the files that govern later work.

use std::path::Path;

use super::secrets::{self, AddedSecret};
use crate::error::Result;
use crate::forge::outgoing::is_ci_file;
use crate::git::Repo;
use crate::git::change::{Delta, ObjectReader};
use crate::language::{Language, tr};
use crate::secrets::{HeldKeys, Masker};
use crate::workflow::{Change, Task};

#[derive(Clone, Copy)]
enum Caution {
    Settings,
    Ci,
    Instructions,
}

impl Caution {
    const ALL: [Self; 3] = [Self::Settings, Self::Ci, Self::Instructions];

    fn covers(self, path: &str) -> bool {
        let lower = path.to_ascii_lowercase();
        match self {
            Self::Settings => Path::new(&lower).starts_with(".pm"),
            Self::Ci => is_ci_file(path),
            Self::Instructions => matches!(lower.rsplit('/').next(), Some("agents.md" | "claude.md")),
        }
    }

    fn name(self, language: Language) -> String {
        match self {
            Self::Settings => tr!(language, "rolegate's settings", " rolegate 的设置"),
            Self::Ci => tr!(language, "what CI runs", " CI 运行的内容"),
            Self::Instructions => tr!(language, "what later agents are told", "给后续智能体的指令"),
        }
    }
}

#[derive(Default)]
pub struct Cautions {
    /// The files that a [`Caution`] covers, under their old name or their new one.
    governing: Vec<Delta>,
    secrets: Vec<AddedSecret>,
}

impl Cautions {
    pub fn of(repo: &Repo, task: &Task, held: HeldKeys) -> Result<Self> {
        let mut cautions = Self::default();
        let Some((start, head)) = task.change().map(Change::range) else { return Ok(cautions) };
        let (changes, masker) = (ObjectReader::open(repo)?, Masker::new(held));
        for delta in changes.deltas(start, head)? {
            cautions.secrets.extend(secrets::added(&changes, &masker, &delta)?);
            if names(&delta).any(|path| Caution::ALL.iter().any(|caution| caution.covers(path))) {
                cautions.governing.push(delta);
            }
        }
        Ok(cautions)
    }

    /// Whether the changed file at this path is flagged.
    pub fn covers(&self, path: &str) -> bool {
        self.governing.iter().any(|delta| delta.path() == path) || self.secrets.iter().any(|one| one.path == path)
    }

    /// A sentence for each kind, which names every file of that kind.
    pub fn sentences(&self, language: Language) -> Vec<String> {
        let edits = |caution: Caution| {
            let mut found: Vec<_> = self.governing.iter().flat_map(names).filter(|path| caution.covers(path)).collect();
            found.dedup();
            let (what, named) = (caution.name(language), language.list(&found));
            (!found.is_empty()).then(|| tr!(language, "It edits {what}: {named}", "它修改了{what}：{named}"))
        };
        self.secrets_sentence(language).into_iter().chain(Caution::ALL.into_iter().filter_map(edits)).collect()
    }

    /// The first secret of each file.
    fn secrets_sentence(&self, language: Language) -> Option<String> {
        let firsts = self.secrets.chunk_by(|one, next| one.path == next.path).map(|in_file| &in_file[0]);
        let named = language.list(firsts.map(|one| format!("{}:{} ({})", one.path, one.line, one.rule)));
        (!self.secrets.is_empty())
            .then(|| tr!(language, "It adds what looks like a secret: {named}", "它加入了疑似密钥的内容：{named}"))
    }
}

fn names(delta: &Delta) -> impl Iterator<Item = &str> {
    delta.old.iter().chain(&delta.new).map(|version| version.path.as_str())
}

//! The files in a change that govern later work, which whoever merges it should be told of.

use std::path::Path;

use crate::error::Result;
use crate::forge::outgoing::is_ci_file;
use crate::git::Repo;
use crate::git::change::Changes;
use crate::language::{Language, tr};
use crate::workflow::Task;

const PATHS_NAMED: usize = 12;

#[derive(Clone, Copy)]
enum Caution {
    Settings,
    Ci,
    Instructions,
}

impl Caution {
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

/// A sentence for each kind, however long the list of files is. A renamed file counts under both names.
pub fn cautions(repo: &Repo, task: &Task, language: Language) -> Result<Vec<String>> {
    let Some((footing, head)) = task.footing.as_ref().zip(task.head_commit()) else { return Ok(Vec::new()) };
    let versions =
        Changes::open(repo)?.deltas(&footing.start, head)?.into_iter().flat_map(|delta| [delta.old, delta.new]);
    let mut paths: Vec<_> = versions.flatten().map(|version| version.path).collect();
    paths.dedup();
    let sentence = |caution: Caution| {
        let found: Vec<_> = paths.iter().filter(|path| caution.covers(path)).take(PATHS_NAMED).collect();
        let (what, named) = (caution.name(language), language.list(&found));
        (!found.is_empty()).then(|| tr!(language, "It edits {what}: {named}", "它修改了{what}：{named}"))
    };
    Ok([Caution::Settings, Caution::Ci, Caution::Instructions].into_iter().filter_map(sentence).collect())
}

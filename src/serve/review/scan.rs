//! Which files a scan reads, and what it remembers of an earlier try.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, IoContext, Kind, Result};
use crate::git::change::ObjectReader;
use crate::git::{FileKind, Repo};
use crate::review::{Assignment, Batch, Journal, Scan};
use crate::store::findings::Findings;
use crate::workflow::ModelName;
use crate::workflow::verdict::Verdict;

#[derive(Clone, Debug, clap::Args)]
pub struct ScanOptions {
    /// Files and folders [default: the whole repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Which files are read together
    #[arg(long, value_enum, default_value_t = Batch::Language)]
    batch: Batch,
    /// Ask for no plan before a large file
    #[arg(long)]
    no_plan: bool,
    /// Keep each lens's finding apart, duplicates too
    #[arg(long)]
    no_merge: bool,
    /// Leave out the last call, which sums up the findings
    #[arg(long)]
    no_summary: bool,
    /// Forget what an unfinished scan of these paths has read
    #[arg(long, conflicts_with = "preview")]
    restart: bool,
}

impl ScanOptions {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths, batch: Batch::Language, no_plan: false, no_merge: false, no_summary: false, restart: false }
    }

    pub(super) fn plan(self, repo: &Repo, assignment: &Assignment, max_tokens: u64) -> Result<Plan> {
        let paths = self.paths.iter().map(|path| from_root(repo, path)).collect::<Result<Vec<_>>>()?;
        check_that_each_holds_files(repo, assignment, &paths)?;
        let (plan, merge, summary) = (!self.no_plan, !self.no_merge, !self.no_summary);
        Ok(Plan { scan: Scan { paths, batch: self.batch, plan, merge, summary, max_tokens }, restart: self.restart })
    }
}

pub(super) struct Plan {
    pub scan: Scan,
    restart: bool,
}

impl Plan {
    pub fn journal(&self, repo: &Repo, model: &ModelName) -> Result<Stored> {
        let store = Mutex::new(Findings::open(&repo.private_dir())?);
        let journal = Stored { name: format!("{model}\n{}", self.scan.paths.join("\n")), store };
        if self.restart {
            journal.forget()?;
        }
        Ok(journal)
    }
}

/// A path is given from the current directory. A link to a file is scanned as the link that git tracks.
pub(super) fn from_root(repo: &Repo, given: &Path) -> Result<String> {
    let whole = match (std::path::absolute(given).on("scan", given)?, given.file_name()) {
        (path, Some(name)) if path.is_symlink() && !path.is_dir() => {
            path.with_file_name("").canonicalize().map(|folder| folder.join(name))
        }
        (path, _) => path.canonicalize(),
    };
    let (whole, root) = (whole.on("scan", given)?, repo.root().canonicalize().on("find", repo.root())?);
    let outside = |_| {
        Error::wrong(format!("{} is outside this repository.", given.display()), "Run the scan from inside its own.")
    };
    Ok(whole.strip_prefix(root).map_err(outside)?.to_string_lossy().into_owned())
}

/// A scan of an ignored folder would otherwise read nothing, and pass.
fn check_that_each_holds_files(repo: &Repo, assignment: &Assignment, paths: &[String]) -> Result<()> {
    let changes = ObjectReader::open(repo)?;
    for path in paths.iter().filter(|path| !path.is_empty()) {
        let is_withheld = assignment.withheld.iter().any(|file| Path::new(&file.path).starts_with(path));
        if !is_withheld && !changes.entry(&assignment.to, path).is_ok_and(|entry| entry.kind() != FileKind::Submodule) {
            let cause = format!("There is nothing to scan in {path}: it is empty, ignored by git, or in a submodule.");
            return Err(Error::wrong(cause, "Name files that `git status` or `git ls-files` lists."));
        }
    }
    Ok(())
}

pub(super) struct Stored {
    name: String,
    store: Mutex<Findings>,
}

impl Stored {
    /// Only an unfinished scan is kept. A refusal voids the scan, and so what it has read.
    pub fn close(self, outcome: &Result<Verdict>) -> Result<()> {
        let is_over = match outcome {
            Ok(verdict) => verdict.coverage.failed.is_empty(),
            Err(error) => error.kind == Kind::Refused,
        };
        if is_over { self.forget() } else { Ok(()) }
    }

    fn store(&self) -> MutexGuard<'_, Findings> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn forget(&self) -> Result<()> {
        self.store().forget_scan(&self.name)
    }
}

impl Journal for Stored {
    fn recall(&self, key: &str) -> Result<Option<String>> {
        self.store().scan_report(&self.name, key)
    }

    fn keep(&self, key: &str, report: &str) -> Result<()> {
        self.store().keep_scan_report(&self.name, key, report)
    }
}

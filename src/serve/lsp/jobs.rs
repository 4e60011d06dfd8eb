//! The reviews under way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use futures::future::{FutureExt, LocalBoxFuture, select_all};
use gen_lsp_types::MessageType;
use sha2::{Digest, Sha256};

use super::editor::Editor;
use super::findings::TrackedFinding;
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::language::Language;
use crate::review::{Progress, ScanOptions, Subject};
use crate::supervisor::{Project, ReviewOptions, StandaloneReview};
use crate::workflow::Commit;
use crate::workflow::verdict::Verdict;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    /// The uncommitted change of the repository with this root.
    Change(PathBuf),
    /// One file's part of it.
    Saved(PathBuf),
    Scan(PathBuf),
}

pub type Outcome = Result<(Verdict, Vec<TrackedFinding>)>;

#[derive(Default)]
pub struct Jobs {
    running: HashMap<Job, LocalBoxFuture<'static, (Job, Outcome)>>,
    /// `HEAD` and the file's digest at each file's last review on save, unless that failed.
    saved: HashMap<Job, (Option<Commit>, Vec<u8>)>,
}

impl Jobs {
    /// An earlier run of the same job is dropped, since it reads older code.
    pub fn start(&mut self, job: Job, editor: Editor) {
        self.running.insert(job.clone(), async move { (job.clone(), job.run(editor).await) }.boxed_local());
    }

    /// Editors also save a file that has not changed, and each review costs tokens.
    pub fn start_if_changed(&mut self, file: PathBuf, repo: &Repo, editor: Editor) {
        let digest = Sha256::digest(std::fs::read(&file).unwrap_or_default()).to_vec();
        let (job, version) = (Job::Saved(file), (repo.resolve("HEAD").ok().flatten(), digest));
        if self.saved.insert(job.clone(), version.clone()) != Some(version) {
            self.start(job, editor);
        }
    }

    /// `None` once none is running.
    pub async fn next(&mut self) -> Option<(Job, Outcome)> {
        let ((job, outcome), ..) = (!self.running.is_empty()).then(|| select_all(self.running.values_mut()))?.await;
        self.running.remove(&job);
        if !outcome.as_ref().is_ok_and(|(verdict, _)| verdict.is_complete()) {
            self.saved.remove(&job);
        }
        Some((job, outcome))
    }
}

impl Job {
    /// Whether its progress is shown, or only logged.
    pub fn message_type(&self) -> MessageType {
        if matches!(self, Self::Saved(_)) { MessageType::Log } else { MessageType::Info }
    }

    pub fn path(&self) -> &Path {
        let (Self::Change(path) | Self::Saved(path) | Self::Scan(path)) = self;
        path
    }

    async fn run(&self, editor: Editor) -> Outcome {
        let subject = match self.clone() {
            Self::Change(_) => Subject::Uncommitted,
            Self::Saved(file) => Subject::UncommittedIn(file),
            Self::Scan(file) => Subject::Files(ScanOptions { paths: vec![file], ..ScanOptions::default() }),
        };
        let review = StandaloneReview::open(&folder_of(self.path())?, subject, ReviewOptions::default()).await?;
        let show = |words: &String| editor.show(self.message_type(), words);
        let progress = |progress: Progress<'_>| progress.message(Language::English).iter().for_each(show);
        let verdict = review.run(&progress).await?.verdict;
        let tracked = verdict.findings().map(|finding| TrackedFinding::new(finding, &review.request));
        tracked.collect::<Result<_>>().map(|tracked| (verdict, tracked))
    }
}

/// The user's own checkout that holds a file or a folder, with every link in its root resolved.
pub fn repo_of(path: &Path) -> Result<Repo> {
    let folder = folder_of(path)?;
    let project = Project::at(&folder)?;
    project.check_own(&folder).map(|()| project.repo)
}

fn folder_of(path: &Path) -> Result<PathBuf> {
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
    folder.canonicalize().on("find", folder)
}

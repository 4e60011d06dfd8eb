//! The reviews under way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use futures::future::{AbortHandle, Abortable, FutureExt, LocalBoxFuture};
use futures::stream::FuturesUnordered;
use gen_lsp_types::MessageType;
use sha2::{Digest, Sha256};

use super::editor::Editor;
use super::findings::TrackedFinding;
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::serve::review::{Follower, Review, ScanOptions, Subject, Terms};
use crate::supervisor::Project;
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

pub struct Finished {
    pub job: Job,
    pub outcome: Result<(Verdict, Vec<TrackedFinding>)>,
}

#[derive(Default)]
pub struct Jobs {
    running: FuturesUnordered<Abortable<LocalBoxFuture<'static, Finished>>>,
    handles: HashMap<Job, AbortHandle>,
    /// `HEAD` and the file's digest at each file's last review on save, unless that failed.
    saved: HashMap<Job, (Option<Commit>, Vec<u8>)>,
}

impl Jobs {
    /// An earlier run of the same job is dropped, since it reads older code.
    pub fn start(&mut self, job: Job, editor: Editor) {
        let (handle, registration) = AbortHandle::new_pair();
        self.handles.insert(job.clone(), handle).iter().for_each(AbortHandle::abort);
        let run = async move { Finished { outcome: job.run(editor).await, job } };
        self.running.push(Abortable::new(run.boxed_local(), registration));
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
    pub async fn next(&mut self) -> Option<Finished> {
        loop {
            if let Ok(finished) = self.running.next().await? {
                self.handles.remove(&finished.job);
                if !finished.outcome.as_ref().is_ok_and(|(verdict, _)| verdict.coverage.failed.is_empty()) {
                    self.saved.remove(&finished.job);
                }
                return Some(finished);
            }
        }
    }

    pub fn stop_all(&mut self) {
        *self = Self::default();
    }
}

impl Job {
    /// Whether its progress is shown, or only logged.
    pub fn message_type(&self) -> MessageType {
        if matches!(self, Self::Saved(_)) { MessageType::Log } else { MessageType::Info }
    }

    pub fn is_scan(&self) -> bool {
        matches!(self, Self::Scan(_))
    }

    pub fn path(&self) -> &Path {
        let (Self::Change(path) | Self::Saved(path) | Self::Scan(path)) = self;
        path
    }

    async fn run(&self, editor: Editor) -> Result<(Verdict, Vec<TrackedFinding>)> {
        let subject = match self.clone() {
            Self::Change(_) => Subject::Uncommitted,
            Self::Saved(file) => Subject::UncommittedIn(file),
            Self::Scan(file) => Subject::Files(ScanOptions::of(vec![file])),
        };
        let review = Review::open(&folder_of(self.path())?, subject, Terms::default()).await?;
        let verdict = review.run(&ProgressMessages { editor, message_type: self.message_type() }).await?;
        let tracked = verdict.findings().map(|finding| TrackedFinding::new(finding, &review, self.is_scan()));
        let tracked = tracked.collect::<Result<_>>()?;
        Ok((verdict, tracked))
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

struct ProgressMessages {
    editor: Editor,
    message_type: MessageType,
}

impl Follower for ProgressMessages {
    fn say(&self, words: &str) {
        self.editor.show(self.message_type, words);
    }
}

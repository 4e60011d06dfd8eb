//! The reviews under way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use futures::future::{AbortHandle, Abortable, FutureExt, LocalBoxFuture};
use futures::stream::FuturesUnordered;
use lsp_types::MessageType;

use super::editor::Editor;
use super::findings::Pinned;
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::serve::review::{Follower, Review, ScanOptions, Subject, Terms};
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
    pub outcome: Result<(Verdict, Vec<Pinned>)>,
}

#[derive(Default)]
pub struct Jobs {
    running: FuturesUnordered<Abortable<LocalBoxFuture<'static, Finished>>>,
    handles: HashMap<Job, AbortHandle>,
}

impl Jobs {
    /// An earlier run of the same job is dropped, since it reads older code.
    pub fn start(&mut self, job: Job, editor: Editor) {
        let (handle, registration) = AbortHandle::new_pair();
        self.handles.insert(job.clone(), handle).iter().for_each(AbortHandle::abort);
        let run = async move { Finished { outcome: job.run(editor).await, job } };
        self.running.push(Abortable::new(run.boxed_local(), registration));
    }

    /// `None` once none is running.
    pub async fn next(&mut self) -> Option<Finished> {
        loop {
            if let Ok(finished) = self.running.next().await? {
                self.handles.remove(&finished.job);
                return Some(finished);
            }
        }
    }

    pub fn stop_all(&mut self) {
        *self = Self::default();
    }
}

impl Job {
    /// How loudly to report on it, if nothing goes wrong.
    pub fn volume(&self) -> MessageType {
        if matches!(self, Self::Saved(_)) { MessageType::LOG } else { MessageType::INFO }
    }

    pub fn is_scan(&self) -> bool {
        matches!(self, Self::Scan(_))
    }

    pub fn path(&self) -> &Path {
        let (Self::Change(path) | Self::Saved(path) | Self::Scan(path)) = self;
        path
    }

    async fn run(&self, editor: Editor) -> Result<(Verdict, Vec<Pinned>)> {
        let subject = match self.clone() {
            Self::Change(_) => Subject::Uncommitted,
            Self::Saved(file) => Subject::UncommittedIn(file),
            Self::Scan(file) => Subject::Files(ScanOptions::of(vec![file])),
        };
        let review = Review::open(repo_of(self.path())?, subject, Terms::default()).await?;
        let verdict = review.run(&News { editor, volume: self.volume() }).await?;
        let pinned = verdict.findings().map(|finding| Pinned::new(finding, &review, self.is_scan()));
        let pinned = pinned.collect::<Result<_>>()?;
        Ok((verdict, pinned))
    }
}

/// The repository that holds a file or a folder, with every link in its root resolved.
pub fn repo_of(path: &Path) -> Result<Repo> {
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
    Repo::discover(&folder.canonicalize().on("find", folder)?)
}

struct News {
    editor: Editor,
    volume: MessageType,
}

impl Follower for News {
    fn say(&self, words: &str) {
        self.editor.tell(self.volume, words);
    }
}

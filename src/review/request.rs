//! What to review, and who may not.

use std::path::{Path, PathBuf};

use crate::agent::team;
use crate::attachments::Shown;
use crate::config::review::Depth;
use crate::config::{Folders, UserConfig};
use crate::error::{Result, ReviewError, TaskError};
use crate::git::Repo;
use crate::instructions::Instructions;
use crate::workflow::verdict::{Rounds, Unread};
use crate::workflow::{Attachment, Commit, ModelName};

#[derive(Clone, Debug)]
pub struct ReviewRequest {
    pub repo: Repo,
    pub from: Commit,
    pub to: Commit,
    /// What the user calls the change.
    pub name: String,
    /// Where the skip list, the rules, the attributes and the instructions come from.
    pub trusted: Commit,
    pub depth: Depth,
    /// A task's title and body. It turns on the acceptance lens.
    pub task: Option<String>,
    /// A PR's description, or the user's own words about the change.
    pub background: Vec<String>,
    /// The commands that the engine saw pass on `to`.
    pub passed_checks: Vec<String>,
    /// A task's attachments and its developer's screenshots, which the reading tools find.
    pub attachments: Vec<Attachment>,
    /// What is told of them. Only the conversation with the acceptance lens is sent the images.
    pub shown: Shown,
    /// The user's own standing instructions. A stranger's PR gets none, since it could have them quoted in public.
    pub standing: String,
    /// Since then the base may have been merged in, or the history rewritten.
    pub earlier: Option<Rounds>,
    /// The author's answers to the last round's blockers.
    pub replies: Vec<String>,
    /// The models that must not review, such as those that wrote the change.
    pub excluded: Vec<ModelName>,
    /// The agent to keep from the last round, if it may still review.
    pub preferred: Option<String>,
    /// Patterns to skip, besides those in the trusted commit's settings.
    pub skip: Vec<String>,
    /// The first layer of rules.
    pub rule_file: Option<PathBuf>,
    /// Files that were kept out of `to`. They count as skipped.
    pub withheld: Vec<Unread>,
    /// A spent budget then fails the files that are left, so that what was found so far is still shown.
    pub accepts_partial: bool,
    /// Reads the files in `to` as if they were new. Its paths start at the root, and `from` has no files.
    pub scan: Option<ScanOptions>,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ScanOptions {
    /// Files and folders [default: the whole repository]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Which files are read together
    #[arg(long, value_enum, default_value_t)]
    pub batch: BatchBy,
    /// Keep every finding apart, repeats too
    #[arg(long)]
    pub no_merge: bool,
    /// Leave out the last call, which sums up the findings
    #[arg(long)]
    pub no_summary: bool,
    /// Forget what an unfinished scan of these paths has read
    #[arg(long, conflicts_with = "preview")]
    pub restart: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum BatchBy {
    #[default]
    Language,
    Directory,
}

impl ReviewRequest {
    /// A first, full review that trusts `from`.
    pub fn new(repo: &Repo, from: Commit, to: Commit) -> Self {
        Self {
            repo: repo.clone(),
            name: format!("{}..{}", from.short(), to.short()),
            trusted: from.clone(),
            from,
            to,
            depth: Depth::default(),
            task: None,
            background: Vec::new(),
            passed_checks: Vec::new(),
            attachments: Vec::new(),
            shown: Shown::default(),
            standing: String::new(),
            earlier: None,
            replies: Vec::new(),
            excluded: Vec::new(),
            preferred: None,
            skip: Vec::new(),
            rule_file: None,
            withheld: Vec::new(),
            accepts_partial: false,
            scan: None,
        }
    }

    /// In a partial clone, fetches the change and the files that govern its review.
    pub async fn fetch_contents(&self) -> Result<()> {
        if !self.repo.is_partial_clone()? {
            return Ok(());
        }
        self.repo.fetch_contents(&self.repo.empty_root()?, &self.trusted, &[".pm", "*.gitattributes"]).await?;
        Instructions::load(&self.repo, &self.trusted).await?;
        self.repo.fetch_contents(&self.from, &self.to, &[]).await
    }

    /// An agent's name. A scan always gets the first, so that a resumed scan is one model's work.
    pub fn draw_reviewer<'a>(&self, config: &'a UserConfig, folders: &Folders) -> Result<&'a str> {
        config.roles.reviewers.iter().try_for_each(|name| team::settings(config, name).map(drop))?;
        let pool = team::reviewers(config, &self.excluded);
        let kept = pool.iter().copied().find(|name| self.scan.is_some() || self.preferred.as_deref() == Some(name));
        match pool.len() {
            0 if self.task.is_some() => Err(TaskError::NoOtherReviewer.into()),
            0 if !config.roles.reviewers.is_empty() => Err(ReviewError::AllExcluded.into()),
            0 => Err(ReviewError::NoReviewers { file: folders.config_file().display().to_string() }.into()),
            count => Ok(kept.unwrap_or_else(|| pool[rand::random_range(0..count)])),
        }
    }

    pub(super) fn joins_repeats(&self) -> bool {
        self.scan.as_ref().is_none_or(|scan| !scan.no_merge)
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        let starts = self.scan.as_ref().map_or(&[][..], |scan| &scan.paths);
        starts.is_empty() || starts.iter().any(|start| Path::new(path).starts_with(start))
    }
}

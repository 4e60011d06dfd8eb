//! The review pipeline, which serves the reviewer role, `review`, `scan` and the bot.
//!
//! ```text
//! select → pack → agenda │ lenses │ anchor → merge │ fact check │ verdict → output
//!          code          │ models │      code      │   model    │      code
//! ```

mod agenda;
mod anchor;
mod caution;
mod content;
mod conversation;
mod diff;
mod instructions;
mod kind;
mod lens;
mod merge;
pub mod output;
mod pack;
mod patterns;
mod piece;
mod pipeline;
mod preview;
mod prompt;
mod round;
mod rules;
mod scan;
mod secrets;
mod select;
mod sitting;
mod spacing;
mod tools;
mod uncommitted;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;

pub use agenda::Desk;
pub use caution::Cautions;
pub use instructions::instructions;
pub use output::markdown::{comment, finding_id, post};
pub use preview::{Preview, PreviewedFile, preview};
pub use scan::{Batch, Journal, Scan};
pub use secrets::masked_hunks;
pub use select::settings_at;
pub use uncommitted::uncommitted;

pub use crate::config::review::Depth;

use crate::agent::{Agent, Observer};
use crate::config::Folders;
use crate::config::review::ReviewSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::Gate;
use crate::workflow::Commit;
use crate::workflow::verdict::{Unread, Verdict};

/// Who reviews, and with what. See [`Reviewer::review`] and [`Reviewer::scan`].
pub struct Reviewer<'a> {
    pub repo: &'a Repo,
    pub agent: &'a dyn Agent,
    pub gate: &'a Gate,
    pub watcher: &'a dyn Watcher,
    pub settings: &'a ReviewSettings,
    pub folders: &'a Folders,
    pub stall: Duration,
    /// With one, the lenses are offered `bash`.
    pub shell: Option<&'a dyn Shell>,
}

/// Follows a review. Its conversations run side by side.
pub trait Watcher: Send + Sync {
    /// Asked once for each conversation. The name is unique within the review.
    fn observer(&self, conversation: &str) -> Box<dyn Observer + '_>;

    /// This many more conversations are due.
    fn expect(&self, _conversations: usize) {}

    fn ended(&self, _conversation: &str) {}
}

/// Runs commands in a throwaway checkout. Several lenses may call it at once.
#[async_trait]
pub trait Shell: Send + Sync {
    async fn run(&self, command: &str) -> Result<String, String>;
}

/// What to review.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub from: Commit,
    pub to: Commit,
    /// Where the skip list, the rules, the attributes and `AGENTS.md` come from.
    pub trusted: Commit,
    pub depth: Depth,
    /// A task's title and body. It turns on the acceptance lens.
    pub task: Option<String>,
    /// A PR's description, or the user's own words about the change.
    pub background: Option<String>,
    pub earlier: Option<Earlier>,
    /// The ids of findings that the user marked wrong.
    pub dismissed: BTreeSet<String>,
    /// The fingerprints of the secrets that the user has allowed.
    pub allowed: BTreeSet<String>,
    /// Patterns to skip, besides those in the trusted commit's settings.
    pub skip: Vec<String>,
    /// The first layer of rules.
    pub rule_file: Option<PathBuf>,
    /// Files that were kept out of `to`. They count as skipped.
    pub withheld: Vec<Unread>,
}

impl Assignment {
    /// A first, full review that trusts `from`.
    pub fn new(from: Commit, to: Commit) -> Self {
        Self {
            trusted: from.clone(),
            from,
            to,
            depth: Depth::default(),
            task: None,
            background: None,
            earlier: None,
            dismissed: BTreeSet::new(),
            allowed: BTreeSet::new(),
            skip: Vec::new(),
            rule_file: None,
            withheld: Vec::new(),
        }
    }

    /// In a partial clone, fetches the change and the files that govern its review.
    pub async fn fetch_contents(&self, repo: &Repo) -> Result<()> {
        if !repo.is_partial_clone()? {
            return Ok(());
        }
        let governing = [".pm", "AGENTS.md", "CLAUDE.md", "*.gitattributes"];
        repo.fetch_contents(&repo.empty_root()?, &self.trusted, &governing).await?;
        repo.fetch_contents(&self.from, &self.to, &[]).await
    }
}

/// The last round. Since then the base may have been merged in, or the history rewritten.
#[derive(Clone, Debug)]
pub struct Earlier {
    pub from: Commit,
    pub head: Commit,
    /// Its blockers are the open ones.
    pub verdict: Verdict,
    /// The author's answers to them.
    pub replies: Vec<String>,
    /// The ids of all the findings posted so far.
    pub reported: BTreeSet<String>,
}

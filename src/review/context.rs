//! What a caller gives a review to work with.

use std::time::Duration;

use async_trait::async_trait;

use crate::agent::{MaskedEntry, Stop};
use crate::config::{Folders, Limits, UserConfig};
use crate::error::Result;
use crate::files::{Output, Query};
use crate::git::Repo;
use crate::language::Language;
use crate::policy::{Denial, Gate};
use crate::sandbox::{CommandOutput, ShellCommand};
use crate::workflow::verdict::Dismissed;
use crate::workflow::{ModelCall, ModelName, Spend, Task};
use crate::{messages, text};

pub struct ReviewContext<'a> {
    /// The user's own, which no agent's program may come from. The bot also reviews other repositories.
    pub checkout: &'a Repo,
    pub config: &'a UserConfig,
    pub folders: &'a Folders,
    pub limits: Limits,
    pub gate: &'a Gate,
    pub store: &'a dyn ReviewStore,
    pub progress: ProgressSink<'a>,
    /// With one, the reviewer is offered `bash` and `proof`, unless the gate forbids it to run commands.
    pub shell: Option<&'a dyn Shell>,
}

/// Where a review finds the user's earlier decisions, and records its calls.
pub trait ReviewStore: Send + Sync {
    fn dismissed_findings(&self) -> Result<Dismissed>;

    fn live_tasks(&self) -> Result<Vec<Task>>;

    /// Checks the limits that the review shares with other work, such as the day's.
    fn check_shared_limits(&self) -> Result<(), Stop>;

    fn book(&self, call: &ModelCall) -> Result<()>;

    fn transcribe(&self, _conversation: &str, _entry: &MaskedEntry) {}

    /// A conversation's report from an unfinished scan. The key is made from all that the model was told.
    fn scan_report(&self, _key: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn keep_scan_report(&self, _key: &str, _report: &str) -> Result<()> {
        Ok(())
    }
}

/// A throwaway checkout, which several conversations may use at once. An error is for the model to read.
#[async_trait]
pub trait Shell: Send + Sync {
    async fn run(&self, command: &ShellCommand) -> Result<String, String>;

    /// Sees what the commit lacks, such as the dependencies' source, as far as the sandbox shows it.
    async fn query(&self, query: Query) -> Result<Output, String>;

    /// Runs the command in a new checkout, which no other command has touched.
    async fn run_in_clean_checkout(&self, command: &ShellCommand) -> Result<CommandOutput, String>;
}

pub type ProgressSink<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// What happens in a review. Its conversations run side by side, each under a name of its own.
#[derive(Clone, Copy)]
pub enum Progress<'a> {
    /// What is reviewed, and by whom.
    Started(&'a str, &'a ModelName),
    /// This many more conversations are due.
    Expected(usize),
    ConversationBegan(&'a str),
    ConversationEnded(&'a str),
    /// So many of so many, where there are several.
    PacksRead(usize, usize),
    Denied(&'a Denial),
    /// The cause, and the wait.
    Retrying(&'a str, Duration),
    Warning(&'a str),
    Finished(Spend),
}

impl Progress<'_> {
    /// `None` for what only moves a progress bar.
    pub fn message(self, language: Language) -> Option<String> {
        Some(match self {
            Self::Started(change, model) => format!("Reviewing {change} with {model}."),
            Self::PacksRead(done, total) => messages::review::packs_read(done, total, language),
            Self::Denied(denial) => denial.to_string(),
            Self::Retrying(cause, wait) => {
                format!("{} Trying again in {} s.", text::one_line(cause), wait.as_secs().max(1))
            }
            Self::Warning(warning) => text::one_line(warning),
            Self::Finished(spend) if !spend.is_empty() => messages::review::spent(spend, language),
            _ => return None,
        })
    }
}

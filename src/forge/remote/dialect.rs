//! All that differs between GitHub's API and Gitea's.

use async_trait::async_trait;
use serde_json::Value;

use super::api::{Api, Reply};
use super::ci::Check;
use super::fault::{Attempt, Fault};
use super::wire::{Comment, Pr, Reaction, Review};
use crate::error::Error;
use crate::forge::LineComment;
use crate::workflow::{Commit, Strategy};

#[async_trait]
pub trait Dialect: Send + Sync {
    async fn login(&self, api: &Api) -> Attempt<String>;

    /// Open PRs, among which are all those from this branch.
    async fn prs_from(&self, api: &Api, branch: &str) -> Attempt<Vec<Pr>>;

    /// Those of the published reviews.
    async fn line_comments(&self, api: &Api, pr: u64, reviews: &[Review]) -> Attempt<Vec<Comment>>;

    fn line_of(&self, comment: &Comment) -> Option<u32>;

    /// A comment as a new review lists it.
    fn placed(&self, comment: &LineComment, body: String) -> Value;

    async fn reactions(&self, api: &Api, line_comment: u64) -> Attempt<Vec<Reaction>>;

    async fn set_label(&self, api: &Api, pr: u64, label: &str, present: bool) -> Attempt<()>;

    /// The results that are not commit statuses.
    async fn check_runs(&self, api: &Api, commit: &Commit) -> Attempt<Vec<Check>>;

    /// The folders that the forge runs workflows from.
    fn workflow_folders(&self) -> &'static [&'static str];

    async fn merge(&self, api: &Api, order: &Order<'_>) -> Attempt<Answer>;
}

pub struct Order<'a> {
    pub pr: u64,
    pub head: &'a Commit,
    pub strategy: Strategy,
    pub subject: &'a str,
    pub rest: &'a str,
}

pub enum Answer {
    Merged,
    Queued,
    /// With the forge's reason.
    Refused(String),
}

impl Answer {
    /// A refusal, unless the reply is about something other than this merge.
    pub fn refusal(reply: &Reply) -> Attempt<Self> {
        match reply.status.as_u16() {
            400 | 403 | 405 | 409 | 422 | 423 => Ok(Self::Refused(reply.message())),
            _ => Err(reply.error().into()),
        }
    }
}

impl Order<'_> {
    /// The forge gives no answer yet.
    pub fn undecided(&self) -> Fault {
        Fault::Brief(Error::refused(
            format!("The forge has not worked out whether PR {} can be merged. It may see a conflict.", self.pr),
            "Look at the PR there, then merge again.",
        ))
    }
}

//! All that differs between GitHub's API and Gitea's.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::api::{Api, Reply};
use super::wire::{Comment, Pr, Reaction, Review};
use crate::error::Result;
use crate::forge::backend::{LineComment, Thread};
use crate::workflow::{CheckState, Commit, Strategy};

#[async_trait]
pub trait Dialect: Send + Sync {
    fn api_url(&self, website: &str) -> String;

    /// The variable that `init` writes into the settings as `token_env`.
    fn token_variable(&self, host: &str) -> Option<&'static str>;

    /// The query's name for the size of a page, and the largest size.
    fn page_size(&self) -> (&'static str, usize);

    async fn login(&self, api: &Api) -> Result<String>;

    /// Open PRs, among which are all those from this branch.
    async fn prs_from(&self, api: &Api, branch: &str) -> Result<Vec<Pr>>;

    /// Those of the published reviews.
    async fn line_comments(&self, api: &Api, pr: u64, reviews: &[Review]) -> Result<Vec<Comment>>;

    /// All those of the review at this path.
    async fn review_comments(&self, api: &Api, review: &str) -> Result<Vec<Comment>>;

    fn line_of(&self, comment: &Comment) -> Option<u32>;

    /// A comment as a new review lists it.
    fn comment_fields(&self, comment: &LineComment, body: String) -> Value;

    /// When the text of each post was last edited.
    async fn edits(&self, api: &Api, posts: &[Post<'_>]) -> Result<Vec<Option<Timestamp>>>;

    async fn own_threads(&self, api: &Api, pr: u64) -> Result<Vec<Thread>>;

    async fn resolve_thread(&self, api: &Api, id: &str) -> Result<()>;

    async fn reactions(&self, api: &Api, line_comment: u64) -> Result<Vec<Reaction>>;

    async fn set_label(&self, api: &Api, pr: u64, label: &str, present: bool) -> Result<()>;

    /// The results that are not commit statuses.
    async fn check_runs(&self, api: &Api, commit: &Commit) -> Result<Vec<Check>>;

    /// The folders that the forge runs workflows from.
    fn workflow_folders(&self) -> &'static [&'static str];

    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse>;

    async fn leave_queue(&self, api: &Api, pr: u64) -> Result<()>;
}

pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub output: String,
    /// Whether the forge's own workflows ran it.
    pub by_actions: bool,
}

/// A cancelled run, or one that awaits consent, says nothing about the code.
pub fn check_state(word: &str) -> CheckState {
    match word {
        "success" | "neutral" | "skipped" | "warning" => CheckState::Passed,
        "failure" | "error" | "timed_out" | "startup_failure" => CheckState::Failed,
        _ => CheckState::Pending,
    }
}

/// Something that an account wrote on a PR.
pub struct Post<'a> {
    /// Its id in GitHub's GraphQL.
    pub node: Option<&'a str>,
    /// When it was last updated, if that was after it was made.
    pub updated: Option<Timestamp>,
}

impl<'a> From<&'a Comment> for Post<'a> {
    fn from(comment: &'a Comment) -> Self {
        Self { node: comment.node_id.as_deref(), updated: comment.updated() }
    }
}

pub struct MergeParams<'a> {
    pub pr: u64,
    pub head: &'a Commit,
    pub strategy: Strategy,
    pub subject: &'a str,
    pub rest: &'a str,
}

pub enum MergeResponse {
    Merged,
    Queued,
    /// With the forge's reason.
    Refused(String),
}

impl MergeResponse {
    /// A refusal, unless the reply is about something other than this merge.
    pub fn refusal(reply: &Reply) -> Result<Self> {
        match reply.status.as_u16() {
            400 | 403 | 405 | 409 | 422 | 423 => Ok(Self::Refused(reply.message())),
            _ => Err(reply.error()),
        }
    }
}

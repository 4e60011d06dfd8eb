//! All that differs between GitHub's API and Gitea's.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::api::{Api, Reply};
use super::ci::Ci;
use super::permissions::Permission;
use super::rules::BranchRules;
use super::wire::{Comment, Pr, Reaction, Review};
use crate::error::Result;
use crate::forge::backend::{LeaveOutcome, LineComment, Thread};
use crate::workflow::{Commit, QueuePlace, Strategy, Want};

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

    /// All that CI has reported on a commit, less what a newer run has replaced.
    async fn ci(&self, api: &Api, commit: &Commit) -> Result<Ci>;

    /// The folders that the forge runs workflows from.
    fn workflow_folders(&self) -> &'static [&'static str];

    async fn rules(&self, api: &Api, base: &str) -> Result<BranchRules>;

    /// How the PR stands under the rules of `base`. It may still show another head or base.
    async fn standing(&self, api: &Api, pr: &Pr, head: &Commit, base: &str) -> Result<Standing>;

    /// With no bypass of the branch's rules.
    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse>;

    async fn enter_queue(&self, api: &Api, pr: &Pr, head: &Commit) -> Result<MergeResponse>;

    async fn leave_queue(&self, api: &Api, pr: &Pr) -> Result<LeaveOutcome>;

    /// Tries those permissions whose requests are this forge's own.
    async fn try_permissions(&self, api: &Api, base: &str) -> Vec<(Permission, Result<()>)>;
}

pub struct Standing {
    pub rules: BranchRules,
    /// `None` if there is no such branch. It may not be fetched.
    pub base_tip: Option<Commit>,
    pub wants: Vec<Want>,
    pub merge_state: MergeState,
    pub queue: Option<QueuePlace>,
}

/// The forge's own view of merging the head now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MergeState {
    /// Every rule is met.
    Clear,
    Blocked,
    /// The rules want the base in the head.
    Behind,
    Conflict,
    /// A conflict, unless the forge is still working it out.
    MayConflict,
    Unknown,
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
    pub base: &'a str,
    pub strategy: Strategy,
    pub subject: &'a str,
    pub rest: &'a str,
}

pub enum MergeResponse {
    Merged,
    Queued,
    /// The base takes merges only through its queue.
    NeedsQueue,
    NeedsUpdate,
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

//! What each back end implements, and what its calls take and return.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::config::review::Depth;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::{Permit, act};
use crate::secrets::Key;
use crate::workflow::verdict::{Rounds, Side};
use crate::workflow::{Commit, Ejection, Mergeability, PrComment, Strategy};

/// The label of a PR whose head rolegate has reviewed.
pub const REVIEWED_LABEL: &str = "rolegate/reviewed";

/// Each write is safe to repeat: it looks for its own earlier result first.
#[async_trait]
pub trait Forge: Send + Sync {
    /// Whether a push leaves this machine.
    fn is_remote(&self) -> bool;

    /// A branch's tip on the forge, fetched. `None` if there is no such branch.
    async fn tip(&self, branch: &str) -> Result<Option<Commit>>;

    /// Never forces.
    async fn push(&self, permit: &Permit<act::WriteBranch>, head: &Commit) -> Result<PushOutcome>;

    /// Opens the branch's PR, or brings the text and the base of the open one up to date.
    async fn publish(&self, permit: &Permit<act::OpenPr>, proposal: &PrContent<'_>) -> Result<PrLink>;

    async fn post_review(&self, permit: &Permit<act::PostReview>, review: &ReviewPost) -> Result<()>;

    /// What the newest review by rolegate's account says of the rounds so far, unless that post was edited.
    async fn posted_rounds(&self, pr: u64) -> Result<Option<PostedRounds>>;

    /// The unresolved threads that rolegate began and may resolve, and in which nobody else has written.
    async fn own_threads(&self, pr: u64) -> Result<Vec<Thread>>;

    async fn resolve_thread(&self, permit: &Permit<act::PostReview>, thread: &Thread) -> Result<()>;

    /// A comment that is posted once for its key.
    async fn answer(&self, permit: &Permit<act::AnswerWord>, key: &str, markdown: &str) -> Result<()>;

    /// The PR as it stands now, with its head and any merge commit fetched.
    /// The local forge says [`NoLocalPr`](crate::error::ForgeError::NoLocalPr) if it has no record of it.
    async fn pr_status(&self, pr: u64) -> Result<PrStatus>;

    /// For the PR at that head, under the rules of `base`, where it may not be aimed yet.
    async fn mergeability(&self, pr: u64, head: &Commit, base: &str) -> Result<Mergeability>;

    /// The names, output and logs of a commit's failed checks: those that are named, or all.
    async fn ci_failures(&self, commit: &Commit, names: Option<&[String]>) -> Result<String>;

    /// Merges that head and no other.
    async fn merge(&self, plan: &MergePlan<'_>) -> Result<MergeOutcome>;

    /// Asks for it whatever the forge shows, which may lag. A PR that is not from `branch` is left alone.
    async fn leave_queue(&self, permit: &Permit<act::LeaveQueue>, branch: &str) -> Result<LeaveOutcome>;

    /// Fast-forwards the local base to the forge's, where that is safe. Where it is not, nothing happens.
    async fn fast_forward_base(&self, permit: &Permit<act::Delete>) -> Result<()>;

    async fn close_issue(&self, permit: &Permit<act::Delete>) -> Result<()>;

    /// Closes the PR of a task that the user cancelled.
    async fn close(&self, permit: &Permit<act::Delete>) -> Result<()>;

    /// Deletes the forge's copy of the branch if it is still at `head`. PRs stacked on it are first retargeted to the base.
    async fn delete_branch(&self, permit: &Permit<act::Delete>, head: &Commit) -> Result<()>;

    /// A PR's number is refused.
    async fn issue(&self, number: u64) -> Result<Issue>;

    /// Oldest first.
    async fn issue_comments(&self, number: u64) -> Result<Vec<IssueComment>>;

    /// Those among about the `most` newest issues and PRs.
    async fn open_issues(&self, most: usize) -> Result<OpenIssues>;

    /// The account that rolegate acts as.
    async fn login(&self) -> Result<String>;

    /// The token in use, which for an App is in no setting.
    async fn token(&self) -> Result<Option<Key>>;

    /// Oldest first. Nothing is fetched.
    async fn open_prs(&self) -> Result<Vec<PullRequest>>;

    /// Anyone's PR, with its head and its base fetched.
    async fn fetch_pr(&self, pr: u64) -> Result<FetchedPr>;

    /// Adds or removes [`REVIEWED_LABEL`].
    async fn mark_reviewed(&self, permit: &Permit<act::PostReview>, reviewed: bool) -> Result<()>;

    /// Those of rolegate's line comments that someone has voted on.
    async fn comment_votes(&self, pr: u64) -> Result<Vec<CommentVotes>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PushOutcome {
    Done,
    /// Someone else has pushed. Their tip is fetched.
    Behind(Commit),
}

#[derive(Clone, Debug)]
pub struct PrContent<'a> {
    pub base: &'a str,
    pub title: &'a str,
    pub markdown: &'a str,
    /// A key, and a comment that is posted once for it.
    pub reply: Option<(&'a str, &'a str)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrLink {
    pub number: u64,
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ReviewPost {
    /// A review is posted once for each key.
    pub key: String,
    pub head: Commit,
    pub markdown: String,
    /// One that the forge can't place moves into the body.
    pub comments: Vec<LineComment>,
    /// It is hidden in the post, for whoever reviews the PR next.
    pub rounds: Option<PostedRounds>,
}

/// The reviews that a PR has had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PostedRounds {
    /// That of the last round.
    pub depth: Depth,
    #[serde(flatten)]
    pub rounds: Rounds,
}

impl PostedRounds {
    /// What a light round has read is unread for a full review. A full round counts for either.
    pub fn counts_for(&self, depth: Depth) -> bool {
        self.depth == Depth::Full || depth == Depth::Light
    }

    /// What the next review goes on from.
    pub fn before_review_at(mut self, depth: Depth) -> Rounds {
        if !self.counts_for(depth) {
            self.rounds.verdict.coverage.reviewed.clear();
        }
        self.rounds
    }
}

/// A conversation on a line.
#[derive(Clone, Debug)]
pub struct Thread {
    pub(super) id: String,
    /// Its first comment.
    pub markdown: String,
}

#[derive(Clone, Debug)]
pub struct LineComment {
    pub path: String,
    pub line: u32,
    pub side: Side,
    pub markdown: String,
}

#[derive(Clone, Debug)]
pub struct PrStatus {
    pub request: PullRequest,
    pub state: PrState,
    /// What people wrote, oldest first. rolegate's own posts are left out, and so is what came after a merge.
    pub comments: Vec<PrComment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrState {
    Open,
    Closed,
    Merged(Commit),
}

#[derive(Clone, Debug)]
pub struct MergePlan<'a> {
    pub permit: &'a Permit<act::Merge>,
    /// What passed the checks: the head, or on a server the head merged here with `base_tip`. It contains both.
    pub tested: &'a Commit,
    /// `None` in a repository with no commit yet.
    pub base_tip: Option<&'a Commit>,
    /// The commits in the head's history that are neither the task's own nor the base's. None of them may land.
    pub foreign: &'a [Commit],
    /// Whether all those belong to merged tasks, so that a replay makes nothing of them.
    pub are_foreign_merged: bool,
    pub strategy: Strategy,
    /// The subject, a blank line, and the rest with its trailers.
    pub message: &'a str,
}

impl MergePlan<'_> {
    pub(super) fn pr(&self) -> u64 {
        self.permit.target().pr
    }

    pub(super) fn head(&self) -> &Commit {
        &self.permit.target().head
    }

    pub(super) fn base(&self) -> &str {
        &self.permit.target().base
    }

    /// The message's last paragraph.
    pub(super) fn trailers(&self) -> &str {
        self.message.trim_end().rsplit_once("\n\n").map_or("", |(_, trailers)| trailers)
    }

    /// Whether the base is where the checks saw it, and what they ran on holds all of it.
    pub(super) fn is_up_to_date(&self, repo: &Repo, tip: Option<&Commit>) -> Result<bool> {
        Ok(tip == self.base_tip && tip.map_or(Ok(true), |tip| repo.contains(self.tested, tip))?)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeOutcome {
    /// Fetched, and in the local base too where that is safe.
    Merged(Commit),
    /// A merge queue has it. It is not merged until [`Forge::pr_status`] says so.
    Queued,
    HeadMoved,
    /// A merge queue that runs required checks takes the PR all the same.
    BaseMoved,
    /// The forge will merge only once the base is in the head.
    NeedsUpdate,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LeaveOutcome {
    Removed,
    /// No merge queue had the PR. With the last time that one put it out, as far as the forge shows that.
    Absent(Option<Ejection>),
}

#[derive(Debug)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub is_open: bool,
}

#[derive(Debug)]
pub struct IssueComment {
    pub author: String,
    pub body: String,
}

#[derive(Debug)]
pub struct OpenIssues {
    /// Newest first.
    pub issues: Vec<Issue>,
    /// Whether the list was read to its end.
    pub is_all: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub draft: bool,
    pub head: Commit,
    /// `None` if the head is in a fork.
    pub branch: Option<String>,
    pub base: String,
    pub url: Option<String>,
}

/// A PR whose commits are in the repository.
#[derive(Clone, Debug)]
pub struct FetchedPr {
    pub request: PullRequest,
    pub state: PrState,
    /// Where the PR's own change starts.
    pub merge_base: Commit,
}

impl FetchedPr {
    pub(super) fn new(repo: &Repo, request: PullRequest, state: PrState, base_tip: Option<Commit>) -> Result<Self> {
        // Once the base holds the head, only the base from before the merge shows where the change began.
        let before = match &state {
            PrState::Merged(landed) => repo.resolve(&format!("{landed}^"))?,
            PrState::Open | PrState::Closed => base_tip,
        };
        let shared = before.map(|before| repo.merge_base(&before, &request.head)).transpose()?.flatten();
        Ok(Self { merge_base: shared.map_or_else(|| repo.empty_root(), Ok)?, request, state })
    }
}

/// The votes on one of rolegate's line comments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommentVotes {
    pub markdown: String,
    /// Logins.
    pub up: Vec<String>,
    pub down: Vec<String>,
}

//! A forge on a server. What GitHub and Gitea share is here, and each has a [`Dialect`] for the rest.

mod api;
mod ci;
mod client;
mod comments;
mod dialect;
mod gitea;
mod github;
mod marker;
mod memory;
mod merge;
mod mergeability;
mod permissions;
mod posts;
mod rate_limit;
mod retry;
mod reviews;
mod rules;
mod wire;

use async_trait::async_trait;
use http::Method;
use serde_json::json;
use tokio::sync::{Mutex, OnceCell};
use url::Url;

pub(super) use self::client::variable;
pub(super) use self::github::GITHUB;
pub use self::permissions::{Access, Permission};
pub(super) use self::rate_limit::header;
pub use self::rules::{BranchRules, RequiredCheck};

use self::api::Api;
use self::client::Credential;
use self::dialect::Dialect;
use self::retry::with_retry;
use self::wire::Pr;
use super::backend::{
    CommentVotes, FetchedPr, Forge, Issue, IssueComment, LeaveOutcome, MergeOutcome, MergePlan, OpenIssues,
    PostedRounds, PrContent, PrLink, PrState, PrStatus, PullRequest, PushOutcome, REVIEWED_LABEL, ReviewPost, Thread,
};
use crate::config::forge::{ForgeKind, ForgeSettings};
use crate::error::{ForgeError, Kind, Result};
use crate::git::Repo;
use crate::git::remote::GitRemote;
use crate::policy::{Leftovers, Permit, act};
use crate::secrets::Key;
use crate::workflow::{Commit, Mergeability};

/// A repository on a forge that the settings name.
pub struct HostedRepo<'a> {
    /// The key under `[forges]`.
    pub host: &'a str,
    pub settings: &'a ForgeSettings,
    pub api: Url,
    /// As `org/name`.
    pub repository: String,
    pub(super) dialect: Box<dyn Dialect>,
}

/// `None` for the local forge.
pub(super) fn dialect_of(kind: ForgeKind) -> Option<Box<dyn Dialect>> {
    match kind {
        ForgeKind::Local => None,
        ForgeKind::Github => Some(Box::new(github::Github::default())),
        ForgeKind::Gitea => Some(Box::new(gitea::Gitea::default())),
    }
}

pub struct Remote {
    repo: Repo,
    git: GitRemote,
    api: Api,
    dialect: Box<dyn Dialect>,
    approvers: Vec<String>,
    me: OnceCell<String>,
    name_checked: OnceCell<()>,
    checkout_lock: Mutex<()>,
}

impl Remote {
    pub(super) fn new(repo: &Repo, git: GitRemote, hosted: HostedRepo<'_>) -> Result<Self> {
        let HostedRepo { host, settings, api, repository, dialect } = hosted;
        let (origin, credential) = (git.origin_address().cloned(), Credential::read(host, settings)?);
        Ok(Self {
            repo: repo.clone(),
            git,
            api: Api::new(dialect.page_size(), settings.kind, api, repository, origin, credential),
            dialect,
            approvers: settings.approvers.clone(),
            me: OnceCell::new(),
            name_checked: OnceCell::new(),
            checkout_lock: Mutex::new(()),
        })
    }

    async fn me(&self) -> Result<&str> {
        Ok(self.me.get_or_try_init(|| self.dialect.login(&self.api)).await?)
    }

    async fn pr(&self, number: u64) -> Result<Pr> {
        self.api.get(&format!("pulls/{number}")).await
    }

    async fn fetch_branch(&self, branch: &str) -> Result<Option<Commit>> {
        self.diagnosed(self.git.fetch_branch(&self.api.token().await?, branch).await).await
    }

    /// Gives the error of a fetch or a push its kind. All but a refusal may pass.
    async fn diagnosed<T>(&self, transferred: Result<T>) -> Result<T> {
        match transferred {
            // git can't tell a bad token from a missing scope or repository, and the API can.
            Err(error) if error.kind == Kind::Refused => {
                self.api.check_name().await.and(Err(error.of_kind(Kind::Wrong)))
            }
            other => other.map_err(|error| error.of_kind(Kind::Passing)),
        }
    }

    /// Makes sure that the repository has a commit, which `source` should hold.
    async fn fetch_commit(&self, commit: &Commit, source: &str) -> Result<()> {
        let mut sources = [source, commit.as_str()].into_iter();
        while self.repo.resolve(commit.as_str())?.is_none() {
            let source = sources.next().ok_or_else(|| ForgeError::CommitNotShown { commit: commit.short().into() })?;
            self.diagnosed(self.git.fetch_objects(&self.api.token().await?, source).await).await?;
        }
        Ok(())
    }

    /// Their commits are fetched too.
    async fn state_and_head(&self, pr: &Pr) -> Result<(PrState, Commit)> {
        // The API lags behind a push, so git settles any doubt.
        if let Some(branch) = pr.own_branch().filter(|_| pr.is_open())
            && self.git.tracked_tip(branch)?.is_none_or(|seen| seen.as_str() != pr.head.sha)
            && let Some(tip) = self.fetch_branch(branch).await?
        {
            return Ok((PrState::Open, tip));
        }
        let head = pr.head.sha.parse().map_err(|_| ForgeError::HeadNotShown { pr: pr.number })?;
        self.fetch_commit(&head, &format!("refs/pull/{}/head", pr.number)).await?;
        if pr.merged_at.is_none() {
            return Ok((if pr.is_open() { PrState::Open } else { PrState::Closed }, head));
        }
        let landed = pr.merge_commit_sha.as_deref().and_then(|id| id.parse().ok());
        let landed = landed.ok_or(ForgeError::MergeCommitNotShown { pr: pr.number })?;
        self.fetch_commit(&landed, &format!("refs/heads/{}", pr.base.branch)).await?;
        Ok((PrState::Merged(landed), head))
    }
}

#[async_trait]
impl Forge for Remote {
    fn is_remote(&self) -> bool {
        true
    }

    async fn tip(&self, branch: &str) -> Result<Option<Commit>> {
        with_retry(|| async {
            let tip = self.fetch_branch(branch).await?;
            // git may still serve a repository under its old name, and the first to fail would be a task's PR.
            self.name_checked.get_or_try_init(|| self.api.check_name()).await?;
            Ok(tip)
        })
        .await
    }

    async fn push(&self, permit: &Permit<act::WriteBranch>, head: &Commit) -> Result<PushOutcome> {
        let branch = &permit.target().0;
        with_retry(|| async {
            if self.diagnosed(self.git.push(permit, &self.api.token().await?, head).await).await? {
                return Ok(PushOutcome::Done);
            }
            let theirs = self.fetch_branch(branch).await?;
            theirs.map(PushOutcome::Behind).ok_or_else(|| ForgeError::BranchNotShown { branch: branch.into() }.into())
        })
        .await
    }

    async fn publish(&self, permit: &Permit<act::OpenPr>, content: &PrContent<'_>) -> Result<PrLink> {
        let link = with_retry(|| self.open_or_update(&permit.target().0, content)).await?;
        if let Some((key, markdown)) = content.reply {
            with_retry(|| self.comment_once(link.number, key, markdown)).await?;
        }
        Ok(link)
    }

    async fn post_review(&self, permit: &Permit<act::PostReview>, review: &ReviewPost) -> Result<()> {
        with_retry(|| self.review_once(permit.target().0, review)).await
    }

    async fn pr_status(&self, pr: u64) -> Result<PrStatus> {
        with_retry(|| async {
            // The head comes last, so that it is no older than any remark.
            let comments = self.comments(pr).await;
            // The PR's error is the one to report: for the comments of a PR that is gone, Gitea answers 500.
            let (pr, mut comments) = (self.pr(pr).await?, comments?);
            let offset = *self.api.clock_offset.lock().await;
            let merged_at = pr.merged_at.and_then(|at| at.checked_add(offset).ok());
            comments.retain(|comment| merged_at.is_none_or(|merged_at| comment.at <= merged_at));
            let (state, head) = self.state_and_head(&pr).await?;
            Ok(PrStatus { request: pr.describe(head), state, comments })
        })
        .await
    }

    async fn posted_rounds(&self, pr: u64) -> Result<Option<PostedRounds>> {
        with_retry(|| self.newest_rounds(pr)).await
    }

    async fn own_threads(&self, pr: u64) -> Result<Vec<Thread>> {
        with_retry(|| self.dialect.own_threads(&self.api, pr)).await
    }

    async fn resolve_thread(&self, _: &Permit<act::PostReview>, thread: &Thread) -> Result<()> {
        with_retry(|| self.dialect.resolve_thread(&self.api, &thread.id)).await
    }

    async fn answer(&self, permit: &Permit<act::AnswerWord>, key: &str, markdown: &str) -> Result<()> {
        with_retry(|| self.comment_once(permit.target().0, key, markdown)).await
    }

    async fn mergeability(&self, pr: u64, head: &Commit, base: &str) -> Result<Mergeability> {
        with_retry(|| self.mergeability_of(pr, head, base)).await
    }

    async fn ci_failures(&self, commit: &Commit, names: Option<&[String]>) -> Result<String> {
        with_retry(|| self.report(commit, names)).await
    }

    async fn leave_queue(&self, permit: &Permit<act::LeaveQueue>, branch: &str) -> Result<LeaveOutcome> {
        with_retry(|| async {
            let pr = self.pr(permit.target().0).await?;
            if pr.own_branch() != Some(branch) {
                return Ok(LeaveOutcome::Absent(None));
            }
            self.dialect.leave_queue(&self.api, &pr).await
        })
        .await
    }

    async fn merge(&self, plan: &MergePlan<'_>) -> Result<MergeOutcome> {
        with_retry(|| self.merge_once(plan)).await
    }

    async fn fast_forward_base(&self, permit: &Permit<act::Delete>) -> Result<()> {
        with_retry(|| self.update_local_base(permit)).await
    }

    async fn close_issue(&self, permit: &Permit<act::Delete>) -> Result<()> {
        let Some(issue) = permit.target().issue else { return Ok(()) };
        let path = format!("issues/{issue}");
        with_retry(|| self.api.write(Method::PATCH, &path, json!({ "state": "closed" }))).await.map(drop)
    }

    async fn close(&self, permit: &Permit<act::Delete>) -> Result<()> {
        let Some(pr) = permit.target().pr else { return Ok(()) };
        with_retry(|| async {
            if self.pr(pr).await?.is_open() { self.edit(pr, json!({ "state": "closed" })).await } else { Ok(()) }
        })
        .await
    }

    async fn delete_branch(&self, permit: &Permit<act::Delete>, head: &Commit) -> Result<()> {
        let Leftovers { branch, base, .. } = permit.target();
        with_retry(|| async {
            // The forge would close them along with their base.
            for stacked in self.api.list::<Pr>("pulls?state=open").await?.iter().filter(|pr| pr.base.branch == *branch)
            {
                self.retarget(stacked, base).await?;
            }
            if !self.diagnosed(self.git.delete(permit, &self.api.token().await?, head).await).await? {
                self.fetch_branch(branch).await?;
            }
            Ok(())
        })
        .await
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let path = format!("issues/{number}");
        let listed: wire::Issue = with_retry(|| self.api.get(&path)).await?;
        Ok(listed.describe().ok_or(ForgeError::NotAnIssue { number })?)
    }

    async fn issue_comments(&self, number: u64) -> Result<Vec<IssueComment>> {
        let path = format!("issues/{number}/comments");
        let comments: Vec<wire::Comment> = with_retry(|| self.api.list(&path)).await?;
        Ok(comments
            .into_iter()
            .map(|one| IssueComment { author: wire::login(&one.user).into(), body: one.body })
            .collect())
    }

    async fn open_issues(&self, most: usize) -> Result<OpenIssues> {
        let listed: Vec<wire::Issue> = with_retry(|| self.api.list_start("issues?state=open", "", most)).await?;
        let (is_all, mut issues) =
            (listed.len() < most, Vec::from_iter(listed.into_iter().filter_map(wire::Issue::describe)));
        // One that opens between two pages puts another on both.
        issues.sort_by_key(|issue| std::cmp::Reverse(issue.number));
        issues.dedup_by_key(|issue| issue.number);
        Ok(OpenIssues { issues, is_all })
    }

    async fn login(&self) -> Result<String> {
        with_retry(|| self.me()).await.map(str::to_owned)
    }

    async fn token(&self) -> Result<Option<Key>> {
        Ok(Some(Key { name: self.api.credential.source(), value: with_retry(|| self.api.token()).await? }))
    }

    async fn open_prs(&self) -> Result<Vec<PullRequest>> {
        let mut open: Vec<Pr> = with_retry(|| self.api.list("pulls?state=open")).await?;
        // A PR that opens between two pages puts another on both.
        open.sort_by_key(|pr| pr.number);
        open.dedup_by_key(|pr| pr.number);
        Ok(open.into_iter().filter_map(|pr| pr.head.sha.parse().ok().map(|head| pr.describe(head))).collect())
    }

    async fn fetch_pr(&self, pr: u64) -> Result<FetchedPr> {
        with_retry(|| async {
            let pr = self.pr(pr).await?;
            let (state, head) = self.state_and_head(&pr).await?;
            let base_tip = self.fetch_branch(&pr.base.branch).await?;
            FetchedPr::new(&self.repo, pr.describe(head), state, base_tip)
        })
        .await
    }

    async fn mark_reviewed(&self, permit: &Permit<act::PostReview>, reviewed: bool) -> Result<()> {
        with_retry(|| self.dialect.set_label(&self.api, permit.target().0, REVIEWED_LABEL, reviewed)).await
    }

    async fn comment_votes(&self, pr: u64) -> Result<Vec<CommentVotes>> {
        with_retry(|| self.votes(pr)).await
    }
}

//! The forge with no server: a PR is a branch of the user's repository, and a record beside it.
//!
//! Reviews and replies have no page to go to. `rolegate show` prints them from the event log.

mod records;

use std::sync::Mutex;

use async_trait::async_trait;

use self::records::{Record, Records};
use super::backend::{
    CommentVotes, FetchedPr, Forge, Issue, IssueComment, LeaveOutcome, MergeOutcome, MergePlan, OpenIssues,
    PostedRounds, PrContent, PrLink, PrState, PrStatus, PullRequest, PushOutcome, ReviewPost, Thread,
};
use super::merge_commits;
use crate::error::{ForgeError, Result};
use crate::git::Repo;
use crate::git::change::ObjectReader;
use crate::git::checkout::FastForwarded;
use crate::policy::{Permit, act};
use crate::secrets::Key;
use crate::sync::locked;
use crate::workflow::{Commit, Mergeability};

pub struct Local {
    repo: Repo,
    /// Opened at first use, since most commands never ask about a PR.
    records: Mutex<Option<Records>>,
    /// Kept open for its cache: each PR in a queue is looked for in the same commits of the base.
    changes: Mutex<Option<ObjectReader>>,
}

impl Local {
    pub fn new(repo: &Repo) -> Self {
        Self { repo: repo.clone(), records: Mutex::new(None), changes: Mutex::new(None) }
    }

    fn records<T>(&self, work: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        with_opened(&self.records, || Records::open(&self.repo.private_dir()), work)
    }

    fn find_merge(&self, base_tip: &Commit, head: &Commit) -> Result<Option<Commit>> {
        with_opened(&self.changes, || ObjectReader::open(&self.repo), |changes| changes.find_merge(base_tip, head))
    }

    fn record(&self, pr: u64) -> Result<Record> {
        self.records(|records| records.get(pr))
    }

    /// The commit of rolegate's own merge, if the base has it.
    fn merge_commit(&self, record: &Record) -> Result<Option<Commit>> {
        let Some(merge_commit) = &record.merge_commit else { return Ok(None) };
        // git collects a commit that never landed.
        match (self.repo.resolve(merge_commit.as_str())?, self.repo.branch_tip(&record.base)?) {
            (Some(merge_commit), Some(tip)) if self.repo.contains(&tip, &merge_commit)? => Ok(Some(merge_commit)),
            _ => Ok(None),
        }
    }

    fn merged_by_hand(&self, record: &Record, head: &Commit) -> Result<Option<Commit>> {
        let Some(base_tip) = self.repo.branch_tip(&record.base)? else { return Ok(None) };
        let Some(merge) = self.find_merge(&base_tip, head)? else { return Ok(None) };
        // The base also holds a branch that was reset to it, and the same change from another task.
        let reset = self.repo.contains(&base_tip, head)? && self.find_merge(&base_tip, &record.head)?.is_none();
        Ok((!reset && !self.records(|records| records.has_merge_commit(&merge))?).then_some(merge))
    }

    fn status_of(&self, record: Record) -> Result<PrStatus> {
        let tip = self.repo.branch_tip(&record.branch)?;
        let landed = self.merge_commit(&record)?;
        // Once a PR has ended, a branch of the same name may be another's.
        let head = tip.clone().filter(|_| landed.is_none() && !record.closed).unwrap_or_else(|| record.head.clone());
        let state = if let Some(landed) = landed {
            PrState::Merged(landed)
        } else if record.closed || self.repo.resolve(head.as_str())?.is_none() {
            PrState::Closed
        } else if let Some(merge) = self.merged_by_hand(&record, &head)? {
            PrState::Merged(merge)
        } else if tip.is_some() {
            PrState::Open
        } else {
            PrState::Closed
        };
        let Record { number, title, body, branch, base, .. } = record;
        let request = PullRequest { number, title, body, draft: false, head, branch: Some(branch), base, url: None };
        Ok(PrStatus { request, state, comments: Vec::new() })
    }
}

#[async_trait]
impl Forge for Local {
    fn is_remote(&self) -> bool {
        false
    }

    async fn tip(&self, branch: &str) -> Result<Option<Commit>> {
        self.repo.branch_tip(branch)
    }

    async fn push(&self, _: &Permit<act::WriteBranch>, _: &Commit) -> Result<PushOutcome> {
        Ok(PushOutcome::Done)
    }

    async fn publish(&self, permit: &Permit<act::OpenPr>, proposal: &PrContent<'_>) -> Result<PrLink> {
        let branch = &permit.target().0;
        let head = self.repo.branch_tip(branch)?;
        let head = head.ok_or_else(|| ForgeError::BranchGone { branch: branch.into() })?;
        let open = match self.records(|records| records.newest_of(branch))? {
            Some(record) if !record.closed && self.merge_commit(&record)?.is_none() => Some(record.number),
            _ => None,
        };
        Ok(PrLink { number: self.records(|records| records.save(open, branch, proposal, &head))?, url: None })
    }

    async fn post_review(&self, _: &Permit<act::PostReview>, _: &ReviewPost) -> Result<()> {
        Ok(())
    }

    async fn pr_status(&self, pr: u64) -> Result<PrStatus> {
        self.status_of(self.record(pr)?)
    }

    async fn posted_rounds(&self, _: u64) -> Result<Option<PostedRounds>> {
        Ok(None)
    }

    async fn own_threads(&self, _: u64) -> Result<Vec<Thread>> {
        Ok(Vec::new())
    }

    async fn resolve_thread(&self, _: &Permit<act::PostReview>, _: &Thread) -> Result<()> {
        Ok(())
    }

    async fn answer(&self, _: &Permit<act::AnswerWord>, _: &str, _: &str) -> Result<()> {
        Ok(())
    }

    async fn mergeability(&self, _: u64, _: &Commit, _: &str) -> Result<Mergeability> {
        Ok(Mergeability::default())
    }

    async fn ci_failures(&self, _: &Commit, _: Option<&[String]>) -> Result<String> {
        Ok(String::new())
    }

    async fn leave_queue(&self, _: &Permit<act::LeaveQueue>, _: &str) -> Result<LeaveOutcome> {
        Ok(LeaveOutcome::Absent(None))
    }

    async fn merge(&self, plan: &MergePlan<'_>) -> Result<MergeOutcome> {
        let record = self.record(plan.pr())?;
        if let Some(landed) = self.merge_commit(&record)? {
            return Ok(MergeOutcome::Merged(landed));
        }
        if record.closed {
            return Err(ForgeError::PrClosed { pr: plan.pr() }.into());
        }
        if self.repo.branch_tip(&record.branch)?.as_ref() != Some(plan.head()) {
            return Ok(MergeOutcome::HeadMoved);
        }
        if !plan.is_up_to_date(&self.repo, self.repo.branch_tip(plan.base())?.as_ref())? {
            return Ok(MergeOutcome::BaseMoved);
        }
        let commit = merge_commits::build(&self.repo, plan).await?;
        self.records(|records| records.record_merge_intent(plan.pr(), plan.base(), &commit))?;
        Ok(match self.repo.fast_forward(plan.permit, plan.base_tip, &commit).await? {
            FastForwarded::Done => MergeOutcome::Merged(commit),
            FastForwarded::BranchMoved => MergeOutcome::BaseMoved,
        })
    }

    async fn fast_forward_base(&self, _: &Permit<act::Delete>) -> Result<()> {
        Ok(())
    }

    async fn close_issue(&self, permit: &Permit<act::Delete>) -> Result<()> {
        permit.target().issue.map_or(Ok(()), |issue| Err(ForgeError::NoLocalIssue { issue }.into()))
    }

    async fn close(&self, permit: &Permit<act::Delete>) -> Result<()> {
        permit.target().pr.map_or(Ok(()), |pr| self.records(|records| records.close(pr)))
    }

    async fn delete_branch(&self, permit: &Permit<act::Delete>, _: &Commit) -> Result<()> {
        self.records(|records| records.retarget(&permit.target().branch, &permit.target().base))
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        Err(ForgeError::NoLocalIssue { issue: number }.into())
    }

    async fn issue_comments(&self, number: u64) -> Result<Vec<IssueComment>> {
        Err(ForgeError::NoLocalIssue { issue: number }.into())
    }

    async fn open_issues(&self, _: usize) -> Result<OpenIssues> {
        Err(ForgeError::NoLocalIssues.into())
    }

    async fn login(&self) -> Result<String> {
        Ok("rolegate".to_owned())
    }

    async fn token(&self) -> Result<Option<Key>> {
        Ok(None)
    }

    async fn open_prs(&self) -> Result<Vec<PullRequest>> {
        let mut open = Vec::new();
        for record in self.records(Records::not_closed)? {
            let PrStatus { request, state, .. } = self.status_of(record)?;
            open.extend((state == PrState::Open).then_some(request));
        }
        Ok(open)
    }

    async fn fetch_pr(&self, pr: u64) -> Result<FetchedPr> {
        let PrStatus { request, state, .. } = self.pr_status(pr).await?;
        let base_tip = self.repo.branch_tip(&request.base)?;
        FetchedPr::new(&self.repo, request, state, base_tip)
    }

    async fn mark_reviewed(&self, _: &Permit<act::PostReview>, _: bool) -> Result<()> {
        Ok(())
    }

    async fn comment_votes(&self, _: u64) -> Result<Vec<CommentVotes>> {
        Ok(Vec::new())
    }
}

fn with_opened<O, T>(
    slot: &Mutex<Option<O>>,
    open: impl FnOnce() -> Result<O>,
    work: impl FnOnce(&O) -> Result<T>,
) -> Result<T> {
    match &mut *locked(slot) {
        Some(opened) => work(opened),
        unopened => work(unopened.insert(open()?)),
    }
}

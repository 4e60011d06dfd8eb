//! Finds where a forge has put a task's change, since the base may have moved after the task's start.

use super::context::JobContext;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::Principal;
use crate::workflow::step::poll::Job;
use crate::workflow::{Change, Commit, Event};

/// For a merge that rolegate ordered. The local forge always lands a head on its start.
pub(super) fn note(cx: &JobContext<'_>, job: &Job, merged: &Commit) -> Result<()> {
    let Job { change, pr, may_be_queued, .. } = job;
    if pr.url.is_none() || (change.head.merge.is_none() && !may_be_queued) {
        return Ok(());
    }
    let base = commit_before(&cx.shared.repo, change, merged)?.filter(|base| *base != change.position.start);
    base.map_or(Ok(()), |base| cx.acting_as(Principal::Merger).record(Event::LandedOn { base }))
}

/// The merge's first parent, unless a rebase has spread the change over several commits.
fn commit_before(repo: &Repo, change: &Change, merged: &Commit) -> Result<Option<Commit>> {
    let ((start, head), ancestor) = (change.range(), |count| repo.resolve(&format!("{merged}~{count}")));
    // The result lacks what its base had already.
    let (from, to) = change.tested_range();
    let digest = repo.change_digest(from, to)?;
    for count in 1..=repo.history(head, Some(start))?.len() {
        if let Some(before) = ancestor(count)?
            && repo.change_digest(&before, merged)? == digest
        {
            return Ok(Some(before));
        }
    }
    ancestor(1)
}

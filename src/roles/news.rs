//! Finds out what people and CI have done to a task's PR and branch.

use super::desk::Desk;
use super::{site, stacking};
use crate::error::{Error, Result};
use crate::forge::{Ci, PrState};
use crate::workflow::{Carried, Commit, FORGE_CI, Footing, Move, News, Task};

/// `desk` is the developer's, since a push by hand may have to be joined with its work.
pub(super) async fn look(desk: &Desk<'_>, task: &Task) -> Result<News> {
    let forge = desk.workshop.forge().await?;
    let snapshot = forge.look(pr_number(task)?).await?;
    match snapshot.state {
        PrState::Merged(commit) => return Ok(News::Merged { commit }),
        PrState::Closed => return Ok(News::Closed),
        PrState::Open => {}
    }
    let pushed = match foreign_tip(desk, task, &snapshot.head).await? {
        Some(theirs) => Some(adopt(desk, task, &theirs).await?),
        None => None,
    };
    let mut red_ci = None;
    if pushed.is_none()
        && awaits_ci(task)
        && let Ci::Failed(output) = forge.ci(site::head(task)?).await?
    {
        red_ci = Some(output);
    }
    let comments = snapshot.remarks.into_iter().filter(|remark| !task.heard.contains(&remark.id)).collect();
    Ok(News::Open { pushed, red_ci, comments })
}

pub(super) fn pr_number(task: &Task) -> Result<u64> {
    task.pr
        .as_ref()
        .map(|pr| pr.number)
        .ok_or_else(|| Error::bug(format!("{} has no PR at a step that needs one.", task.id)))
}

/// Whether red CI on the head would be news.
fn awaits_ci(task: &Task) -> bool {
    let is_unreported = task
        .head
        .as_ref()
        .is_some_and(|head| head.published && !head.failed_checks.iter().any(|check| check == FORGE_CI));
    is_unreported && (task.consent.is_some() || (!task.developing && task.block.is_none()))
}

/// The tip of the task's branch, on the forge or here, if someone else has moved it.
async fn foreign_tip(desk: &Desk<'_>, task: &Task, pr_head: &Commit) -> Result<Option<Commit>> {
    let (repo, head, branch) = (&desk.workshop.repo, site::head(task)?, task.branch());
    // A PR can lag behind its branch, so the branch has the last word.
    let on_forge = if pr_head == head { None } else { desk.workshop.forge().await?.tip(&branch).await? };
    let is_published = task.head.as_ref().is_some_and(|head| head.published);
    for tip in on_forge.into_iter().chain(repo.branch_tip(&branch)?) {
        if tip != *head && (is_published || !repo.contains(head, &tip)?) {
            return Ok(Some(tip));
        }
    }
    Ok(None)
}

/// Makes someone else's commit the head, with any work that was not yet pushed on top of it.
pub(super) async fn adopt(desk: &Desk<'_>, task: &Task, theirs: &Commit) -> Result<(Footing, Move)> {
    let (repo, head) = (&desk.workshop.repo, site::head(task)?);
    let mut footing = site::footing(task)?.clone();
    // They may have merged the base in, or rebased onto it. That is no part of the task's own change.
    if let Some(fork) = repo.merge_base(theirs, &desk.workshop.base_commit().await?)?
        && (repo.contains(&fork, &footing.start)?
            || !(repo.contains(theirs, &footing.start)? || repo.contains(&footing.start, &fork)?))
    {
        (footing.start, footing.base) = (fork.clone(), fork);
    }
    let shared = repo
        .merge_base(head, theirs)?
        .filter(|shared| shared != head && task.head.as_ref().is_some_and(|head| !head.published));
    let (parents, moved) = match shared {
        Some(shared) => stacking::join(desk, task, &shared, theirs).await?,
        None => (vec![theirs.clone()], Move { head: theirs.clone(), carried: Carried::Nothing, conflicts: Vec::new() }),
    };
    Ok((Footing { parents, ..footing }, moved))
}

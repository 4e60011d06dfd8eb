//! Puts a checked head on its branch and its PR, unless it holds something that must not leave the machine.

use super::desk::Desk;
use super::{news, site};
use crate::error::{Error, Result};
use crate::forge::{Proposal, Pushed, outgoing};
use crate::policy::{Target, act};
use crate::workflow::{Commit, Effect, Hold, Job, News, Outcome, PullRequest, Task};
use crate::{agent, text};

const DEFAULT_TITLE: &str = "{id}: {title}";

pub(super) async fn publish(desk: &Desk<'_>, job: &Job) -> Result<Outcome> {
    let (task, repo, forge) = (&job.task, &desk.workshop.repo, desk.workshop.forge().await?);
    let (head, branch) = (site::head(task)?, task.branch());
    let may_push = desk.permit::<act::WriteBranch>(Target::Task(task.id))?;
    let may_open = desk.permit::<act::OpenPr>(Target::Task(task.id))?;
    let local = repo.branch_tip(&branch)?;
    if let Some(theirs) = &local
        && !repo.contains(head, theirs)?
    {
        return pushed_by_hand(desk, task, theirs).await;
    }
    if forge.is_remote() {
        let holds = holds(desk, task, head).await?;
        if !holds.is_empty() {
            return Ok(Outcome::Held(holds));
        }
    }

    desk.intend(Effect::Push)?;
    if local.as_ref() != Some(head) {
        repo.move_branch(&may_push, &branch, head, local.as_ref()).await?;
    }
    if let Pushed::Behind(theirs) = forge.push(&may_push, &branch, head).await? {
        return pushed_by_hand(desk, task, &theirs).await;
    }

    desk.intend(Effect::PullRequest)?;
    let title = desk.workshop.settings.pr_title.as_deref().unwrap_or(DEFAULT_TITLE);
    let title = text::one_line(&title.replace("{id}", &task.id.to_string()).replace("{title}", &task.title));
    let base = job.stack.last().map_or(&desk.workshop.base, |beneath| &beneath.branch);
    let pr = forge
        .publish(&may_open, &Proposal { branch: &branch, base, title: &title, markdown: &description(task) })
        .await?;
    if !task.description.replies.is_empty() && !task.head.as_ref().is_some_and(|head| head.reviewed) {
        let replies: String =
            task.description.replies.iter().map(|reply| format!("\n\n{}", text::for_markdown(reply))).collect();
        let key = format!("{}-replies-{}", task.id, task.reviews.len());
        forge
            .reply(&may_open, pr.number, &key, &format!("**The developer replies, at {}:**{replies}", head.short()))
            .await?;
    }
    let change = repo.change_digest(&site::footing(task)?.start, head)?;
    Ok(Outcome::Published { head: head.clone(), change, pr: PullRequest { number: pr.number, title, url: pr.url } })
}

async fn pushed_by_hand(desk: &Desk<'_>, task: &Task, theirs: &Commit) -> Result<Outcome> {
    if !task.has_branch {
        let cause = format!("The branch {} already exists, and is not this task's.", task.branch());
        return Err(Error::refused(cause, "Rename or delete that branch."));
    }
    let pushed = Some(news::adopt(desk, task, theirs).await?);
    Ok(Outcome::News(News::Open { pushed, red_ci: None, comments: Vec::new() }))
}

/// Suspected secrets and CI changes that the user has not allowed.
async fn holds(desk: &Desk<'_>, task: &Task, head: &Commit) -> Result<Vec<Hold>> {
    let workshop = desk.workshop;
    let footing = site::footing(task)?;
    let forge = workshop.forge().await?;
    let published: Vec<_> = [footing.start.clone()].into_iter().chain(forge.tip(&task.branch()).await?).collect();
    let held = [agent::held_keys(&workshop.config), forge.held_keys().await?].concat();
    let (repo, head) = (workshop.repo.clone(), head.clone());
    let search = tokio::task::spawn_blocking(move || outgoing::inspect(&repo, &published, &head, &held));
    let concerns =
        search.await.map_err(Error::bug)??.into_iter().filter(|concern| !task.allowed.contains(&concern.fingerprint));
    Ok(concerns
        .map(|concern| Hold { path: concern.path, reason: concern.reason, fingerprint: concern.fingerprint })
        .collect())
}

fn description(task: &Task) -> String {
    let issue = task.issue.map(|number| format!("\n\nFor #{number}.")).unwrap_or_default();
    let writers = task.writers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    format!(
        "{}{issue}\n\n<details><summary>{}</summary>\n\n{}\n\n</details>\n\nWritten by {}.",
        text::for_markdown(&task.description.summary),
        task.id,
        text::fenced(&text::clip(&task.statement(), 30_000)),
        text::for_markdown(&writers),
    )
}

//! Makes the commits that a merge puts on the base, and their messages. No ref moves here.

use std::collections::HashSet;

use super::backend::MergePlan;
use super::closing::without_closing_words;
use crate::error::Result;
use crate::git::{CommitInfo, Repo, Tree};
use crate::workflow::{Commit, Strategy, trailers};

/// The base's next tip. Its tree is exactly the head's.
pub async fn build(repo: &Repo, plan: &MergePlan<'_>) -> Result<Commit> {
    let (tree, mut parents) = (repo.tree_of(plan.head())?, Vec::from_iter(plan.base_tip));
    let rebased = if plan.strategy == Strategy::Rebase { rebase(repo, plan).await? } else { Vec::new() };
    if let [earlier @ .., last] = &rebased[..] {
        return commit_rebased(repo, plan, earlier, last).await;
    }
    if plan.strategy == Strategy::Merge {
        parents.push(plan.head());
        return repo.commit(&tree, &parents, plan.message).await;
    }
    repo.commit(&tree, &parents, &squash_message(repo, plan).await?).await
}

/// One commit of a rebase, before it is written.
pub struct Rebased {
    tree: Tree,
    pub original: CommitInfo,
}

/// The task's own commits on top of the base, less those that the base has already.
///
/// There are none if they don't add up to the tested tree, as when a merge among them settled a conflict.
pub async fn rebase(repo: &Repo, plan: &MergePlan<'_>) -> Result<Vec<Rebased>> {
    let empty = repo.empty_root()?;
    let mut onto = plan.base_tip.unwrap_or(&empty).clone();
    let mut rebased = Vec::new();
    for own in own_commits(repo, plan)? {
        let merged = repo.replay(own.parent.as_ref().unwrap_or(&empty), &own.commit, &onto).await?;
        if !merged.conflicts.is_empty() {
            return Ok(Vec::new());
        }
        if merged.tree != repo.tree_of(&onto)? {
            onto = repo.scratch_commit(&merged.tree, &[], "A step of a rebase")?;
            rebased.push(Rebased { tree: merged.tree, original: own });
        }
    }
    Ok(if repo.tree_of(&onto)? == repo.tree_of(plan.tested)? { rebased } else { Vec::new() })
}

/// The landing's message, with what it keeps of all the task's commits.
pub async fn squash_message(repo: &Repo, plan: &MergePlan<'_>) -> Result<String> {
    Ok(with_credits(plan.message, &own_commits(repo, plan)?, &repo.author_address().await?))
}

/// Adds to a message's last paragraph the commits' sign-offs, and everyone but the user who wrote one as a co-author.
fn with_credits(message: &str, commits: &[CommitInfo], user: &str) -> String {
    let (mut lines, mut named) = (Vec::new(), HashSet::from([user.to_lowercase()]));
    // The developer's commits carry the user's name, and a model's message credits nobody.
    for own in commits.iter().filter(|own| !own.is_by(user)) {
        let author = (own.author_or_unknown(), own.author_address.as_str());
        for (name, address) in [author].into_iter().chain(trailers::co_authors(&own.message)) {
            lines.extend(named.insert(address.to_lowercase()).then(|| trailers::co_author(name, address)));
        }
    }
    lines.extend(trailers::carried(commits.iter().map(|own| own.message.as_str())));
    lines.iter().fold(message.trim_end().to_owned(), |message, line| message + "\n" + &without_closing_words(line))
}

fn own_commits(repo: &Repo, plan: &MergePlan<'_>) -> Result<Vec<CommitInfo>> {
    repo.own_commits(plan.base_tip.into_iter().chain(plan.foreign), plan.head())
}

/// The last commit carries the trailers.
async fn commit_rebased(repo: &Repo, plan: &MergePlan<'_>, earlier: &[Rebased], last: &Rebased) -> Result<Commit> {
    let mut tip = plan.base_tip.cloned();
    for Rebased { tree, original } in earlier {
        tip = Some(repo.recommit(original, tree, tip.as_ref(), &original.message).await?);
    }
    let user = repo.author_address().await?;
    let message = match earlier {
        [] if last.original.is_by(&user) => squash_message(repo, plan).await?,
        // Its own trailers are then no longer in the last paragraph, where git looks for them.
        _ => {
            let own = trailers::carried([last.original.message.as_str()]);
            let all = [vec![plan.trailers().to_owned()], own].concat().join("\n");
            format!("{}\n\n{all}", last.original.message.trim_end())
        }
    };
    repo.recommit(&last.original, &last.tree, tip.as_ref(), &message).await
}

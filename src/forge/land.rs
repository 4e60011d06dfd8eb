//! Makes the commits that a merge puts on the base. No ref moves here.

use crate::error::Result;
use crate::forge::{Landing, history};
use crate::git::{Repo, Tree};
use crate::workflow::{Commit, Strategy};

/// The base's next tip. Its tree is exactly the head's.
pub async fn build(repo: &Repo, landing: &Landing<'_>) -> Result<Commit> {
    let tree = repo.tree_of(landing.head)?;
    let mut parents = Vec::from_iter(landing.base_tip);
    match landing.strategy {
        Strategy::Squash => {}
        Strategy::Merge => parents.push(landing.head),
        Strategy::Rebase => {
            let steps = replay(repo, landing).await?;
            if let [earlier @ .., last] = &steps[..]
                && !earlier.is_empty()
            {
                return chain(repo, landing, earlier, last).await;
            }
        }
    }
    repo.commit(&tree, &parents, landing.message).await
}

pub struct Step {
    tree: Tree,
    message: String,
}

/// The head's own commits on top of the base, less those that the base has already.
///
/// There are none if they don't add up to the head's tree, as when a merge among them settled a conflict.
pub async fn replay(repo: &Repo, landing: &Landing<'_>) -> Result<Vec<Step>> {
    let empty = repo.empty_start()?;
    let mut onto = landing.base_tip.unwrap_or(&empty).clone();
    let mut steps = Vec::new();
    for own in history::own_commits(repo, landing.base_tip, landing.head)? {
        let merged = repo.replay(own.parent.as_ref().unwrap_or(&empty), &own.commit, &onto).await?;
        if !merged.conflicts.is_empty() {
            return Ok(Vec::new());
        }
        if merged.tree != repo.tree_of(&onto)? {
            onto = repo.scratch_commit(&merged.tree, &[], "A step of a rebase")?;
            steps.push(Step { tree: merged.tree, message: own.message });
        }
    }
    Ok(if repo.tree_of(&onto)? == repo.tree_of(landing.head)? { steps } else { Vec::new() })
}

async fn chain(repo: &Repo, landing: &Landing<'_>, earlier: &[Step], last: &Step) -> Result<Commit> {
    let mut tip = landing.base_tip.cloned();
    for step in earlier {
        tip = Some(repo.commit(&step.tree, &Vec::from_iter(&tip), &step.message).await?);
    }
    let message = format!("{}\n\n{}", last.message.trim_end(), landing.trailers());
    repo.commit(&last.tree, &Vec::from_iter(&tip), &message).await
}

//! Questions about a PR's commits.

use git2::{Oid, Repository, Sort};

use crate::error::Result;
use crate::git::{Repo, optional};
use crate::workflow::Commit;

/// How far back along the base a merge by hand is looked for.
const LOOK_BACK: usize = 1000;

pub struct Own {
    pub commit: Commit,
    pub parent: Option<Commit>,
    pub message: String,
}

/// The commits that `head` has and `base` lacks, oldest first and without merges.
pub fn own_commits(repo: &Repo, base: Option<&Commit>, head: &Commit) -> Result<Vec<Own>> {
    let objects = repo.objects()?;
    let commits = between(&objects, base, head)?;
    let own = |commit: &git2::Commit<'_>| {
        Ok(Own {
            commit: name(commit.id())?,
            parent: commit.parent_ids().next().map(name).transpose()?,
            message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
        })
    };
    commits.iter().filter(|commit| commit.parent_count() < 2).map(own).collect()
}

/// The commits that `head` has and none of `known` has, oldest first.
pub fn between<'a, 'k>(
    objects: &'a Repository,
    known: impl IntoIterator<Item = &'k Commit>,
    head: &Commit,
) -> Result<Vec<git2::Commit<'a>>> {
    let mut walk = objects.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
    walk.push(find(objects, head)?.id())?;
    for commit in known {
        walk.hide(find(objects, commit)?.id())?;
    }
    walk.map(|id| Ok(objects.find_commit(id?)?)).collect()
}

/// The commit on the base's own line that brought `head` in, whole or squashed.
pub fn arrival(objects: &Repository, base_tip: &Commit, head: &Commit) -> Result<Option<Commit>> {
    let (base_tip, head) = (find(objects, base_tip)?, find(objects, head)?);
    let Some(fork) = optional(objects.merge_base(base_tip.id(), head.id()))? else { return Ok(None) };
    let fork = objects.find_commit(fork)?;
    let line = std::iter::successors(Some(base_tip), |commit| commit.parent(0).ok()).take(LOOK_BACK);
    let descends = |commit: &git2::Commit<'_>| objects.graph_descendant_of(commit.id(), fork.id()).unwrap_or(false);
    if fork.id() == head.id() {
        let oldest = line.take_while(|commit| commit.id() == head.id() || descends(commit)).last();
        return oldest.map(|commit| name(commit.id())).transpose();
    }
    let change = objects.diff_tree_to_tree(Some(&fork.tree()?), Some(&head.tree()?), None)?;
    let Some(path) = change.deltas().next().and_then(|file| file.new_file().path()) else { return Ok(None) };
    for commit in line.take_while(|commit| commit.id() != fork.id()) {
        let Ok(parent) = commit.parent(0) else { break };
        let (before, after) = (parent.tree()?, commit.tree()?);
        let entry = |tree: &git2::Tree<'_>| tree.get_path(path).ok().map(|entry| (entry.id(), entry.filemode()));
        if entry(&before) != entry(&after)
            && descends(&commit)
            && edits(&objects.diff_tree_to_tree(Some(&before), Some(&after), None)?)? == edits(&change)?
        {
            return name(commit.id()).map(Some);
        }
    }
    Ok(None)
}

/// What a change adds and removes, wherever in the files that falls. Unlike a patch id, it keeps the spacing.
fn edits(change: &git2::Diff<'_>) -> Result<Vec<u8>> {
    let mut edits = Vec::new();
    change.print(git2::DiffFormat::Patch, |file, _, line| {
        let new = file.new_file();
        match line.origin() {
            'F' => edits.extend(format!("{:?} {:?}", new.path(), new.mode()).bytes()),
            'B' => edits.extend(new.id().as_bytes()),
            sign @ ('+' | '-') => edits.extend([sign as u8].iter().chain(line.content())),
            _ => {}
        }
        true
    })?;
    Ok(edits)
}

pub fn find<'a>(objects: &'a Repository, commit: &Commit) -> Result<git2::Commit<'a>> {
    Ok(objects.revparse_single(commit.as_str())?.peel_to_commit()?)
}

fn name(id: Oid) -> Result<Commit> {
    id.to_string().parse()
}

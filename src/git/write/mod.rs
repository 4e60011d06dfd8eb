//! New commits, and the refs of tasks.

mod refs;

use std::time::Duration;

use git2::Signature;
pub(super) use refs::RefUpdate;

use super::history::CommitInfo;
use super::read::{commit_of, find_commit};
use super::{GitCommand, Repo};
use crate::error::{GitError, Result};
use crate::policy::{Permit, act};
use crate::workflow::Commit;

/// The author of the engine's own commits.
const NAME: &str = "rolegate";
const ADDRESS: &str = "rolegate@localhost";

/// How long a signing program may wait for a passphrase.
const SIGNING_DEADLINE: Duration = Duration::from_secs(60);

/// git's defaults. They decide whether a change still applies, and so whether its verdict is carried over.
const RENAMES: [(&str, &str); 3] =
    [("merge.renames", "true"), ("merge.renameLimit", "7000"), ("merge.directoryRenames", "conflict")];

/// The id of a tree that the repository holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree(String);

impl Tree {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug)]
pub struct MergedTree {
    /// With conflict markers, if there are conflicts.
    pub tree: Tree,
    pub conflicts: Vec<String>,
}

impl Repo {
    pub fn tree_of(&self, commit: &Commit) -> Result<Tree> {
        Ok(Tree(find_commit(&*self.objects()?, commit)?.tree_id().to_string()))
    }

    /// A commit with the user's identity, signed if their settings say so. No ref moves.
    pub async fn commit(&self, tree: &Tree, parents: &[&Commit], message: &str) -> Result<Commit> {
        self.commit_with(self.git("commit-tree"), tree, parents, message).await
    }

    /// Copies a commit's author and date to a new one. The user is only its committer.
    pub async fn recommit(
        &self,
        old: &CommitInfo,
        tree: &Tree,
        parent: Option<&Commit>,
        message: &str,
    ) -> Result<Commit> {
        let git = self.git("commit-tree").env("GIT_AUTHOR_NAME", old.author_or_unknown());
        let git = git.env("GIT_AUTHOR_EMAIL", &old.author_address).env("GIT_AUTHOR_DATE", &old.author_date);
        self.commit_with(git, tree, parent.as_slice(), message).await
    }

    async fn commit_with(&self, git: GitCommand, tree: &Tree, parents: &[&Commit], message: &str) -> Result<Commit> {
        let signed = self.setting("commit.gpgsign")?.map(git2::Config::parse_bool).transpose()?.unwrap_or(false);
        let git = git.arg(tree.as_str()).args(signed.then_some("-S"));
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let made = git.input(format!("{}\n", message.trim().replace('\0', ""))).deadline(SIGNING_DEADLINE).text().await;
        let failed =
            |inner| if signed { GitError::SignedCommitFailed { inner } } else { GitError::CommitFailed { inner } };
        match made {
            Ok(commit) => commit.parse(),
            Err(error) => Err(self.explain(failed(error.cause).into()).await),
        }
    }

    /// A commit for the engine's own use: unsigned, and the same each time for the same content.
    pub fn scratch_commit(&self, tree: &Tree, parents: &[&Commit], message: &str) -> Result<Commit> {
        self.engine_commit(Signature::new(NAME, ADDRESS, &git2::Time::new(0, 0))?, tree.as_str(), parents, message)
    }

    /// The same with the present time, for a tree whose id a git command printed. Its message is tidied as git would.
    pub fn dated_scratch_commit(&self, tree: &str, parents: &[&Commit], message: &str) -> Result<Commit> {
        let message = git2::message_prettify(message.replace('\0', ""), None)?;
        self.engine_commit(Signature::now(NAME, ADDRESS)?, tree, parents, &message)
    }

    fn engine_commit(&self, author: Signature<'_>, tree: &str, parents: &[&Commit], message: &str) -> Result<Commit> {
        let objects = self.objects()?;
        let tree = objects.find_tree(git2::Oid::from_str_ext(tree, objects.object_format())?)?;
        let parents = parents.iter().map(|parent| find_commit(&objects, parent)).collect::<Result<Vec<_>>>()?;
        commit_of(objects.commit(None, &author, &author, message, &tree, &Vec::from_iter(&parents))?)
    }

    /// Stands for the base of a repository with no commit yet. It has no files, and never lands.
    pub fn empty_root(&self) -> Result<Commit> {
        let empty = Tree(self.objects()?.treebuilder(None)?.write()?.to_string());
        self.scratch_commit(&empty, &[], "The empty start")
    }

    pub fn is_empty_root(&self, commit: &Commit) -> Result<bool> {
        Ok(find_commit(&*self.objects()?, commit)?.parent_count() == 0 && *commit == self.empty_root()?)
    }

    /// Applies the change from `from` to `to` on top of `onto`, without a checkout.
    pub async fn replay(&self, from: &Commit, to: &Commit, onto: &Commit) -> Result<MergedTree> {
        // git 2.39 can't be told the merge base, so each side gets a history in which `from` is the only one.
        let ours = self.scratch_commit(&self.tree_of(onto)?, &[from], "base")?;
        let theirs = self.scratch_commit(&self.tree_of(to)?, &[from], "task")?;
        let options = ["--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
        let finished = self.git("merge-tree").settings(&RENAMES).args(options).finish().await?;
        let output = String::from_utf8_lossy(&finished.stdout);
        let mut fields = output.split('\0').filter(|field| !field.is_empty()).map(str::to_owned);
        match (finished.status, fields.next(), fields.collect::<Vec<_>>()) {
            (Some(0), Some(tree), _) => Ok(MergedTree { tree: Tree(tree), conflicts: Vec::new() }),
            (Some(1), Some(tree), conflicts) if !conflicts.is_empty() => Ok(MergedTree { tree: Tree(tree), conflicts }),
            _ => Err(self.explain(finished.error("merge-tree")).await),
        }
    }

    /// What a forge makes of the two: a merge from the last commit that they share. `None` for a conflict.
    pub async fn plain_merge(&self, head: &Commit, base: &Commit) -> Result<Option<Tree>> {
        let Some(shared) = self.merge_base(head, base)? else { return Ok(None) };
        let merged = self.replay(&shared, head, base).await?;
        Ok(merged.conflicts.is_empty().then_some(merged.tree))
    }

    /// Moves a task's branch, unless someone else has moved it from `old`.
    pub async fn move_branch(
        &self,
        permit: &Permit<act::WriteBranch>,
        new: &Commit,
        old: Option<&Commit>,
    ) -> Result<()> {
        let branch = &permit.target().0;
        // The user may have the branch checked out, and then their files have to move with it.
        if old.is_some() && self.checked_out_in(branch)?.is_some() {
            return self.fast_forward(permit, old, new).await.map(drop);
        }
        self.set_ref(&format!("refs/heads/{branch}"), new, old).await
    }
}

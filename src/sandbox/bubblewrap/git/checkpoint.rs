//! Takes a checkpoint inside a sandbox, and puts one's commits and stashes back.

use std::collections::BTreeSet;

use super::commands::SandboxGit;
use super::private::BRANCH;
use crate::error::Result;
use crate::git::{Checkpoint, Tip};
use crate::sandbox::paths;
use crate::workflow::Commit;

/// Argument: the git directory. Prints `changed` unless the files are those of `HEAD`, then the entries of the two
/// reflogs that can hold work, what an unfinished merge or rebase has stashed, and then `HEAD` and the refs. A branch
/// that is checked out is listed as `HEAD` alone.
const STATUS: &str = r#"
    export GIT_REF_PARANOIA=0
    changes=$(git --no-optional-locks status --porcelain -unormal --ignore-submodules=none) && test -z "$changes" ||
        echo changed
    for name in refs/stash HEAD; do
        test ! -f "$1/logs/$name" || while read -r _ new _; do echo "$new $name"; done <"$1/logs/$name" || exit
    done
    for name in MERGE_AUTOSTASH rebase-merge/autostash rebase-apply/autostash; do
        test ! -f "$1/$name" || { read -r id <"$1/$name"; echo "$id refs/stash"; }
    done
    refs=$(git show-ref --head --dereference) || test $? = 1 || exit
    read -r _ current <"$1/HEAD"
    printf '%s\n' "$refs" | while read -r id name; do test "$name" = "$current" || echo "$id $name"; done"#;

/// Arguments: the git directory and the head.
const SET_HEAD: &str = r#"
    git() { command git -c core.hooksPath=/dev/null "$@"; }
    for begun in merge:MERGE_HEAD cherry-pick:CHERRY_PICK_HEAD revert:REVERT_HEAD; do
        test ! -e "$1/${begun#*:}" || git "${begun%:*}" --quit
    done
    test ! -e "$1/logs/HEAD" || rm -rf -- "$1/logs/HEAD" || exit
    git -c core.logAllRefUpdates=false update-ref HEAD "$2""#;

/// Arguments: the git directory and the head. Input: the tips.
const SET_HISTORY: &str = r#"
    git() { command git -c core.hooksPath=/dev/null "$@"; }
    git update-ref HEAD "$2" && git update-ref -d refs/stash && rm -rf -- "$1/logs" || exit
    while read -r id name; do
        git update-ref --create-reflog -m "Saved: $(git log -1 --format=%s "$id")" "$name" "$id" || exit
    done
    git update-ref HEAD "$2""#;

/// Arguments: the git directory, a new one, and the commit to fill a lost index from. Refs and objects stay.
const REPAIR: &str = r#"
    set -e; cd -- "$1"; chmod -R u+rwX .; rm -f -- *.lock
    replace() { rm -rf -- "$1"; test ! -e "$new/$1" || cp -a -- "$new/$1" "$1"; }; new=$2
    for part in objects refs; do test -d $part || replace $part; done
    for part in HEAD packed-refs shallow; do test -f $part || replace $part; done
    for part in config info objects/info; do replace $part; done
    cd "$OLDPWD"
    git rev-parse --git-dir || (cd -- "$1"; replace HEAD)
    test -f "$1/index" && git write-tree || { rm -rf -- "$1/index"; git -c core.hooksPath=/dev/null read-tree "$3"; }"#;

impl SandboxGit {
    /// Imports every unignored file, and each commit and stash that `head` lacks. No hook runs.
    pub async fn checkpoint(&self, head: &Commit) -> Result<Checkpoint> {
        let status = self.script(STATUS, &[paths::GIT]).await?;
        let listed: Vec<_> = status.lines().filter_map(Tip::parse).collect();
        let is_at_head = listed.iter().rfind(|tip| tip.name == Tip::HEAD).is_some_and(|tip| tip.commit == *head);
        let files = if is_at_head && !status.starts_with("changed") { head } else { &self.snapshot(head).await? };
        let tips = self.import_tips(listed, head).await?;
        self.repo.make_checkpoint(head, &self.repo.tree_of(files)?, tips)
    }

    /// The new head stands for the commits that led to it, so those are forgotten, and a merge that waits for
    /// its commit ends.
    pub async fn set_head(&self, head: &Commit) -> Result<()> {
        self.script(SET_HEAD, &[paths::GIT, head.as_str()]).await.map(drop)
    }

    /// Moves `HEAD`, and gives the tips their names again. No file changes.
    pub async fn set_history(&self, head: &Commit, tips: &[Tip]) -> Result<()> {
        let line = |Tip { commit, name }: &Tip| match name.as_str() {
            // A new git directory has this branch checked out.
            BRANCH => format!("{commit} {name}-{}\n", commit.short()),
            _ => format!("{commit} {name}\n"),
        };
        let arguments = ["sh", "-c", SET_HISTORY, "sh", paths::GIT, head.as_str()];
        self.capture(&arguments, &String::from_iter(tips.iter().map(line))).await.map(drop)
    }

    /// Replaces what git can't do without from a new git directory among the sandbox's inputs.
    /// It runs in the sandbox, where a link leads nowhere.
    pub async fn repair(&self, files: &Commit) -> Result<()> {
        self.script(REPAIR, &[paths::GIT, &format!("{}/git", paths::INPUTS), files.as_str()]).await.map(drop)
    }

    /// Imports those of the listed commits that are the developer's own.
    async fn import_tips(&self, mut tips: Vec<Tip>, head: &Commit) -> Result<Vec<Tip>> {
        let mut seen = BTreeSet::new();
        for tip in &mut tips {
            tip.name.truncate(tip.name.trim_end_matches("^{}").len());
        }
        let tags = self.repo.tags()?;
        tips.retain(|Tip { commit, name }| {
            commit != head && !tags.contains_key(name) && seen.insert((commit.clone(), name.clone()))
        });
        if tips.is_empty() {
            return Ok(tips);
        }
        let wanted = |tips: &[Tip]| {
            String::from_iter(tips.iter().map(|tip| format!("{}\n", tip.commit))) + &format!("^{head}\n")
        };
        let graph =
            self.capture(&["git", "rev-list", "--parents", "--ignore-missing", "--stdin"], &wanted(&tips)).await?;
        let graph = String::from_utf8_lossy(&graph);
        let new: BTreeSet<_> = graph.lines().filter_map(|line| line.split(' ').next()).collect();
        let parents: BTreeSet<_> = graph.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        tips.retain(|Tip { commit, name }| {
            new.contains(commit.as_str()) && (name != Tip::HEAD || !parents.contains(commit.as_str()))
        });
        if !tips.is_empty() {
            self.import_objects(&wanted(&tips)).await?;
        }
        let (files, mut own) = (self.repo.tree_of(head)?, Vec::new());
        for tip in tips {
            // A commit that the head was made from adds nothing to it.
            if tip.name != Tip::HEAD || self.repo.tree_of(&tip.commit)? != files {
                self.import_lfs_files(head, &tip.commit).await?;
                own.push(tip);
            }
        }
        Ok(own)
    }
}

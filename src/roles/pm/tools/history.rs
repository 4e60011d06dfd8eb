//! The repository's past, and the user's branches.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Output, Tools, given};
use crate::error::Result;
use crate::files::{MAX_OUTPUT, ROOT};
use crate::git::{Branch, LogQuery};
use crate::policy::Action;
use crate::text;
use crate::workflow::Commit;

const COMMITS_LISTED: usize = 30;
const BRANCHES_LISTED: usize = 40;
const LINES_BLAMED: u32 = 200;
const MAX_LINE: usize = 400;
const MAX_MESSAGE: usize = 4_000;
/// Leaves room for what stands above it.
const MAX_PATCH: usize = MAX_OUTPUT * 2 / 3;

/// The base's commits, newest first. With `commit`, that one's message and patch.
#[derive(Deserialize, JsonSchema)]
pub(super) struct History {
    /// Only what changed this file or folder.
    path: Option<String>,
    /// List this branch's commits instead.
    branch: Option<String>,
    /// How many of the newest to leave out.
    skip: Option<usize>,
    /// A commit's id, whole or shortened.
    commit: Option<String>,
}

/// The commit that last changed each of some lines of a file on the base.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Blame {
    path: String,
    /// The first line, from 1.
    start: u32,
    /// The last line.
    end: u32,
}

/// The user's branches, with how far each is from the base. With `branch`, its own commits and their patch.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Branches {
    branch: Option<String>,
    /// Only this file or folder of the branch's patch.
    path: Option<String>,
}

impl Tools<'_> {
    pub(super) async fn history(&self, History { path, branch, skip, commit }: History) -> Output {
        if let Some(id) = given(commit) {
            return self.one_commit(id.trim(), path).await;
        }
        let tip = match given(branch).filter(|name| *name != self.cx.shared.base) {
            Some(name) => self.branch(&name).await?.tip,
            None => self.base.clone(),
        };
        self.commits(&tip, None, relative(path), skip.unwrap_or(0)).await
    }

    pub(super) async fn blame(&self, Blame { path, start, end }: Blame) -> Output {
        let (repo, start) = (&self.cx.shared.repo, start.max(1));
        let path = relative(Some(path)).ok_or_else(|| "`path` must name a file.".to_owned())?;
        let last = end.clamp(start, start.saturating_add(LINES_BLAMED - 1));
        let (mut lines, mut previous) = (Vec::new(), None);
        for line in repo.blame(&self.base, &path, start..=last).await? {
            if previous.replace(line.commit.clone()).as_ref() != Some(&line.commit) {
                lines.push(text::excerpt(&repo.log_line(&line.commit).await?, MAX_LINE));
            }
            lines.push(format!("{:>6}\t{}", line.number, text::clip(&line.text, MAX_LINE)));
        }
        lines.extend((last < end).then(|| format!("One call shows {LINES_BLAMED} lines at most.")));
        Ok(lines.join("\n"))
    }

    pub(super) async fn branches(&self, Branches { branch, path }: Branches) -> Output {
        let Some(name) = given(branch) else { return self.list_branches().await };
        let branch = self.branch(&name).await?;
        let heading = self.describe(&branch).await?;
        let Some(start) = self.cx.shared.repo.merge_base(&branch.tip, &self.base)? else {
            return Ok(format!("{heading}\nIt shares no history with the base."));
        };
        let commits = self.commits(&branch.tip, Some(&self.base), None, 0).await?;
        Ok(format!("{heading}\n\n{commits}\n\n{}", self.patch(&start, &branch.tip, path).await?))
    }

    /// A branch may hold what the user has shown to nobody, and a task can publish what the PM has read.
    pub(super) fn check_may_read_branches(&self) -> Result<()> {
        self.check(Action::ReadCode)?;
        self.check(Action::ReadBranches)
    }

    pub(super) async fn patch(&self, from: &Commit, to: &Commit, path: Option<String>) -> Output {
        let patch = self.cx.shared.repo.patch_with_stat(from, to, relative(path).as_deref()).await?;
        Ok(match patch.len() {
            0 => "No file differs there.".into(),
            1..=MAX_PATCH => patch,
            _ => format!("{}\nGive a `path` to see a part whole.", text::clip(&patch, MAX_PATCH)),
        })
    }

    async fn commits(&self, tip: &Commit, since: Option<&Commit>, path: Option<String>, skip: usize) -> Output {
        let query = LogQuery { tip, since, path: path.as_deref(), skip, count: COMMITS_LISTED + 1 };
        let found = self.cx.shared.repo.log(&query).await?;
        let mut lines = Vec::from_iter(found.iter().take(COMMITS_LISTED).map(|line| text::excerpt(line, MAX_LINE)));
        match found.len() {
            0 => lines.push("There are no such commits.".into()),
            1..=COMMITS_LISTED => {}
            _ => lines.push(format!("`history` with `skip` = {} has older ones.", skip.saturating_add(COMMITS_LISTED))),
        }
        Ok(lines.join("\n"))
    }

    /// Only one of the base or of a branch: a stash or a dropped commit may hold what was never meant to be kept.
    async fn one_commit(&self, id: &str, path: Option<String>) -> Output {
        let repo = &self.cx.shared.repo;
        let unknown = || Failure(format!("Neither the base nor a branch has a commit with the id `{id}`."));
        let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = is_id.then(|| repo.resolve(id)).transpose()?.flatten().ok_or_else(unknown)?;
        if !repo.contains(&self.base, &commit)? {
            self.check_may_read_branches()?;
            if !repo.is_on_a_branch(&commit).await? {
                return Err(unknown());
            }
        }
        let (heading, (parent, message)) = (repo.log_line(&commit).await?, repo.parent_and_message(&commit)?);
        let (heading, message) = (text::excerpt(&heading, MAX_LINE), text::clip(message.trim(), MAX_MESSAGE));
        Ok(format!("{heading}\n\n{message}\n\n{}", self.patch(&parent, &commit, path).await?))
    }

    async fn branch(&self, name: &str) -> Result<Branch, Failure> {
        self.check_may_read_branches()?;
        let found = self.cx.shared.repo.branches().await?.into_iter().find(|branch| branch.name == name);
        found.ok_or_else(|| Failure(format!("There is no branch `{name}`. `branches` lists them.")))
    }

    async fn list_branches(&self) -> Output {
        self.check_may_read_branches()?;
        let of_tasks = Vec::from_iter(self.cx.supervisor.live_tasks().iter().map(|task| task.branch()));
        let mut branches = self.cx.shared.repo.branches().await?;
        branches.retain(|branch| !of_tasks.iter().any(|name| name == branch.name.trim_start_matches("origin/")));
        let mut lines = vec![format!("The base is {}.", self.cx.shared.base)];
        for branch in branches.iter().take(BRANCHES_LISTED) {
            lines.push(self.describe(branch).await?);
        }
        let more = branches.len().saturating_sub(BRANCHES_LISTED);
        lines.extend((more > 0).then(|| format!("{more} more are not listed.")));
        Ok(lines.join("\n"))
    }

    async fn describe(&self, Branch { name, tip, is_checked_out }: &Branch) -> Result<String> {
        let repo = &self.cx.shared.repo;
        let ((ahead, behind), last) = (repo.ahead_behind(tip, &self.base)?, repo.log_line(tip).await?);
        let mark = if *is_checked_out { " (checked out)" } else { "" };
        Ok(format!("{name}{mark}: {ahead} ahead, {behind} behind. Last: {}", text::excerpt(&last, MAX_LINE)))
    }
}

/// As git takes it. `None` for the whole repository.
fn relative(path: Option<String>) -> Option<String> {
    let path = given(path)?;
    given(Some(path.strip_prefix(ROOT).unwrap_or(&path).trim_matches('/').to_owned()))
}

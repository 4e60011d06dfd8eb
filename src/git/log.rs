//! History as a person reads it: the log, a patch, blame and the branches.
//!
//! A revision here is always a commit's id, and a path always follows `--` and is no pattern. So no text is an option.

use std::ops::RangeInclusive;

use super::read::oid;
use super::{GitCommand, Repo};
use crate::error::Result;
use crate::workflow::Commit;

const LOG_FORMAT: [&str; 4] = ["--no-commit-header", "--encoding=UTF-8", "--abbrev=10", "--format=%h %as %an: %s"];

pub struct LogQuery<'a> {
    pub tip: &'a Commit,
    /// Its commits are left out.
    pub since: Option<&'a Commit>,
    pub path: Option<&'a str>,
    pub skip: usize,
    pub count: usize,
}

pub struct BlamedLine {
    pub commit: Commit,
    pub number: u32,
    pub text: String,
}

pub struct Branch {
    /// Such as `wip` or `origin/wip`.
    pub name: String,
    pub tip: Commit,
    pub is_checked_out: bool,
}

impl Repo {
    /// Each commit's id, day, author and subject on a line, newest first.
    pub async fn log(&self, &LogQuery { tip, since, path, skip, count }: &LogQuery<'_>) -> Result<Vec<String>> {
        if self.is_empty_root(tip)? {
            return Ok(Vec::new());
        }
        let log =
            self.git("rev-list").args(LOG_FORMAT).args([format!("--skip={skip}"), format!("--max-count={count}")]);
        let log = log.arg(tip.as_str()).args(since.map(|since| format!("^{since}")));
        Ok(only(log, path).text().await?.lines().map(str::to_owned).collect())
    }

    /// One commit, as [`Repo::log`] lists it.
    pub async fn log_line(&self, tip: &Commit) -> Result<String> {
        Ok(self.log(&LogQuery { tip, since: None, path: None, skip: 0, count: 1 }).await?.concat())
    }

    /// The list of files, then the patch. No program from git's settings is run on them.
    pub async fn patch_with_stat(&self, from: &Commit, to: &Commit, path: Option<&str>) -> Result<String> {
        let options = ["--patch", "--stat=200", "--stat-graph-width=10", "--stat-count=100", "--find-renames"];
        only(self.git("diff-tree").args(options).args([from.as_str(), to.as_str()]), path).text().await
    }

    pub async fn blame(&self, tip: &Commit, path: &str, lines: RangeInclusive<u32>) -> Result<Vec<BlamedLine>> {
        let range = format!("-L{},{}", lines.start(), lines.end());
        // The user's settings may name a file of commits to ignore that this repository lacks, and git would stop.
        let options = ["--porcelain", "--no-textconv", "--no-ignore-revs-file"];
        let blame = self.git("blame").args(options).args([&range, tip.as_str()]);
        let output = only(blame, Some(path)).bytes().await?;
        let (mut blamed, mut commit) = (Vec::new(), None::<Commit>);
        // Each line of the file has a heading that starts with its commit, and then follows after a tab.
        for line in String::from_utf8_lossy(&output).lines() {
            if let Some(text) = line.strip_prefix('\t') {
                blamed.extend(commit.take().map(|commit| (commit, text.to_owned())));
            } else if commit.is_none() {
                commit = line.split(' ').next().map(str::parse).transpose()?;
            }
        }
        Ok(lines.zip(blamed).map(|(number, (commit, text))| BlamedLine { commit, number, text }).collect())
    }

    /// The local ones and then the remotes', each with the latest first.
    pub async fn branches(&self) -> Result<Vec<Branch>> {
        let options = ["--sort=-committerdate", "--format=%(refname:lstrip=2)\t%(symref)\t%(HEAD)\t%(objectname)"];
        let mut branches = Vec::new();
        for prefix in ["refs/heads", "refs/remotes"] {
            for line in self.git("for-each-ref").args(options).arg(prefix).text().await?.lines() {
                if let [name, "", head, tip] = Vec::from_iter(line.split('\t'))[..] {
                    branches.push(Branch { name: name.into(), tip: tip.parse()?, is_checked_out: head == "*" });
                }
            }
        }
        Ok(branches)
    }

    pub async fn is_on_a_branch(&self, commit: &Commit) -> Result<bool> {
        let options = ["--count=1", "--contains", commit.as_str(), "refs/heads", "refs/remotes"];
        Ok(!self.git("for-each-ref").args(options).text().await?.is_empty())
    }

    /// How many commits each has that the other lacks.
    pub fn ahead_behind(&self, tip: &Commit, base: &Commit) -> Result<(usize, usize)> {
        Ok(self.objects()?.graph_ahead_behind(oid(tip)?, oid(base)?)?)
    }
}

fn only(command: GitCommand, path: Option<&str>) -> GitCommand {
    command.env("GIT_LITERAL_PATHSPECS", "1").arg("--").args(path)
}

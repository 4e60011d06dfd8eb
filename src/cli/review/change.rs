//! `rolegate review`

use std::collections::BTreeSet;
use std::process::ExitCode;

use sha2::{Digest, Sha256};

use super::session::{self, Options, Session};
use crate::config::{Folders, UserConfig};
use crate::error::{Error, Result};
use crate::forge::{self, Forge, Pull, PullRequest};
use crate::git::Repo;
use crate::policy::Target;
use crate::review::{self, Assignment, Earlier};
use crate::store::findings::{Findings, Round};
use crate::workflow::Commit;
use crate::workflow::verdict::Verdict;

/// Review a change: by default the uncommitted one, untracked files too
///
/// Exits 1 if there are blockers or failed files. A review never edits code.
#[derive(clap::Args)]
pub struct Arguments {
    /// The base of a range. The change starts where --to left it
    #[arg(long, value_name = "REVISION", conflicts_with_all = ["commit", "pr"])]
    from: Option<String>,
    /// The end of the range [default: HEAD]
    #[arg(long, value_name = "REVISION", requires = "from", conflicts_with_all = ["commit", "pr"])]
    to: Option<String>,
    /// One commit, against its first parent
    #[arg(long, value_name = "REVISION", conflicts_with = "pr")]
    commit: Option<String>,
    /// A pull request on the forge of `origin`
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Post the review on the pull request. The next one then covers only what is new
    #[arg(long, requires = "pr", conflicts_with_all = ["from", "commit", "preview"])]
    post: bool,
    #[command(flatten)]
    options: Options,
}

impl Arguments {
    pub async fn run(self, repo: Repo) -> Result<ExitCode> {
        let (assignment, subject) = match (self.pr, &self.from, &self.commit) {
            (Some(number), ..) => return self.pull_request(repo, number).await,
            (_, Some(from), _) => range(&repo, from, self.to.as_deref().unwrap_or("HEAD"))?,
            (_, _, Some(revision)) => one_commit(&repo, revision)?,
            _ => (review::uncommitted(&repo).await?, "the uncommitted change".into()),
        };
        let mut session = Session::open(repo, self.options, assignment).await?;
        if session.is_preview() {
            return session.preview(None);
        }
        Ok(session::status(&review(&mut session, &subject).await?))
    }

    async fn pull_request(self, repo: Repo, number: u64) -> Result<ExitCode> {
        let forge = forge::open(&repo, &UserConfig::load(&Folders::locate()?)?).await?;
        if self.post && !forge.is_remote() {
            let next = "Leave out --post, or add the host of `origin` under [forges] in your settings.";
            return Err(Error::wrong("The local forge has nowhere to post a review.", next));
        }
        let Pull { request, merge_base, .. } = forge.pull(number).await?;
        let background = Some(format!("{}\n\n{}", request.title, request.body));
        let assignment = Assignment { background, ..Assignment::new(merge_base, request.head.clone()) };
        let mut session = Session::open(repo, self.options, assignment).await?;
        let subject = format!("PR {number} at {}", request.head.short());
        if session.is_preview() {
            return session.preview(None);
        }
        let verdict = if self.post {
            review_and_post(&mut session, &subject, &*forge, &request).await?
        } else {
            review(&mut session, &subject).await?
        };
        Ok(session::status(&verdict))
    }
}

/// Goes on from the last review that was posted on this PR.
async fn review_and_post(session: &mut Session, subject: &str, forge: &dyn Forge, pr: &PullRequest) -> Result<Verdict> {
    let permit = session.gate.permit(Target::Repository)?;
    let findings = Findings::open(&session.repo.private_dir())?;
    let name = pr.url.clone().unwrap_or_else(|| pr.number.to_string());
    session.assignment.earlier = findings.last_round(&name)?.map(|round| earlier(round, &session.assignment));
    let verdict = review(session, subject).await?;

    let Assignment { from, to: head, depth, earlier, .. } = session.assignment.clone();
    let before = earlier.map(|earlier| earlier.reported).unwrap_or_default();
    let reported = before.iter().chain(verdict.findings().map(|finding| &finding.id)).cloned().collect();
    let post = review::post(&verdict, &head, key(&head, &verdict, &reported), &before);
    forge.post_review(&permit, pr.number, &post).await?;
    findings.keep_round(&name, &Round { from, head, depth, verdict: verdict.clone(), reported })?;
    Ok(verdict)
}

async fn review(session: &mut Session, subject: &str) -> Result<Verdict> {
    let agent = session.reviewer(|count| rand::random_range(0..count))?;
    session.run(&*agent, subject, None).await
}

fn range(repo: &Repo, from: &str, to: &str) -> Result<(Assignment, String)> {
    let (base, head) = (resolve(repo, from)?, resolve(repo, to)?);
    let start = repo.merge_base(&base, &head)?.ok_or_else(|| {
        let next = "Name two revisions of one history. In a shallow clone, run `git fetch --unshallow` first.";
        Error::wrong(format!("`{from}` and `{to}` have no commit in common."), next)
    })?;
    let subject = format!("{}..{}", start.short(), head.short());
    Ok((Assignment::new(start, head), subject))
}

fn one_commit(repo: &Repo, revision: &str) -> Result<(Assignment, String)> {
    let commit = resolve(repo, revision)?;
    let (parent, message) = repo.parent_and_message(&commit)?;
    let subject = format!("commit {}", commit.short());
    Ok((Assignment { background: Some(message), ..Assignment::new(parent, commit) }, subject))
}

fn resolve(repo: &Repo, revision: &str) -> Result<Commit> {
    repo.resolve(revision)?.ok_or_else(|| {
        Error::wrong(format!("`{revision}` names no commit."), "Check the spelling with `git log`, or fetch it first.")
    })
}

fn earlier(Round { from, head, depth, mut verdict, reported }: Round, now: &Assignment) -> Earlier {
    // What other lenses have read does not count as read.
    if depth != now.depth {
        verdict.coverage.reviewed.clear();
    }
    Earlier { from, head, verdict, replies: Vec::new(), reported }
}

/// A forge posts once for each key, so a second review of a head is posted only if it has something new to say.
fn key(head: &Commit, verdict: &Verdict, reported: &BTreeSet<String>) -> String {
    let outcome = format!("{} {} {reported:?}", verdict.verdict, verdict.coverage.failed.len());
    format!("review-{head}-{}", hex::encode(&Sha256::digest(outcome)[..4]))
}

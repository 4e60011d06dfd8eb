//! `rolegate review`

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use sha2::{Digest, Sha256};

use super::options::{self, Options};
use crate::error::{Error, Result};
use crate::forge::{self, Forge, PullRequest};
use crate::policy::PrNumber;
use crate::review::{self, Assignment, Earlier};
use crate::serve::review::{Review, Subject};
use crate::store::findings::{Findings, Round};
use crate::supervisor::Project;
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
    pub async fn run(self, directory: &Path) -> Result<ExitCode> {
        let subject = match (self.pr, self.from, self.commit) {
            (Some(number), ..) => return pull_request(directory, number, self.post, &self.options).await,
            (_, Some(from), _) => Subject::Range { from, to: self.to },
            (_, _, Some(revision)) => Subject::Commit(revision),
            _ => Subject::Uncommitted,
        };
        self.options.carry_out(directory, subject).await
    }
}

async fn pull_request(directory: &Path, number: u64, should_post: bool, options: &Options) -> Result<ExitCode> {
    let project = Project::at(directory)?;
    let forge = forge::open(&project.repo, &project.user_config()?).await?;
    if should_post && !forge.is_remote() {
        let next = "Leave out --post, or add the host of `origin` under [forges] in your settings.";
        return Err(Error::wrong("The local forge has nowhere to post a review.", next));
    }
    let pull = forge.fetch_pr(number).await?;
    let (request, subject) = (pull.request.clone(), Subject::of_pull(&*forge, pull).await?);
    if !should_post {
        return options.carry_out(directory, subject).await;
    }
    let review = options.open(directory, subject).await?;
    Ok(options::status(&review_and_post(review, options, &*forge, &request).await?))
}

/// Goes on from the last review that was posted on this PR.
async fn review_and_post(
    mut review: Review,
    options: &Options,
    forge: &dyn Forge,
    pr: &PullRequest,
) -> Result<Verdict> {
    let permit = review.gate.permit(PrNumber(pr.number))?;
    let findings = Findings::open(&review.repo.private_dir())?;
    let name = pr.url.clone().unwrap_or_else(|| pr.number.to_string());
    review.assignment.earlier = findings.last_round(&name)?.map(|round| earlier(round, &review.assignment));
    let verdict = options.run(&review).await?;

    let Assignment { from, to: head, depth, earlier, .. } = review.assignment;
    let before = earlier.map(|earlier| earlier.reported).unwrap_or_default();
    let reported = before.iter().chain(verdict.findings().map(|finding| &finding.id)).cloned().collect();
    let post = review::post(&verdict, &head, key(&head, &verdict, &reported), &before);
    forge.post_review(&permit, &post).await?;
    findings.keep_round(&name, &Round { from, head, depth, verdict: verdict.clone(), reported })?;
    Ok(verdict)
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

//! `rolegate review`

use std::path::Path;
use std::process::ExitCode;

use super::options::{self, Options};
use crate::cli::view::{self, say};
use crate::digest;
use crate::error::{Error, Result};
use crate::forge::{self, PostedRounds};
use crate::policy::PrNumber;
use crate::review::{self, Subject};
use crate::store::findings::Findings;
use crate::supervisor::{Project, StandaloneReview};
use crate::workflow::verdict::Rounds;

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
            (_, Some(from), _) => Subject::Range(from, self.to),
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
    let name = pull.request.url.clone().unwrap_or_else(|| number.to_string());
    let subject = Subject::PullRequest(forge.clone(), pull.into());
    if !should_post {
        return options.carry_out(directory, subject).await;
    }

    let mut standalone = StandaloneReview::open(directory, subject, options.review.clone()).await?;
    let (permit, depth) = (standalone.gate.permit(PrNumber(number))?, standalone.request.depth);
    let earlier = match forge.posted_rounds(number).await? {
        None => Findings::open(&project.repo.private_dir())?.last_round(&name)?,
        on_forge => on_forge,
    };
    standalone.request.earlier = earlier.clone().map(|earlier| earlier.before_review_at(depth));
    let review = options.run(&standalone).await?;
    let rounds = Rounds::after(standalone.request.earlier.as_ref(), &review);
    let key = key(&rounds);
    if let Some(warning) =
        review::post(&*forge, &permit, &PostedRounds { depth, rounds }, key, earlier.as_ref()).await?
    {
        view::print_stderr(&say!("warning: {warning}", "警告：{warning}", warning = warning.to_string()));
    }
    Ok(options::status(&review))
}

/// A forge posts once for each key. The count alone comes round again if the last post was edited or deleted.
fn key(rounds @ Rounds { head, verdict, count, .. }: &Rounds) -> String {
    let outcome = format!("{} {} {:?}", verdict.verdict, verdict.coverage.failed.len(), rounds.finding_ids());
    format!("review-{count}-{head}-{}", digest::short(outcome, 4))
}

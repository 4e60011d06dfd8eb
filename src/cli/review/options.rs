//! What `review` and `scan` share: the options, the progress and the output.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::view;
use crate::error::{Error, Result};
use crate::review::output::{code_quality, sarif, terminal};
use crate::review::{Progress, Subject};
use crate::supervisor::{ReviewOptions, StandaloneReview};
use crate::workflow::Review;
use crate::{messages, text};

const PREVIEW_FORMATS: &str = "Use --format text or json.";
/// How often a log, which shows no bar, hears that the review goes on.
const HEARTBEAT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Who reads the text
    #[arg(long, value_enum, default_value_t = Audience::Human)]
    audience: Audience,
    /// List the files, their rules and a token estimate, and call no model
    #[arg(long)]
    preview: bool,
    #[command(flatten)]
    pub review: ReviewOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Codequality,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Audience {
    /// Code excerpts, and progress
    Human,
    /// A line for each finding, and no progress
    Agent,
}

impl Options {
    pub async fn carry_out(&self, directory: &Path, subject: Subject) -> Result<ExitCode> {
        let review = StandaloneReview::open(directory, subject, self.review.clone()).await?;
        if !self.preview {
            return Ok(status(&self.run(&review).await?));
        }
        let preview = review.preview()?;
        print(&match self.format {
            Format::Text => terminal::preview(&preview),
            Format::Json => view::json(&preview)?,
            Format::Sarif => return Err(Error::wrong("A preview has no SARIF form.", PREVIEW_FORMATS)),
            Format::Codequality => return Err(Error::wrong("A preview has no Code Quality form.", PREVIEW_FORMATS)),
        })
    }

    pub async fn run(&self, review: &StandaloneReview) -> Result<Review> {
        let review = match self.audience {
            Audience::Human => with_progress_bar(review).await?,
            Audience::Agent => review.run(&|_| {}).await?,
        };
        print(&match (self.format, self.audience) {
            (Format::Text, Audience::Human) => terminal::for_person(&review.verdict, view::canvas().has_colour),
            (Format::Text, Audience::Agent) => terminal::for_agent(&review.verdict),
            (Format::Json, _) => view::json(&review.verdict)?,
            (Format::Sarif, _) => view::json(&sarif::document(&review.verdict))?,
            (Format::Codequality, _) => view::json(&code_quality::document(&review.verdict))?,
        })?;
        Ok(review)
    }
}

/// The bar is on standard error, and clears itself when it is dropped.
async fn with_progress_bar(review: &StandaloneReview) -> Result<Review> {
    let style = ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}");
    let bar = ProgressBar::new(0).with_style(style.map_err(Error::bug)?);
    bar.enable_steady_tick(Duration::from_millis(120));
    let show = |progress: Progress<'_>| match progress {
        Progress::Expected(count) => bar.inc_length(count as u64),
        Progress::ConversationBegan(name) => bar.set_message(text::for_terminal(name)),
        Progress::ConversationEnded(_) => bar.inc(1),
        Progress::PacksRead(..) if !bar.is_hidden() => {}
        _ => progress.message(view::language()).iter().for_each(|words| bar.suspend(|| view::print_stderr(words))),
    };
    let mut running = std::pin::pin!(review.run(&show));
    loop {
        match tokio::time::timeout(HEARTBEAT, &mut running).await {
            Ok(outcome) => return outcome,
            Err(_) if bar.is_hidden() => {
                view::print_stderr(&messages::review::still_reviewing(bar.elapsed().as_secs(), view::language()));
            }
            Err(_) => {}
        }
    }
}

pub fn status(review: &Review) -> ExitCode {
    if review.verdict.is_clear() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn print(page: &str) -> Result<ExitCode> {
    view::print_bytes(page.as_bytes()).map(|()| ExitCode::SUCCESS)
}

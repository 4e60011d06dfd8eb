//! What `review` and `scan` share: the options and the output.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use super::progress::Progress;
use super::{print, print_json};
use crate::error::{Error, Result};
use crate::review::output::{sarif, terminal};
use crate::serve::review::{Review, Subject, Terms};
use crate::workflow::verdict::Verdict;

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
    terms: Terms,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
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
        let review = self.open(directory, subject).await?;
        if !self.preview {
            return Ok(status(&self.run(&review).await?));
        }
        let preview = review.preview()?;
        match self.format {
            Format::Text => print(&terminal::preview(&preview))?,
            Format::Json => print_json(&preview)?,
            Format::Sarif => return Err(Error::wrong("A preview has no SARIF form.", "Use --format text or json.")),
        }
        Ok(ExitCode::SUCCESS)
    }

    pub async fn open(&self, directory: &Path, subject: Subject) -> Result<Review> {
        Review::open(directory, subject, self.terms.clone()).await
    }

    pub async fn run(&self, review: &Review) -> Result<Verdict> {
        let verdict = review.run(&Progress::new(self.audience == Audience::Human)).await?;
        self.show(&verdict)?;
        Ok(verdict)
    }

    fn show(&self, verdict: &Verdict) -> Result<()> {
        let in_colour =
            std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        match (self.format, self.audience) {
            (Format::Text, Audience::Human) => print(&terminal::for_person(verdict, in_colour)),
            (Format::Text, Audience::Agent) => print(&terminal::for_agent(verdict)),
            (Format::Json, _) => print_json(verdict),
            (Format::Sarif, _) => print_json(&sarif::document(verdict)),
        }
    }
}

pub fn status(verdict: &Verdict) -> ExitCode {
    if verdict.is_clear() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! `rolegate feedback`

use std::fmt::Write;
use std::process::ExitCode;

use super::options::print;
use crate::cli::view::json;
use crate::error::Result;
use crate::git::Repo;
use crate::store::findings::{Findings, Mark, Marked, Score, Scores};
use crate::text;

/// Mark a finding useful or wrong, or show each lens's and model's record
///
/// A finding that is marked wrong is not raised again while its code stays the same.
#[derive(clap::Args)]
pub struct Arguments {
    /// The finding's id, or the start of it
    #[arg(requires = "mark")]
    id: Option<String>,
    #[arg(value_enum)]
    mark: Option<Mark>,
    /// Print the record as JSON
    #[arg(long, conflicts_with = "id")]
    json: bool,
}

impl Arguments {
    pub fn run(self, repo: &Repo) -> Result<ExitCode> {
        let findings = Findings::open(&repo.private_dir())?;
        print(&match self.id.zip(self.mark) {
            Some((id, mark)) => {
                let Marked { id, path, message } = findings.mark(&id, mark, "user")?;
                text::for_terminal(&format!("Marked {id} {mark}. {path}: {}\n", text::one_line(&message)))
            }
            None if self.json => json(&findings.scores()?)?,
            None => text::for_terminal(&record(&findings.scores()?)),
        })
    }
}

fn record(Scores { lenses, models }: &Scores) -> String {
    if lenses.is_empty() {
        return "No review has raised a finding here yet.\n".into();
    }
    let width = lenses.iter().chain(models).map(|score| score.name.chars().count()).fold("model".len(), usize::max);
    let table = |title: &str, scores: &[Score]| {
        let mut table = format!("{title:width$}  raised  useful  wrong\n");
        for Score { name, raised, useful, wrong } in scores {
            let _ = writeln!(table, "{name:width$}  {raised:6}  {useful:6}  {wrong:5}");
        }
        table
    };
    format!("{}\n{}", table("lens", lenses), table("model", models))
}

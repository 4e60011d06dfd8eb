//! What `review` and `scan` share: the options, the model, and the output.

use std::io::IsTerminal;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use super::progress::Progress;
use super::{print, print_json};
use crate::agent::{self, Agent, Stop, team};
use crate::config::{Folders, Limits, UserConfig};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::policy::{Gate, Seat, Table};
use crate::review::output::{sarif, terminal};
use crate::review::{self, Assignment, Depth, Desk, Journal, Reviewer, Scan};
use crate::store::findings::Findings;
use crate::workflow::ModelName;
use crate::workflow::verdict::Verdict;

/// A preview needs no model. With none in the settings, it reckons with this window.
const USUAL_CONTEXT_TOKENS: u64 = 128_000;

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
    /// Which lenses run [default: `depth` under [review], else full]
    #[arg(long, value_enum)]
    depth: Option<Depth>,
    /// What the reviewer should know, such as what the code is meant to do
    #[arg(long, value_name = "TEXT")]
    background: Option<String>,
    /// Rules that come before the repository's, yours and the built-in ones
    #[arg(long, value_name = "FILE")]
    rule: Option<PathBuf>,
    /// A model that must not review, such as the one that wrote the code
    #[arg(long, value_name = "MODEL")]
    exclude_model: Vec<String>,
    /// Start no call once this many tokens are spent [default: `task_tokens` under [limits]]
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU64>,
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

pub struct Session {
    pub repo: Repo,
    pub config: UserConfig,
    pub assignment: Assignment,
    pub gate: Gate,
    limits: Limits,
    folders: Folders,
    options: Options,
}

impl Session {
    pub async fn open(repo: Repo, options: Options, assignment: Assignment) -> Result<Self> {
        assignment.fetch_contents(&repo).await?;
        let folders = Folders::locate()?;
        let config = UserConfig::load(&folders)?;
        let settings = review::settings_at(&repo, &assignment.trusted)?;
        let backgrounds: Vec<_> = options.background.iter().chain(&assignment.background).cloned().collect();
        Ok(Self {
            assignment: Assignment {
                depth: options.depth.unwrap_or(config.review.depth),
                background: Some(backgrounds.join("\n\n")),
                rule_file: options.rule.clone(),
                ..assignment
            },
            gate: Gate::new(Arc::new(Table::builtin().narrowed(&settings.deny)), Seat::Reviewer),
            limits: config.limits.tightened(settings.limits),
            repo,
            config,
            folders,
            options,
        })
    }

    pub fn is_preview(&self) -> bool {
        self.options.preview
    }

    pub fn max_tokens(&self) -> u64 {
        self.options.max_tokens.unwrap_or(self.limits.task_tokens).get()
    }

    pub fn preview(&self, scan: Option<&Scan>) -> Result<ExitCode> {
        let windows = self.config.roles.reviewers.iter().filter_map(|name| self.config.agents.get(name));
        let desk = Desk {
            repo: self.repo.clone(),
            settings: self.config.review.clone(),
            folders: self.folders.clone(),
            context_tokens: windows.map(|agent| agent.context_tokens.get()).min().unwrap_or(USUAL_CONTEXT_TOKENS),
        };
        let preview = review::preview(&desk, &self.assignment, scan)?;
        match self.options.format {
            Format::Text => print(&terminal::preview(&preview))?,
            Format::Json => print_json(&preview)?,
            Format::Sarif => return Err(Error::wrong("A preview has no SARIF form.", "Use --format text or json.")),
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `pick` is given how many reviewers there are, and returns the position of one.
    pub fn reviewer(&self, pick: impl FnOnce(usize) -> usize) -> Result<Arc<dyn Agent>> {
        if self.config.roles.reviewers.is_empty() {
            let cause = format!("{} names no reviewers.", self.folders.config_file().display());
            return Err(Error::wrong(cause, "Add an agent to `reviewers` under [roles]. docs/models.md shows how."));
        }
        for name in &self.config.roles.reviewers {
            team::settings(&self.config, name)?;
        }
        let pool = team::reviewers(&self.config, &self.excluded());
        if pool.is_empty() {
            let next = "Add an agent with another model to `reviewers` under [roles].";
            return Err(Error::wrong("--exclude-model leaves no reviewer.", next));
        }
        agent::connect(&self.config, pool[pick(pool.len())])
    }

    /// An agent's name stands for its model.
    fn excluded(&self) -> Vec<ModelName> {
        let names = self.options.exclude_model.iter();
        let of_agents = names.clone().filter_map(|name| Some(self.config.agents.get(name)?.model.clone()));
        names.cloned().map(ModelName).chain(of_agents).collect()
    }

    /// `subject` names what is reviewed.
    pub async fn run(
        &mut self,
        agent: &dyn Agent,
        subject: &str,
        scan: Option<(&Scan, &dyn Journal)>,
    ) -> Result<Verdict> {
        let findings = Findings::open(&self.repo.private_dir())?;
        self.assignment.dismissed = findings.dismissed()?;
        let excluded = self.excluded();
        let is_excluded = |model: &ModelName| excluded.iter().any(|one| team::is_same(&self.config, one, model));
        let progress = Progress::new(self.options.audience == Audience::Human, self.max_tokens(), &is_excluded);
        progress.say(&format!("Reviewing {subject} with {}.", agent.model()));
        let reviewer = Reviewer {
            repo: &self.repo,
            agent,
            gate: &self.gate,
            watcher: &progress,
            settings: &self.config.review,
            folders: &self.folders,
            stall: self.limits.stall.duration(),
            shell: None,
        };
        let verdict = match scan {
            Some((scan, journal)) => reviewer.scan(&self.assignment, scan, journal).await,
            None => reviewer.review(&self.assignment).await,
        };
        progress.finish()?;
        let verdict = verdict.map_err(|stop| match stop {
            Stop::Failed(error) => error,
            stop => Error::refused(stop, "Run the review again later, or leave this model out with --exclude-model."),
        })?;
        self.show(&verdict)?;
        findings.record(&verdict)?;
        Ok(verdict)
    }

    fn show(&self, verdict: &Verdict) -> Result<()> {
        let in_colour =
            std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        match (self.options.format, self.options.audience) {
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

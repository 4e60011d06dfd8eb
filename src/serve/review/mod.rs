//! A review that is no part of a task. The command line, MCP and LSP all ask for one here.

mod observer;
mod scan;
mod subject;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use scan::ScanOptions;
pub use subject::Subject;

use self::observer::ReviewObserver;
use crate::agent::{self, Agent, DEFAULT_CONTEXT_TOKENS, ModelProfile, Stop, team};
use crate::config::{Folders, Limits, UserConfig};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::keys::{self, Keyring};
use crate::language::Language;
use crate::policy::{Gate, Principal, Table};
use crate::review::{self, Assignment, Depth, Desk, Journal, Preview, Reviewer, Scan};
use crate::store::findings::Findings;
use crate::store::{Scope, Store};
use crate::supervisor::Project;
use crate::workflow::ModelName;
use crate::workflow::verdict::Verdict;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Terms {
    /// Which lenses run [default: `depth` under [review], else full]
    #[arg(long, value_enum)]
    pub depth: Option<Depth>,
    /// What the reviewer should know, such as what the code is meant to do
    #[arg(long, value_name = "TEXT")]
    pub background: Option<String>,
    /// Rules that come before the repository's, yours and the built-in ones
    #[arg(long, value_name = "FILE")]
    pub rule: Option<PathBuf>,
    /// A model that must not review, such as the one that wrote the code
    #[arg(long, value_name = "MODEL")]
    pub exclude_model: Vec<String>,
    /// Start no call once this many tokens are spent [default: `task_tokens` under [limits]]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<NonZeroU64>,
}

/// Follows a review. Its conversations run side by side.
pub trait Follower: Send + Sync {
    fn say(&self, words: &str);

    fn language(&self) -> Language {
        Language::English
    }

    /// This many more conversations are due.
    fn expect(&self, _conversations: usize) {}

    fn begun(&self, _conversation: &str) {}

    fn ended(&self, _conversation: &str) {}
}

pub struct Review {
    pub repo: Repo,
    pub assignment: Assignment,
    pub gate: Gate,
    /// What is reviewed, in words.
    name: String,
    scan: Option<scan::Plan>,
    config: UserConfig,
    limits: Limits,
    folders: Folders,
    terms: Terms,
}

impl Review {
    /// Finds the code in the repository around `directory`, and calls no model.
    pub async fn open(directory: &Path, subject: Subject, terms: Terms) -> Result<Self> {
        let project = Project::at(directory)?;
        if subject.depends_on_checkout() {
            project.check_own(directory)?;
        }
        let Project { repo, folders } = project;
        let config = UserConfig::load(&folders)?;
        let (assignment, name) = subject.locate(&repo).await?;
        assignment.fetch_contents(&repo).await?;
        let settings = review::settings_at(&repo, &assignment.trusted)?;
        let mut limits = config.limits.tightened(settings.limits);
        limits.task_tokens = terms.max_tokens.unwrap_or(limits.task_tokens);
        let scan = match subject {
            Subject::Files(options) => Some(options.plan(&repo, &assignment, limits.task_tokens.get())?),
            _ => None,
        };
        let backgrounds: Vec<_> = terms.background.iter().chain(&assignment.background).cloned().collect();
        let assignment = Assignment {
            depth: terms.depth.unwrap_or(config.review.depth),
            background: Some(backgrounds.join("\n\n")),
            rule_file: terms.rule.clone(),
            dismissed: Findings::open(&repo.private_dir())?.dismissed()?,
            ..assignment
        };
        let gate = Gate::new(Arc::new(Table::builtin().narrowed(&settings.deny)), Principal::Reviewer);
        Ok(Self { repo, assignment, gate, name, scan, config, limits, folders, terms })
    }

    pub fn preview(&self) -> Result<Preview> {
        let reviewers = self.config.roles.reviewers.iter().filter_map(|name| ModelProfile::of(&self.config, name).ok());
        let desk = Desk {
            repo: self.repo.clone(),
            settings: self.config.review.clone(),
            folders: self.folders.clone(),
            held: Keyring::new(&self.config, &keys::from_environment).without_gh(),
            context_tokens: reviewers.map(|profile| profile.context_tokens()).min().unwrap_or(DEFAULT_CONTEXT_TOKENS),
        };
        review::preview(&desk, &self.assignment, self.scan.as_ref().map(|plan| &plan.scan))
    }

    pub async fn run(&self, follower: &dyn Follower) -> Result<Verdict> {
        let pool = self.reviewers()?;
        let Some(plan) = &self.scan else {
            let agent = agent::connect_for(&self.repo, &self.config, pool[rand::random_range(0..pool.len())])?;
            return self.read(&*agent, None, follower).await;
        };
        // Always the same model, so that a resumed scan is one model's work.
        let agent = agent::connect_for(&self.repo, &self.config, pool[0])?;
        let journal = plan.journal(&self.repo, agent.model())?;
        let outcome = self.read(&*agent, Some((&plan.scan, &journal)), follower).await;
        journal.close(&outcome)?;
        outcome
    }

    /// Never empty.
    fn reviewers(&self) -> Result<Vec<&str>> {
        if self.config.roles.reviewers.is_empty() {
            let cause = format!("{} names no reviewers.", self.folders.config_file().display());
            return Err(Error::wrong(cause, "Run `rolegate init`, or add an agent to `reviewers` under [roles]."));
        }
        for name in &self.config.roles.reviewers {
            team::settings(&self.config, name)?;
        }
        let pool = team::reviewers(&self.config, &self.excluded());
        if pool.is_empty() {
            let next = "Add an agent with another model to `reviewers` under [roles].";
            return Err(Error::wrong("Excluding those models leaves no reviewer.", next));
        }
        Ok(pool)
    }

    /// An agent's name stands for its model.
    fn excluded(&self) -> Vec<ModelName> {
        let names = self.terms.exclude_model.iter();
        let of_agents = names.clone().filter_map(|name| Some(self.config.agents.get(name)?.model.clone()));
        names.cloned().map(ModelName).chain(of_agents).collect()
    }

    async fn read(
        &self,
        agent: &dyn Agent,
        scan: Option<(&Scan, &dyn Journal)>,
        follower: &dyn Follower,
    ) -> Result<Verdict> {
        let excluded = self.excluded();
        let is_excluded = |model: &ModelName| excluded.iter().any(|one| team::is_same(&self.config, one, model));
        let store = Store::open(&self.repo.private_dir())?;
        let open_tasks = store.state(Scope::Unfinished { and_newest: 0 })?.tasks.into_values();
        let assignment =
            Assignment { allowed: open_tasks.flat_map(|task| task.allowed()).collect(), ..self.assignment.clone() };
        let observer = ReviewObserver::new(follower, self.limits, store, &is_excluded);
        follower.say(&format!("Reviewing {} with {}.", self.name, agent.model()));
        let reviewer = Reviewer {
            repo: &self.repo,
            agent,
            gate: &self.gate,
            watcher: &observer,
            settings: &self.config.review,
            folders: &self.folders,
            stall: self.limits.stall.duration(),
            shell: None,
        };
        let verdict = match scan {
            Some((scan, journal)) => reviewer.scan(&assignment, scan, journal).await,
            None => reviewer.review(&assignment).await,
        };
        observer.close()?;
        let verdict = verdict.map_err(|stop| match stop {
            Stop::Failed(error) => error,
            stop => Error::refused(stop, "Run the review again later, or with another model."),
        })?;
        Findings::open(&self.repo.private_dir())?.record(&verdict)?;
        Ok(verdict)
    }
}

//! A review that is no part of a task, for the command line, MCP and LSP. It books its calls beside the log.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::project::Project;
use crate::agent::{Stop, team};
use crate::config::review::Depth;
use crate::config::{Folders, Limits, UserConfig};
use crate::error::{Kind, Result, ReviewError};
use crate::instructions;
use crate::policy::{Gate, Principal, Table};
use crate::review::{self, Preview, ProgressSink, ReviewContext, ReviewRequest, ReviewStore, Subject};
use crate::store::findings::Findings;
use crate::store::{Scope, Store};
use crate::sync::locked;
use crate::workflow::verdict::Dismissed;
use crate::workflow::{Actor, ModelCall, ModelName, Review, Task};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReviewOptions {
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

pub struct StandaloneReview {
    pub request: ReviewRequest,
    pub gate: Gate,
    config: UserConfig,
    folders: Folders,
    limits: Limits,
}

impl StandaloneReview {
    /// Finds the code in the repository around `directory`, and calls no model.
    pub async fn open(directory: &Path, subject: Subject, options: ReviewOptions) -> Result<Self> {
        let project = Project::at(directory)?;
        if subject.depends_on_checkout() {
            project.check_own(directory)?;
        }
        let is_own = !matches!(subject, Subject::PullRequest(..));
        let (config, mut request) = (project.user_config()?, subject.into_request(&project.repo).await?);
        request.fetch_contents().await?;
        let settings = review::settings_at(&request.repo, &request.trusted)?;
        let mut limits = config.limits.tightened(settings.limits);
        limits.task_tokens = options.max_tokens.unwrap_or(limits.task_tokens);
        if is_own {
            let memory = project.store()?.repo_state()?.memory;
            request.standing = instructions::standing(&project.folders, &memory)?;
        }
        request.depth = options.depth.unwrap_or(config.review.depth);
        request.background.splice(..0, options.background);
        (request.rule_file, request.accepts_partial) = (options.rule, true);
        for name in options.exclude_model {
            // An agent's name stands for its model.
            request.excluded.extend(config.agents.get(&name).map(|agent| agent.model.clone()));
            request.excluded.push(ModelName(name));
        }
        let gate = Gate::new(Arc::new(Table::builtin().narrowed(&settings.deny)), Principal::Reviewer);
        Ok(Self { request, gate, config, folders: project.folders, limits })
    }

    pub fn preview(self) -> Result<Preview> {
        review::preview(self.request, &self.config, &self.folders)
    }

    pub async fn run(&self, progress: ProgressSink<'_>) -> Result<Review> {
        let Self { ref request, ref gate, ref config, ref folders, limits } = *self;
        let (checkout, folder) = (&request.repo, request.repo.private_dir());
        let mut store = DirectStore { store: Store::open(&folder)?.into(), folder, limits, scan: String::new() };
        if let Some(scan) = &request.scan {
            let paths = Vec::from_iter(scan.paths.iter().map(|path| path.to_string_lossy())).join("\n");
            store.scan = format!("{}\n{paths}", team::settings(config, request.draw_reviewer(config, folders)?)?.model);
            store.forget_scan_if(scan.restart)?;
        }
        let cx = ReviewContext { checkout, config, folders, limits, gate, store: &store, progress, shell: None };
        let outcome = review::review(&cx, request).await.map_err(|stop| match stop {
            Stop::Failed(error) => error,
            stop => ReviewError::Stopped { inner: stop.cause().into() }.into(),
        });
        // Only an unfinished scan is kept. A refusal voids the scan, and so what it has read.
        let is_over =
            outcome.as_ref().map_or_else(|error| error.kind == Kind::Refused, |done| done.verdict.is_complete());
        store.forget_scan_if(request.scan.is_some() && is_over)?;
        outcome.and_then(|review| Findings::record_in(&store.folder, &review.verdict).map(|()| review))
    }
}

/// Uses the databases itself, with no supervisor in between.
struct DirectStore {
    store: Mutex<Store>,
    folder: PathBuf,
    limits: Limits,
    /// The name under which a scan's reports are kept.
    scan: String,
}

impl DirectStore {
    fn forget_scan_if(&self, is_due: bool) -> Result<()> {
        if is_due { Findings::open(&self.folder)?.forget_scan(&self.scan) } else { Ok(()) }
    }
}

impl ReviewStore for DirectStore {
    fn dismissed_findings(&self) -> Result<Dismissed> {
        Findings::dismissed_in(&self.folder)
    }

    fn live_tasks(&self) -> Result<Vec<Task>> {
        Ok(locked(&self.store).state(Scope::UNFINISHED)?.tasks.into_values().collect())
    }

    fn check_shared_limits(&self) -> Result<(), Stop> {
        self.limits.check_day(locked(&self.store).spent_today()?).map_err(Stop::Budget)
    }

    fn book(&self, call: &ModelCall) -> Result<()> {
        locked(&self.store).book(Actor::Reviewer, call)
    }

    fn scan_report(&self, key: &str) -> Result<Option<String>> {
        Findings::open(&self.folder)?.scan_report(&self.scan, key)
    }

    fn keep_scan_report(&self, key: &str, report: &str) -> Result<()> {
        Findings::open(&self.folder)?.keep_scan_report(&self.scan, key, report)
    }
}

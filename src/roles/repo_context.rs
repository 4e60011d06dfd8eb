//! What all jobs share: the repository, the settings, the sandbox and the forge.

use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::agent::{self, Agent, team};
use crate::config::{Folders, Limits, RepoConfig, UserConfig};
use crate::error::{Result, TaskError};
use crate::forge::{self, Forge};
use crate::git::Repo;
use crate::keys::{self, Keyring};
use crate::policy::{Gate, Principal, Table};
use crate::sandbox::remote::Workers;
use crate::sandbox::{LocalSandboxes, Machine, Monitor, Sandboxes};
use crate::workflow::step::Rules;
use crate::workflow::{Change, Commit, ModelName, Step, TaskId};

pub struct RepoContext {
    pub repo: Repo,
    pub folders: Folders,
    pub config: UserConfig,
    pub settings: RepoConfig,
    pub limits: Limits,
    /// The branch that tasks start from and merge into.
    pub base: String,
    pub(super) sandboxes: LocalSandboxes,
    pub(super) workers: Option<Workers>,
    pub(super) keys: Arc<Keyring>,
    table: Arc<Table>,
    forge: OnceCell<Arc<dyn Forge>>,
    git_works: OnceCell<()>,
    team_works: OnceCell<()>,
}

impl RepoContext {
    /// Touches nothing, so that a command pays only for what it uses.
    pub fn new(repo: Repo, folders: Folders, config: UserConfig, settings: RepoConfig, base: String) -> Self {
        let (machine, keys) = (Machine::current(), Arc::new(Keyring::new(&config, &keys::from_environment)));
        let sandboxes =
            LocalSandboxes::new(machine, repo.clone(), folders.clone(), config.sandbox.clone(), keys.clone());
        Self {
            workers: config.workers.as_ref().map(|settings| Workers::new(settings, sandboxes.clone())),
            sandboxes,
            keys,
            table: Arc::new(Table::builtin().narrowed(&settings.deny)),
            limits: config.limits.tightened(settings.limits),
            forge: OnceCell::new(),
            git_works: OnceCell::new(),
            team_works: OnceCell::new(),
            repo,
            folders,
            config,
            settings,
            base,
        }
    }

    pub fn gate(&self, principal: Principal) -> Gate {
        Gate::new(self.table.clone(), principal)
    }

    pub fn rules(&self) -> Rules {
        Rules {
            review_rounds: self.limits.review_rounds.get(),
            ci_wait: self.limits.ci_wait.duration(),
            usual_strategy: self.settings.merge,
        }
    }

    pub async fn forge(&self) -> Result<&Arc<dyn Forge>> {
        self.forge.get_or_try_init(|| forge::open(&self.repo, &self.config)).await
    }

    /// Where a job's commands run. With workers, it waits for a slot, which is the job's until the result is dropped.
    pub async fn sandboxes_for(&self, task: TaskId, monitor: Arc<dyn Monitor>) -> Result<Box<dyn Sandboxes>> {
        match &self.workers {
            Some(workers) => workers.lease(task, monitor).await,
            None => Ok(Box::new(self.sandboxes.clone())),
        }
    }

    /// Waits a moment for the workers to hear of the slots that were given back.
    pub async fn slots_released(&self) {
        if let Some(workers) = &self.workers {
            workers.released().await;
        }
    }

    /// Finds a wrong setting or a missing tool before a step starts, where it would otherwise block each task in turn.
    pub async fn preflight(&self, step: Step) -> Result<()> {
        self.forge().await?;
        // These lead to work that an old git or a missing identity would waste. A merge only names the cause.
        if matches!(step, Step::Stack | Step::Develop | Step::TakeIn) {
            self.git_works.get_or_try_init(|| self.repo.check_git_briefly()).await?;
        }
        if !matches!(step, Step::Develop | Step::Review) {
            return Ok(());
        }
        self.team_works.get_or_try_init(async || self.check_team()).await?;
        // The supervisor waits for this, so it must not wait for a network.
        if !self.forge().await?.is_remote() {
            self.base_tip().await?;
        }
        match step {
            // Its own sandbox is tested before a model is paid. A reviewer's starts only when it is needed.
            Step::Develop if self.workers.is_none() => self.sandboxes.check_settings().await,
            _ => self.test_sandboxes().await,
        }
    }

    /// A worker tests its own.
    pub async fn test_sandboxes(&self) -> Result<()> {
        if self.workers.is_none() { self.sandboxes.self_test().await } else { Ok(()) }
    }

    fn check_team(&self) -> Result<()> {
        team::validate(&self.config)?;
        let mut names = self.config.roles.developers.iter().chain(&self.config.roles.reviewers);
        names.try_for_each(|name| agent::connect(&self.config, name).map(drop))
    }

    /// Whether the agent, which need not be one of `developers`, can join the writers of a task.
    pub fn check_developer(&self, name: &str, mut writers: Vec<ModelName>) -> Result<()> {
        team::check_place(&self.config, name)?;
        writers.push(agent::connect(&self.config, name)?.model().clone());
        if team::reviewers(&self.config, &writers).is_empty() {
            return Err(TaskError::UnreviewableDeveloper { agent: name.into() }.into());
        }
        Ok(())
    }

    pub fn pm(&self) -> Result<Arc<dyn Agent>> {
        team::validate(&self.config)?;
        let no_pm = || TaskError::NoPm { file: self.folders.config_file().display().to_string() };
        let name = self.config.roles.pm.as_ref().ok_or_else(no_pm)?;
        agent::connect(&self.config, name)
    }

    /// The word covers only the branch that the task was made for.
    pub(super) fn check_target(&self, Change { task, position, .. }: &Change) -> Result<()> {
        let (target, base) = (position.target.clone(), self.base.clone());
        if base != target {
            return Err(TaskError::OtherBase { task: task.id.to_string(), number: task.id.0, target, base }.into());
        }
        Ok(())
    }

    /// The forge's tip of the base. `None` in a repository with no commit yet.
    pub(super) async fn base_tip(&self) -> Result<Option<Commit>> {
        let tip = self.forge().await?.tip(&self.base).await?;
        if tip.is_none() && self.repo.resolve("HEAD")?.is_some() {
            return Err(TaskError::NoBase { base: self.base.clone() }.into());
        }
        Ok(tip)
    }

    /// What a new task starts from.
    pub(super) async fn base_commit(&self) -> Result<Commit> {
        self.base_tip().await?.map_or_else(|| self.repo.empty_root(), Ok)
    }
}

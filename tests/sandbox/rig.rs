//! Sandboxes on a scratch world.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rolegate::config::Folders;
use rolegate::error::Result;
use rolegate::git::Repo;
use rolegate::policy::{Act, Gate, Leftovers, Permit, Principal, Sandbox, Table};
use rolegate::sandbox::{
    BaseSetup, CommandEnd, LocalSandboxes, Machine, Purpose, Recipe, Sandboxes, TaskLog, Workspace, WorkspaceSpec,
};
use rolegate::workflow::{Actor, Commit, Event, State, TaskId, TaskKey, Work};
use support::World;

use crate::place::{Place, Remote};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_rolegate");
pub const TASK: TaskId = TaskId(1);
const WORKTREE: Sandbox = Sandbox { task: TASK, is_throwaway: false };

pub struct Rig {
    pub world: World,
    /// The user's `[sandbox]` table.
    pub settings: String,
    pub recipe: Recipe,
    pub hosts: BTreeSet<String>,
    pub stall: Duration,
    /// It outlives the rig, so that a test can change the rig while a workspace is open.
    pub log: &'static Log,
    remote: Option<Remote>,
}

#[derive(Default)]
pub struct Log {
    state: Mutex<State>,
    pub events: Mutex<Vec<Event>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::on(World::new(PROGRAM))
    }

    pub fn at(place: Place) -> Self {
        Self::new().moved_to(place)
    }

    pub fn moved_to(self, place: Place) -> Self {
        Self { remote: (place == Place::Worker).then(|| Remote::new(&self.world)), ..self }
    }

    pub fn on(world: World) -> Self {
        let stall = Duration::from_secs(60);
        Self {
            world,
            settings: String::new(),
            recipe: Recipe::default(),
            hosts: BTreeSet::new(),
            stall,
            log: Box::leak(Box::default()),
            remote: None,
        }
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.world.repo).unwrap()
    }

    pub fn local(&self) -> LocalSandboxes {
        let home = self.world.home.clone();
        let folders =
            Folders { config: home.join("config"), state: home.join("state"), cache: home.join("cache"), home };
        let mut machine = Machine { program: PROGRAM.into(), env: self.world.env.clone() };
        // This process's home is the real one.
        machine.env.insert("TEMPORAL_CONFIG_FILE".into(), folders.config.join("temporal.toml").display().to_string());
        let keys = rolegate::keys::Keyring::new(&Default::default(), &|_| None);
        LocalSandboxes::new(machine, self.repo(), folders, toml::from_str(&self.settings).unwrap(), keys.into())
    }

    pub async fn sandboxes(&self, task: TaskId) -> Box<dyn Sandboxes> {
        match &self.remote {
            Some(remote) => remote.lease(self, task).await,
            None => Box::new(self.local()),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn work(&self, task: TaskId) -> Result<Work> {
        self.log.work(task)
    }

    pub fn head(&self) -> Commit {
        self.world.tip("HEAD").parse().unwrap()
    }

    pub fn spec(&self, target: Sandbox, base: &Commit) -> WorkspaceSpec {
        let mut spec = WorkspaceSpec::new(permit(target), base.clone(), self.recipe.clone(), self.stall);
        spec.hosts.clone_from(&self.hosts);
        spec
    }

    /// The repository's folder in the user's state directory.
    pub fn state_folder(&self) -> PathBuf {
        self.world.home.join("state").join(self.repo().key())
    }

    pub fn worktree_path(&self) -> PathBuf {
        self.work(TASK).unwrap().worktree.unwrap().path
    }

    /// Saves the worktree from a sandbox of its own, if it is on this machine, and returns the checkpoint.
    pub async fn checkpoint(&self) -> Commit {
        self.local().save(TASK, self.log).await.unwrap();
        self.work(TASK).unwrap().worktree.unwrap().checkpoint.unwrap()
    }

    pub async fn remove_worktree(&self) {
        let (sandboxes, remains) =
            (self.local(), Leftovers { task: self.work(TASK).unwrap().key, ..Leftovers::default() });
        sandboxes.remove(&permit(remains), sandboxes.save(TASK, self.log).await.unwrap()).await.unwrap();
    }

    pub async fn try_worktree(&self, head: &Commit) -> Result<Box<dyn Workspace>> {
        self.sandboxes(TASK).await.worktree(&self.spec(WORKTREE, head), head, self.log).await
    }

    pub async fn worktree(&self) -> Box<dyn Workspace> {
        self.try_worktree(&self.head()).await.unwrap()
    }

    pub async fn checkout(&self, task: TaskId, at: &Commit, purpose: Purpose) -> Box<dyn Workspace> {
        let spec = self.spec(Sandbox { task, is_throwaway: true }, &self.head());
        self.sandboxes(task).await.checkout(&spec, at, purpose).await.unwrap()
    }

    pub async fn prepare(&self) -> BaseSetup {
        self.sandboxes(TASK).await.set_up_base(&self.spec(WORKTREE, &self.head())).await.unwrap()
    }

    /// The paths that a commit changes, each after its letter.
    pub fn changes(&self, commit: &Commit) -> String {
        self.world.git(&["diff", "--name-status", "--no-renames", "HEAD", commit.as_str()]).replace(['\t', '\n'], " ")
    }
}

impl TaskLog for Log {
    fn work(&self, id: TaskId) -> Result<Work> {
        let none = Work { key: TaskKey { id, ..TaskKey::default() }, ..Work::default() };
        Ok(self.state.lock().unwrap().tasks.get(&id).map_or(none, |task| task.work.clone()))
    }

    fn record(&self, event: Event) -> Result<()> {
        self.events.lock().unwrap().push(event.clone());
        self.state.lock().unwrap().accept(vec![event.by(Actor::Engine, TASK)], jiff::Timestamp::UNIX_EPOCH);
        Ok(())
    }
}

pub fn permit<A: Act>(target: A::Target) -> Permit<A> {
    Gate::new(Arc::new(Table::builtin()), Principal::User).permit(target).unwrap()
}

/// The output of a command that must succeed.
pub async fn sh(workspace: &impl Deref<Target = dyn Workspace>, command: &str) -> String {
    let ran = workspace.run(&command.into()).await.unwrap();
    assert_eq!(ran.end, CommandEnd::Exited(0), "{command}\n{}", ran.output);
    ran.output.trim_end().to_owned()
}

pub async fn commit(workspace: &impl Deref<Target = dyn Workspace>) -> Result<Commit, String> {
    workspace.commit("A change").await.unwrap().map_err(|cause| cause.to_string())
}

pub fn save(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn save_script(path: &Path, script: &str) {
    save(path, &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

//! Sandboxes on a scratch world.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rolegate::config::Folders;
use rolegate::error::Result;
use rolegate::git::Repo;
use rolegate::policy::{Act, Gate, Permit, Principal, Sandbox, Table, TaskBranch};
use rolegate::sandbox::{End, Machine, Purpose, Recipe, Sandboxes, Site, Workspace};
use rolegate::workflow::{Actor, Commit, Event, State, TaskId, TaskKey, Work};
use support::World;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_rolegate");
pub const TASK: TaskId = TaskId(1);

pub struct Rig {
    pub world: World,
    /// The user's `[sandbox]` table.
    pub settings: String,
    pub recipe: Recipe,
    pub hosts: BTreeSet<String>,
    pub stall: Duration,
    state: Mutex<State>,
}

impl Rig {
    pub fn new() -> Self {
        Self::on(World::new(PROGRAM))
    }

    pub fn on(world: World) -> Self {
        let stall = Duration::from_secs(60);
        Self {
            world,
            settings: String::new(),
            recipe: Recipe::default(),
            hosts: BTreeSet::new(),
            stall,
            state: Mutex::default(),
        }
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.world.repo).unwrap()
    }

    pub fn sandboxes(&self) -> Sandboxes {
        let home = self.world.home.clone();
        let folders =
            Folders { config: home.join("config"), state: home.join("state"), cache: home.join("cache"), home };
        let machine = Machine { program: PROGRAM.into(), env: self.world.env.clone() };
        let keys = rolegate::keys::Keyring::new(&Default::default(), &|_| None);
        Sandboxes::on(machine, self.repo(), &folders, toml::from_str(&self.settings).unwrap(), keys.into())
    }

    pub fn head(&self) -> Commit {
        self.world.tip("HEAD").parse().unwrap()
    }

    pub fn site<'a>(&'a self, task: TaskId, base: &'a Commit) -> Site<'a> {
        Site { task, base, recipe: &self.recipe, hosts: &self.hosts, stall: self.stall }
    }

    pub fn log(&self, event: Event) -> Result<()> {
        self.state.lock().unwrap().accept(vec![event.by(Actor::Engine, TASK)], jiff::Timestamp::UNIX_EPOCH);
        Ok(())
    }

    pub fn work(&self) -> Work {
        let none = Work { key: TaskKey { id: TASK, ..TaskKey::default() }, ..Work::default() };
        self.state.lock().unwrap().tasks.get(&TASK).map_or(none, |task| task.work.clone())
    }

    /// Logs that the worktree is to have this head and these files.
    pub fn set_worktree(&self, head: &Commit, files: &Commit) -> Work {
        let (path, checkpoint) = (self.sandboxes().worktree_path(TASK), Some(files.clone()));
        self.log(Event::WorktreeSet { path, commit: head.clone(), conflicts: Vec::new(), checkpoint }).unwrap();
        self.work()
    }

    pub async fn save(&self) -> rolegate::sandbox::Saved {
        self.sandboxes().save(&self.work(), &|event| self.log(event)).await.unwrap()
    }

    /// Saves the worktree from a sandbox of its own, and returns the checkpoint.
    pub async fn checkpoint(&self) -> Commit {
        drop(self.save().await);
        self.work().worktree.unwrap().checkpoint.unwrap()
    }

    pub async fn rewrite(&self, workspace: &Workspace, head: &Commit, files: &Commit) {
        let saved = workspace.checkpoint(&self.work(), &|event| self.log(event)).await.unwrap();
        workspace.rewrite(&self.set_worktree(head, files), saved).await.unwrap();
    }

    pub async fn try_worktree(&self, base: &Commit) -> Result<Workspace> {
        let (sandboxes, site) = (self.sandboxes(), self.site(TASK, base));
        if sandboxes.recognises(&self.work()) {
            return sandboxes.reopen(&permit(Sandbox { task: TASK, is_throwaway: false }), &site, &self.work()).await;
        }
        let saved = self.save().await;
        let work = if self.work().worktree.is_some() { self.work() } else { self.set_worktree(base, base) };
        sandboxes.build(&permit(Sandbox { task: TASK, is_throwaway: false }), &site, &work, saved).await
    }

    pub async fn worktree(&self) -> Workspace {
        self.try_worktree(&self.head()).await.unwrap()
    }

    pub async fn checkout(&self, task: TaskId, at: &Commit, purpose: Purpose) -> Workspace {
        self.sandboxes()
            .checkout(&permit(Sandbox { task, is_throwaway: true }), &self.site(task, &self.head()), at, purpose)
            .await
            .unwrap()
    }

    pub async fn prepare(&self) -> rolegate::sandbox::Prepared {
        self.sandboxes()
            .prepare_base(&permit(Sandbox { task: TASK, is_throwaway: false }), &self.site(TASK, &self.head()))
            .await
            .unwrap()
    }

    /// The paths that a commit changes, each after its letter.
    pub fn changes(&self, commit: &Commit) -> String {
        self.world.git(&["diff", "--name-status", "--no-renames", "HEAD", commit.as_str()]).replace(['\t', '\n'], " ")
    }
}

pub fn permit<A: Act>(target: A::Target) -> Permit<A> {
    Gate::new(Arc::new(Table::builtin()), Principal::User).permit(target).unwrap()
}

/// The output of a command that must succeed.
pub async fn sh(workspace: &Workspace, command: &str) -> String {
    let ran = workspace.run(command).await.unwrap();
    assert_eq!(ran.end, End::Exited(0), "{command}\n{}", ran.output);
    ran.output.trim_end().to_owned()
}

pub async fn commit(workspace: &Workspace) -> Result<Commit, String> {
    workspace.commit(&permit(TaskBranch("pm/task-001".into())), "A change").await.unwrap()
}

pub fn save(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn save_script(path: &Path, script: &str) {
    save(path, &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

//! Sandboxes on a scratch world.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rolegate::config::Folders;
use rolegate::git::Repo;
use rolegate::policy::{Act, Gate, Permit, Seat, Table, Target};
use rolegate::sandbox::{End, Machine, Purpose, Recipe, Sandboxes, Site, Workspace};
use rolegate::workflow::{Commit, TaskId};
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
}

impl Rig {
    pub fn new() -> Self {
        Self::on(World::new(PROGRAM))
    }

    pub fn on(world: World) -> Self {
        let stall = Duration::from_secs(60);
        Self { world, settings: String::new(), recipe: Recipe::default(), hosts: BTreeSet::new(), stall }
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.world.repo).unwrap()
    }

    pub fn sandboxes(&self) -> Sandboxes {
        let home = self.world.home.clone();
        let folders =
            Folders { config: home.join("config"), state: home.join("state"), cache: home.join("cache"), home };
        let machine = Machine { program: PROGRAM.into(), env: self.world.env.clone() };
        Sandboxes::on(machine, self.repo(), &folders, toml::from_str(&self.settings).unwrap())
    }

    pub fn head(&self) -> Commit {
        self.world.tip("HEAD").parse().unwrap()
    }

    pub fn site<'a>(&'a self, task: TaskId, base: &'a Commit) -> Site<'a> {
        Site { task, base, recipe: &self.recipe, hosts: &self.hosts, stall: self.stall }
    }

    pub async fn try_worktree(&self, task: TaskId) -> rolegate::error::Result<Workspace> {
        self.sandboxes().worktree(&permit(), &self.site(task, &self.head()), &self.head()).await
    }

    pub async fn worktree(&self) -> Workspace {
        self.try_worktree(TASK).await.unwrap()
    }

    pub async fn checkout(&self, task: TaskId, at: &Commit, purpose: Purpose) -> Workspace {
        self.sandboxes().checkout(&permit(), &self.site(task, &self.head()), at, purpose).await.unwrap()
    }

    pub async fn prepare(&self) -> rolegate::sandbox::Prepared {
        self.sandboxes().prepare_base(&permit(), &self.site(TASK, &self.head())).await.unwrap()
    }

    /// The paths that a commit changes, each after its letter.
    pub fn changes(&self, commit: &Commit) -> String {
        self.world.git(&["diff", "--name-status", "--no-renames", "HEAD", commit.as_str()]).replace(['\t', '\n'], " ")
    }
}

pub fn permit<A: Act>() -> Permit<A> {
    Gate::new(Arc::new(Table::builtin()), Seat::User).permit(Target::Repository).unwrap()
}

/// The output of a command that must succeed.
pub async fn sh(workspace: &Workspace, command: &str) -> String {
    let ran = workspace.run(command).await.unwrap();
    assert_eq!(ran.end, End::Exited(0), "{command}\n{}", ran.output);
    ran.output.trim_end().to_owned()
}

pub async fn commit(workspace: &Workspace) -> Result<Commit, String> {
    workspace.commit(&permit(), "A change").await.unwrap()
}

pub fn save(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn save_script(path: &Path, script: &str) {
    save(path, &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

//! A repository on one forge, with rolegate's handle to it and a colleague who works there by hand.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Once};
use std::{env, fs};

use rolegate::config::UserConfig;
use rolegate::config::forge::ForgeKind;
use rolegate::error::Result;
use rolegate::forge::{self, Forge, LineComment, MergeOutcome, MergePlan, PrContent, PushOutcome, ReviewPost};
use rolegate::git::Repo;
use rolegate::policy::{Act, Gate, Leftovers, MergeTarget, Permit, Principal, Table, TaskBranch, act};
use rolegate::workflow::verdict::Side;
use rolegate::workflow::{CheckState, Commit, Mergeability, Strategy};
use support::World;
use support::gitea::Gitea;
use support::github::{self, Github};
use support::{Hosted, TOKEN_VARIABLE};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rolegate");
pub const MESSAGE: &str = "PM-task-001: Add a note\n\nFixes #1, it says.\n\nTask: PM-task-001\nApproved-by: Test User";
pub const HOOK_SECRET: &str = "dummy-hook-secret-52e0";

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// The library runs in this process, so this process gets the scrubbed environment. Each test starts here.
pub fn scrub() {
    static SCRUBBED: Once = Once::new();
    SCRUBBED.call_once(|| {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("forge-home");
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join(".gitconfig"), "[user]\nname = Test User\nemail = user@example.org\n").unwrap();
        fs::write(home.join("gh"), format!("#!/bin/sh\necho {}\n", github::token_of("bot"))).unwrap();
        fs::set_permissions(home.join("gh"), fs::Permissions::from_mode(0o755)).unwrap();
        let variables = [
            ("PATH", format!("{}:{}", home.display(), env::var("PATH").unwrap())),
            ("HOME", home.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
            ("TOKEN_gitea", Gitea::shared().token("bot").to_owned()),
            ("TOKEN_maintainer", Gitea::shared().token("maintainer").to_owned()),
            ("TOKEN_visitor", Gitea::shared().token("visitor").to_owned()),
            ("TOKEN_github", github::token_of("bot")),
            ("STALE_TOKEN", "dummy-stale-3f9a".to_owned()),
            ("HOOK_SECRET", HOOK_SECRET.to_owned()),
        ];
        // SAFETY: every other test waits for this `Once` before it does anything.
        #[allow(unsafe_code)]
        unsafe {
            env::vars_os().for_each(|(name, _)| env::remove_var(name));
            variables.iter().for_each(|(name, value)| env::set_var(name, value));
        }
    });
}

pub fn world() -> World {
    scrub();
    World::new(BINARY)
}

pub fn unborn_world() -> World {
    scrub();
    World::unborn(BINARY)
}

pub fn branch_permit<A: Act<Target = TaskBranch>>(branch: &str) -> Permit<A> {
    permit(TaskBranch(branch.into()))
}

pub fn leftovers(branch: &str) -> Leftovers {
    Leftovers { branch: branch.into(), base: "main".into(), ..Leftovers::default() }
}

pub fn plan<'a>(permit: &'a Permit<act::Merge>, base_tip: Option<&'a Commit>, strategy: Strategy) -> MergePlan<'a> {
    MergePlan {
        permit,
        tested: &permit.target().head,
        base_tip,
        foreign: &[],
        are_foreign_merged: false,
        strategy,
        message: MESSAGE,
    }
}

pub fn permit<A: Act>(target: A::Target) -> Permit<A> {
    Gate::new(Arc::new(Table::builtin()), Principal::User).permit(target).unwrap()
}

pub fn config(settings: &str) -> UserConfig {
    toml::from_str(settings).unwrap()
}

pub struct Rig {
    pub world: World,
    pub repo: Repo,
    pub forge: Arc<dyn Forge>,
    pub settings: String,
    colleague: World,
    hosted: Option<Hosted>,
    github: Option<Github>,
}

#[derive(Clone)]
pub struct Task {
    pub branch: String,
    pub head: Commit,
    pub pr: u64,
}

impl Rig {
    pub async fn new(kind: ForgeKind) -> Self {
        Self::around(world(), kind).await
    }

    pub async fn around(mut world: World, kind: ForgeKind) -> Self {
        let (github, hosted) = match kind {
            ForgeKind::Local => (None, None),
            ForgeKind::Gitea => (None, Some(Gitea::shared().host(&mut world))),
            ForgeKind::Github => Some(Github::host(&mut world)).unzip(),
        };
        let settings = hosted.as_ref().map(Hosted::settings).unwrap_or_default();
        let settings = settings.replace(TOKEN_VARIABLE, &format!("TOKEN_{kind}"));
        world.git(&["config", "receive.denyCurrentBranch", "updateInstead"]);
        let repo = Repo::discover(&world.repo).unwrap();
        let forge = forge::open(&repo, &config(&settings)).await.unwrap();
        Self { world, repo, forge, settings, colleague: unborn_world(), hosted, github }
    }

    /// The forge as a process that has just started sees it.
    pub async fn reopened(&self, settings: &str) -> Arc<dyn Forge> {
        forge::open(&self.repo, &config(settings)).await.unwrap()
    }

    pub fn hosted(&self) -> &Hosted {
        self.hosted.as_ref().unwrap()
    }

    pub fn github(&self) -> &Github {
        self.github.as_ref().unwrap()
    }

    /// Commits on a local branch, which starts from main if it is new.
    pub fn commit(&self, branch: &str, files: Files<'_>) -> Commit {
        let start = [branch, "main"].into_iter().find(|name| self.repo.branch_tip(name).unwrap().is_some());
        if let Some(start) = start {
            self.colleague.git(&["fetch", "-q", self.world.repo.to_str().unwrap(), start]);
            self.colleague.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
        }
        let commit = self.colleague.commit(files);
        self.push_locally(branch);
        commit.parse().unwrap()
    }

    fn push_locally(&self, branch: &str) {
        self.colleague.git(&["push", "-q", self.world.repo.to_str().unwrap(), &format!("HEAD:refs/heads/{branch}")]);
    }

    pub async fn task(&self, branch: &str, files: Files<'_>) -> Task {
        self.commit(branch, files);
        self.propose(branch, "main").await
    }

    pub async fn propose(&self, branch: &str, base: &str) -> Task {
        let head = self.repo.branch_tip(branch).unwrap().unwrap();
        assert_eq!(self.forge.push(&branch_permit(branch), &head).await.unwrap(), PushOutcome::Done);
        let proposal = PrContent { base, title: "Add a note", markdown: "It fixes #1.", reply: None };
        let pr = self.forge.publish(&branch_permit(branch), &proposal).await.unwrap().number;
        Task { branch: branch.to_owned(), head, pr }
    }

    /// Takes the forge's main into a task's branch, as the engine does before a retest.
    pub async fn update(&self, task: &Task) -> Task {
        let base = self.forge.tip("main").await.unwrap().unwrap();
        self.world.git(&["branch", "-f", &task.branch, merge_commit(&self.world, &task.head, &base).as_str()]);
        self.propose(&task.branch, "main").await
    }

    /// A forge, and a task that has its PR there.
    pub async fn with_task(kind: ForgeKind) -> (Self, Task) {
        let rig = Self::new(kind).await;
        let task = rig.task("pm/one", &[("note.txt", "one\n")]).await;
        (rig, task)
    }

    pub async fn mergeability(&self, task: &Task) -> Mergeability {
        self.forge.mergeability(task.pr, &task.head, "main").await.unwrap()
    }

    /// The name and the state of each check.
    pub async fn ci(&self, task: &Task) -> Vec<(String, CheckState)> {
        self.mergeability(task).await.checks.into_iter().map(|check| (check.name, check.state)).collect()
    }

    /// As the engine does when the base has moved: it tests the two together, and pushes nothing.
    pub async fn merge_behind(&self, task: &Task, strategy: Strategy) -> Result<MergeOutcome> {
        let (base, permit) = (self.forge.tip("main").await.unwrap().unwrap(), task.permit());
        let tested = merge_commit(&self.world, &task.head, &base);
        self.forge.merge(&MergePlan { tested: &tested, ..plan(&permit, Some(&base), strategy) }).await
    }

    pub async fn merge(&self, task: &Task, strategy: Strategy) -> Result<MergeOutcome> {
        self.merge_onto(task, self.forge.tip("main").await.unwrap().as_ref(), strategy).await
    }

    pub async fn merge_onto(&self, task: &Task, base_tip: Option<&Commit>, strategy: Strategy) -> Result<MergeOutcome> {
        self.forge.merge(&plan(&task.permit(), base_tip, strategy)).await
    }

    /// The colleague checks out a branch as the forge has it, and gives its tip.
    pub fn on_forge(&self, branch: &str) -> Commit {
        match &self.hosted {
            Some(hosted) => hosted.fetch(&self.colleague, branch),
            None => drop(self.colleague.git(&["fetch", "-q", self.world.repo.to_str().unwrap(), branch])),
        }
        self.colleague.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
        self.colleague.tip("HEAD").parse().unwrap()
    }

    pub fn push_by_hand(&self, branch: &str, files: Files<'_>) -> Commit {
        self.on_forge(branch);
        let commit = self.colleague.commit(files);
        match &self.hosted {
            Some(hosted) => hosted.push(&self.colleague, &format!("HEAD:refs/heads/{branch}")),
            None => self.push_locally(branch),
        }
        commit.parse().unwrap()
    }

    pub fn squash_by_hand(&self, task: &Task) {
        if let Some(hosted) = &self.hosted {
            return hosted.squash_by_hand(task.pr);
        }
        self.world.git(&["merge", "--squash", &task.branch]);
        self.world.git(&["commit", "-m", "By hand"]);
    }
}

impl Task {
    pub fn permit(&self) -> Permit<act::Merge> {
        permit(MergeTarget { pr: self.pr, head: self.head.clone(), base: "main".into() })
    }

    pub async fn reply(&self, forge: &dyn Forge, key: &str, markdown: &str) -> Result<()> {
        let content =
            PrContent { base: "main", title: "Add a note", markdown: "It fixes #1.", reply: Some((key, markdown)) };
        forge.publish(&branch_permit(&self.branch), &content).await.map(drop)
    }

    pub fn review(&self, key: &str, lines: &[(&str, u32, Side)]) -> ReviewPost {
        let comment = |&(path, line, side): &(&str, u32, Side)| LineComment {
            path: path.to_owned(),
            line,
            side,
            markdown: format!("About {path} at {line}."),
        };
        let comments = lines.iter().map(comment).collect();
        ReviewPost {
            key: key.to_owned(),
            head: self.head.clone(),
            markdown: "The summary.".to_owned(),
            comments,
            rounds: None,
        }
    }
}

pub fn merge_commit(world: &World, head: &Commit, base: &Commit) -> Commit {
    let tree = world.git(&["merge-tree", "--write-tree", head.as_str(), base.as_str()]);
    world.git(&["commit-tree", &tree, "-p", head.as_str(), "-p", base.as_str(), "-m", "Update"]).parse().unwrap()
}

/// Each check as `name: State`, with `?` after the name of one that is not required.
pub fn checks(found: &Mergeability) -> Vec<String> {
    let mark = |is_required| if is_required { "" } else { "?" };
    found.checks.iter().map(|check| format!("{}{}: {:?}", check.name, mark(check.is_required), check.state)).collect()
}

#[track_caller]
pub fn merged(landed: Result<MergeOutcome>) -> Commit {
    match landed {
        Ok(MergeOutcome::Merged(commit)) => commit,
        other => panic!("not merged: {other:?}"),
    }
}

//! The user's hooks: their copies in a sandbox, and the runs that are no part of a commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::worker::{SandboxGit, catch_git};
use crate::error::{IoContext, Result};
use crate::sandbox::bubblewrap::context::SandboxContext;
use crate::sandbox::bubblewrap::protocol::Program;
use crate::sandbox::folders::{self, paths};
use crate::sandbox::{CommandEnd, CommandOutput, HookTrial, WorkspaceSpec, hooks, looks_broken};
use crate::text;
use crate::workflow::HookFailure;

const PRE_COMMIT: &str = "pre-commit";
const COMMIT_MSG: &str = "commit-msg";
const MESSAGE_FILE: &str = "/sandbox/git/COMMIT_EDITMSG";
/// Those that can refuse a commit, in git's order and with its arguments.
const COMMIT_HOOKS: [(&str, &[&str]); 3] =
    [(PRE_COMMIT, &[]), ("prepare-commit-msg", &[MESSAGE_FILE, "message"]), (COMMIT_MSG, &[MESSAGE_FILE])];

/// Stages the last commit again, and prints the last message that is no merge's. A first commit leaves nothing staged.
const UNDO_LAST_COMMIT: &str =
    "git log -1 --no-merges --no-show-signature --format=%B; git reset -q --soft HEAD^ || true";

/// The folder that git takes the user's hooks from.
pub struct UserHooks {
    folder: PathBuf,
    /// Its path from the top, if it lies among the checkout's files.
    in_checkout: Option<String>,
}

impl UserHooks {
    pub fn of(context: &SandboxContext, spec: &WorkspaceSpec) -> Result<Self> {
        let (repo, home) = (&context.repo, &context.folders.home);
        let Some(path) = spec.hooks_path(repo)? else {
            return Ok(Self { folder: repo.common_dir().join("hooks"), in_checkout: None });
        };
        let folder = path.strip_prefix("~/").map_or_else(|| repo.root().join(path), |rest| home.join(rest));
        let within = folder.strip_prefix(repo.root()).ok().filter(|path| !path.starts_with(".git"));
        Ok(Self { in_checkout: within.and_then(Path::to_str).map(str::to_owned), folder })
    }

    /// A folder in the checkout may be one that `setup` makes.
    pub fn may_exist(&self) -> bool {
        self.in_checkout.is_some() || COMMIT_HOOKS.iter().any(|(name, _)| self.folder.join(name).exists())
    }

    /// The commands that install what they call.
    pub fn setup(&self) -> Vec<String> {
        let texts = COMMIT_HOOKS.iter().flat_map(|(name, _)| fs::read(self.folder.join(name)));
        let commands = texts.map(|bytes| hooks::setup_for(&text::decode(&bytes))).find(|commands| !commands.is_empty());
        commands.into_iter().flatten().map(|command| (*command).to_owned()).collect()
    }

    /// Copies them among a sandbox's inputs. Returns the folders in the sandbox that may have them, the best first.
    pub fn copy(&self, inputs: &Path) -> Result<Vec<String>> {
        let (mut walk, copy) = (ignore::WalkBuilder::new(&self.folder), inputs.join("hooks"));
        let walk = walk.standard_filters(false).follow_links(true).max_depth(Some(3)).build();
        for hook in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = hook.path().strip_prefix(&self.folder).unwrap_or(Path::new(""));
            if name.extension().is_none_or(|extension| extension != "sample") {
                folders::make(copy.join(name).parent().unwrap_or(&copy))?;
                fs::copy(hook.path(), copy.join(name)).on("copy", hook.path())?;
            }
        }
        Ok(self.in_checkout.iter().cloned().chain(copy.exists().then(|| format!("{}/hooks", paths::INPUTS))).collect())
    }
}

impl SandboxGit {
    pub async fn message_refusal(&self, message: &str, stall: Duration) -> Result<Option<String>> {
        let Some(setting) = self.hooks_setting().await? else { return Ok(None) };
        self.capture(&["tee", MESSAGE_FILE], message).await?;
        let result = self.run_hook(&setting, COMMIT_MSG, &[MESSAGE_FILE], stall).await?;
        Ok((!result.has_passed()).then_some(result.output))
    }

    /// Spoils the checkout. The last commit is a real change, so the hooks call the tools that they keep for one.
    pub async fn try_hooks(&self, stall: Duration) -> Result<HookTrial> {
        let Some(setting) = self.hooks_setting().await? else { return Ok(HookTrial::NoHooks) };
        self.capture(&["tee", MESSAGE_FILE], &self.script(UNDO_LAST_COMMIT, &[]).await?).await?;
        for (hook, arguments) in COMMIT_HOOKS {
            let result = self.run_hook(&setting, hook, arguments, stall).await?;
            let cannot_run = matches!(result.end, CommandEnd::Exited(126 | 127)) || looks_broken(&result.output);
            let (has_passed, failure) = (result.has_passed(), HookFailure { hook: hook.into(), output: result.output });
            match (has_passed, cannot_run) {
                (false, true) => return Ok(HookTrial::CannotRun(failure)),
                (false, false) if hook == PRE_COMMIT => return Ok(HookTrial::Refused(failure)),
                // That an old message breaks the rules says nothing about the next.
                _ => {}
            }
        }
        Ok(HookTrial::Passed)
    }

    pub(super) async fn hooks_setting(&self) -> Result<Option<String>> {
        for folder in &self.inputs.hook_folders {
            if catch_git(self.script(r#"test -d "$1""#, &[folder]).await)?.is_ok() {
                return Ok(Some(format!("core.hooksPath={folder}")));
            }
        }
        Ok(None)
    }

    async fn run_hook(&self, setting: &str, hook: &str, arguments: &[&str], stall: Duration) -> Result<CommandOutput> {
        let command = [&["git", "-c", setting, "hook", "run", "--ignore-missing", hook, "--"], arguments].concat();
        Ok(self.connection.run(Program::new(&command, stall), "").await?.0)
    }
}

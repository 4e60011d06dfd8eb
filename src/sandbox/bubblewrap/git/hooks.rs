//! The user's hooks: their copies in a sandbox, and the runs that are no part of a commit.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use super::commands::{SandboxGit, catch_git};
use crate::error::{IoContext, Result};
use crate::sandbox::bubblewrap::protocol::Program;
use crate::sandbox::folders::{self, paths};
use crate::sandbox::hooks::{COMMIT_HOOKS, COMMIT_MSG, MESSAGE_FILE, PRE_COMMIT};
use crate::sandbox::user_files::{HookFile, Hooks};
use crate::sandbox::{CommandEnd, CommandOutput, HookTrial, looks_broken};
use crate::workflow::HookFailure;

/// Stages the last commit again, and prints the last message that is no merge's. A first commit leaves nothing staged.
const UNDO_LAST_COMMIT: &str =
    "git log -1 --no-merges --no-show-signature --format=%B; git reset -q --soft HEAD^ || true";

/// Copies them among a sandbox's inputs. Returns the folders in the sandbox that may have them, the best first.
pub fn copy_hooks(hooks: &Hooks, inputs: &Path) -> Result<Vec<String>> {
    for HookFile { path, mode, content } in &hooks.files {
        let copy = inputs.join("hooks").join(&path.0);
        folders::save(&copy, &content.0)?;
        fs::set_permissions(&copy, Permissions::from_mode(mode & 0o777)).on("write", &copy)?;
    }
    let copies = (!hooks.files.is_empty()).then(|| format!("{}/hooks", paths::INPUTS));
    Ok(hooks.in_checkout.iter().cloned().chain(copies).collect())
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
        self.connection.run(Program::new(&command, stall), "").await
    }
}

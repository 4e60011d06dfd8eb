//! Setting a workspace up: the base's caches, the services and the `setup` commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::context::SandboxContext;
use super::git::UserHooks;
use super::workspace::LocalWorkspace;
use crate::error::Result;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{BaseSetup, Workspace, WorkspaceSpec, folders};
use crate::workflow::{CheckFailure, Commit};

struct Setup<'a> {
    commands: Vec<String>,
    services: &'a [String],
    base: &'a Commit,
}

impl<'a> Setup<'a> {
    fn of(context: &SandboxContext, spec: &'a WorkspaceSpec, kind: Kind) -> Result<Self> {
        let mut commands = spec.recipe.setup.clone();
        // No hook runs in a check or a review.
        if !matches!(kind, Kind::Checkout(_)) {
            commands.extend(UserHooks::of(&context.repo, &context.folders.home)?.setup());
        }
        Ok(Self { commands, services: &spec.services, base: &spec.base })
    }

    fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.services.is_empty()
    }

    fn digest(&self, prefix: &str) -> String {
        hex::encode(Sha256::digest(format!("{prefix}\0{}", [&self.commands, self.services].concat().join("\0"))))
    }

    /// Where the hosts that it reached are kept once it has passed: on this commit, and on any commit of the base.
    fn records(&self, context: &SandboxContext) -> [PathBuf; 2] {
        [self.base.as_str(), "last"].map(|prefix| context.layout.base().join("hosts").join(self.digest(prefix)))
    }
}

pub fn last_on_base(context: &SandboxContext, spec: &WorkspaceSpec) -> Result<Option<BaseSetup>> {
    let setup = Setup::of(context, spec, Kind::Base)?;
    Ok(if setup.is_empty() {
        Some(BaseSetup::default())
    } else {
        setup.records(context).iter().find_map(|record| recorded(record))
    })
}

pub async fn on_base(context: &Arc<SandboxContext>, spec: &WorkspaceSpec) -> Result<BaseSetup> {
    let setup = Setup::of(context, spec, Kind::Base)?;
    if setup.is_empty() {
        return Ok(BaseSetup::default());
    }
    let [this, last] = &setup.records(context);
    if let Some(passed) = recorded(this) {
        return Ok(passed);
    }
    let _alone = context.base_lock.write().await;
    if let Some(passed) = recorded(this) {
        return Ok(passed);
    }
    // Format 1 kept every ignored file there.
    folders::remove(&context.layout.base().join("kept"))?;
    let workspace =
        LocalWorkspace::start(context, WorkspaceSpec { kind: Kind::Base, ..spec.clone() }, &spec.base).await?;
    if let Some(failure) = workspace.set_up().await? {
        folders::remove(last)?;
        // Not closed, so that nothing half-made is kept.
        return Ok(BaseSetup { failure: Some(failure), reached: workspace.sandbox.proxy.reached() });
    }
    for command in &spec.recipe.warm_up {
        workspace.run(&command.as_str().into()).await?;
    }
    let reached = workspace.sandbox.proxy.reached();
    workspace.close().await;
    [this, last].into_iter().try_for_each(|record| folders::save_json(record, &reached))?;
    Ok(BaseSetup { failure: None, reached })
}

fn recorded(record: &Path) -> Option<BaseSetup> {
    folders::load_json(record).map(|reached| BaseSetup { failure: None, reached })
}

pub async fn in_workspace(workspace: &LocalWorkspace) -> Result<Option<CheckFailure>> {
    let LocalWorkspace { context, spec, .. } = workspace;
    let setup = Setup::of(context, spec, spec.kind)?;
    // A service's data goes with its sandbox, and `setup` may be what fills it.
    let lasts = spec.kind == Kind::Worktree && setup.services.is_empty();
    let (stamp, digest) =
        (lasts.then(|| context.layout.task(spec.task).join("set-up")), setup.digest(spec.base.as_str()));
    if setup.is_empty() || stamp.iter().flat_map(fs::read_to_string).any(|done| done == digest) {
        return Ok(None);
    }
    if spec.kind == Kind::Worktree {
        workspace.add_base_caches().await?;
    }
    let git = workspace.git()?;
    let is_warm = !git.clean_ignored("--dry-run").await?.is_empty();
    let mut failure = git.ignoring_new_files(run(workspace, &setup)).await?;
    // A command such as `mkdir build` works only once.
    if failure.is_some() && is_warm {
        git.clean_ignored("--quiet").await?;
        failure = git.ignoring_new_files(run(workspace, &setup)).await?;
    }
    if let (None, Some(stamp)) = (&failure, stamp) {
        folders::save(&stamp, digest)?;
    }
    Ok(failure)
}

/// A command may need a service, as a migration does. A service that needs what one installs gets a try after each.
async fn run(workspace: &LocalWorkspace, setup: &Setup<'_>) -> Result<Option<CheckFailure>> {
    let connection = &workspace.git()?.connection;
    let mut service_failure = connection.start_services(setup.services).await?;
    for command in &setup.commands {
        if let Err(mut failure) = workspace.run_required(command).await? {
            if let Some(CheckFailure { command, output }) = service_failure {
                failure.output += &format!("\n\n[Before that, `{command}` had failed:]\n{output}");
            }
            return Ok(Some(failure));
        }
        if service_failure.is_some() {
            service_failure = connection.start_services(setup.services).await?;
        }
    }
    Ok(service_failure)
}

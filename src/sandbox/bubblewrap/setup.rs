//! Setting a workspace up: the base's caches, the services and the `setup` commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::SandboxContext;
use super::protocol::Program;
use super::workspace::LocalWorkspace;
use crate::digest;
use crate::error::Result;
use crate::sandbox::monitor::Underway;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{BaseSetup, Workspace, WorkspaceSpec, folders};
use crate::workflow::{Activity, CheckFailure, Commit};

struct Setup<'a> {
    commands: &'a [String],
    /// They install what the commit hooks call.
    for_hooks: Vec<String>,
    services: &'a [String],
    base: &'a Commit,
}

impl<'a> Setup<'a> {
    fn of(context: &SandboxContext, spec: &'a WorkspaceSpec, kind: Kind) -> Result<Self> {
        let for_hooks = match kind {
            Kind::Checkout(_) => Vec::new(),
            _ => context.user_files(spec)?.hooks.setup(),
        };
        Ok(Self { commands: &spec.recipe.setup, for_hooks, services: &spec.services, base: &spec.base })
    }

    fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.for_hooks.is_empty() && self.services.is_empty()
    }

    fn digest(&self, prefix: &str) -> String {
        let all = [self.commands, &self.for_hooks, self.services].concat();
        digest::of(format!("{prefix}\0{}", all.join("\0")))
    }

    /// Where the hosts that it reached are kept once it has passed: on this commit, and on any commit of the base.
    fn records(&self, context: &SandboxContext) -> [PathBuf; 2] {
        [self.base.as_str(), "last"].map(|prefix| context.layout.base.join("hosts").join(self.digest(prefix)))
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
    let _preparing = Underway::begin(&spec.monitor, Activity::Preparing);
    let _alone = context.base_lock.write().await;
    if let Some(passed) = recorded(this) {
        return Ok(passed);
    }
    // Format 1 kept every ignored file there.
    folders::remove(&context.layout.base.join("kept"))?;
    let workspace = LocalWorkspace::start(context, spec.of_kind(Kind::Base), &spec.base).await?;
    let mut failure = run_with_second_try(&workspace, setup.commands).await?;
    for command in spec.recipe.warm_up.iter().filter(|_| failure.is_none()) {
        workspace.run_as(setting_up, &command.as_str().into()).await?;
    }
    // Tasks get the hooks' tools from the caches, so their hosts, often a whole forge, stay closed.
    let reached = workspace.sandbox.proxy.reached();
    if failure.is_none() {
        failure = run(&workspace, &setup.for_hooks, &[]).await?;
    }
    if failure.is_some() {
        folders::remove(last)?;
        // Not closed, so that nothing half-made is kept.
        return Ok(BaseSetup { failure, reached });
    }
    workspace.close().await;
    [this, last].into_iter().try_for_each(|record| folders::save_json(record, &reached))?;
    Ok(BaseSetup { failure: None, reached })
}

fn recorded(record: &Path) -> Option<BaseSetup> {
    folders::load_json(record).map(|reached| BaseSetup { failure: None, reached })
}

pub async fn in_workspace(workspace: &LocalWorkspace) -> Result<Option<CheckFailure>> {
    let failure = run_unless_done(workspace).await?;
    if workspace.spec.kind.is_attended() {
        link_browsers(workspace).await?;
    }
    Ok(failure)
}

/// It follows `setup`, so that a version which that has installed or copied comes first.
async fn link_browsers(workspace: &LocalWorkspace) -> Result<()> {
    const LINK: &str = r#"mkdir -p ~/"$2" && { test -e ~/"$2/${1##*/}" || ln -sf "$1" ~/"$2"; }"#;
    for (browser, folder) in &workspace.sandbox.view.browsers {
        let arguments = ["bash", "-c", LINK, "link", &browser.to_string_lossy(), folder];
        workspace.git()?.connection.run(Program::new(&arguments, workspace.spec.stall), "").await?;
    }
    Ok(())
}

async fn run_unless_done(workspace: &LocalWorkspace) -> Result<Option<CheckFailure>> {
    let LocalWorkspace { context, spec, .. } = workspace;
    let setup = Setup::of(context, spec, spec.kind)?;
    // A service's data goes with its sandbox, and `setup` may be what fills it.
    let lasts = spec.kind == Kind::Worktree && setup.services.is_empty();
    let (stamp, digest) =
        (lasts.then(|| context.layout.task(spec.task).join("set-up")), setup.digest(spec.base.as_str()));
    if setup.is_empty() || stamp.iter().flat_map(fs::read_to_string).any(|done| done == digest) {
        return Ok(None);
    }
    let _preparing = Underway::begin(&spec.monitor, Activity::Preparing);
    let failure = run_with_second_try(workspace, &[setup.commands, &setup.for_hooks].concat()).await?;
    if let (None, Some(stamp)) = (&failure, stamp) {
        folders::save(&stamp, digest)?;
    }
    Ok(failure)
}

/// A command such as `mkdir build` works only once, so a failure among caches gets a try without them.
async fn run_with_second_try(workspace: &LocalWorkspace, commands: &[String]) -> Result<Option<CheckFailure>> {
    let (git, services) = (workspace.git()?, &workspace.spec.services);
    let first_try = async {
        // A checkout has them from the start. A worktree's developer can read while they are copied.
        let has_copies = workspace.spec.kind == Kind::Worktree && workspace.caches().fill_from_base().await?;
        let is_warm = has_copies || !git.clean_ignored("--dry-run").await?.is_empty();
        Ok((is_warm, run(workspace, commands, services).await?))
    };
    let (is_warm, failure) = git.as_setup(first_try).await?;
    if failure.is_none() || !is_warm {
        return Ok(failure);
    }
    if !services.is_empty() {
        git.connection.reset_services().await?;
    }
    git.clean_ignored("--quiet").await?;
    git.as_setup(run(workspace, commands, services)).await
}

/// A command may need a service, as a migration does. A service that needs what one installs gets a try after each.
async fn run(workspace: &LocalWorkspace, commands: &[String], services: &[String]) -> Result<Option<CheckFailure>> {
    let mut service_failure = start_services(workspace, services).await?;
    for command in commands {
        if let Err(failure) = workspace.run_required(setting_up, command).await? {
            return Ok(Some(failure));
        }
        if service_failure.is_some() {
            service_failure = start_services(workspace, services).await?;
        }
    }
    Ok(service_failure)
}

async fn start_services(workspace: &LocalWorkspace, services: &[String]) -> Result<Option<CheckFailure>> {
    if services.is_empty() {
        return Ok(None);
    }
    let _starting = Underway::begin(&workspace.spec.monitor, Activity::StartingServices);
    workspace.git()?.connection.start_services(services).await
}

fn setting_up(command: String) -> Activity {
    Activity::SettingUp { command }
}

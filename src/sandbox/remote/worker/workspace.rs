//! A local workspace that a supervisor directs from afar.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{Mutex, Notify, RwLock, RwLockWriteGuard};

use crate::error::{Error, IoContext, Result};
use crate::sandbox::remote::json::to_value;
use crate::sandbox::remote::payload::Pack;
use crate::sandbox::remote::protocol::{Act, Acted, NumberedCheckpoint, PackedCommit};
use crate::sandbox::remote::store::StoreFolder;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{LocalWorkspace, SandboxContext, Workspace, WorkspaceSpec};
use crate::workflow::Commit;

pub struct HostedWorkspace {
    /// `None` once it is closed.
    workspace: RwLock<Option<Box<LocalWorkspace>>>,
    /// Ends the calls under way, whose supervisor has moved on.
    interrupt: Notify,
    /// How many were taken. It is held while one is.
    checkpoints: Mutex<u64>,
}

impl HostedWorkspace {
    pub async fn open(
        context: &Arc<SandboxContext>,
        spec: WorkspaceSpec,
        head: &Commit,
        files: &Commit,
    ) -> Result<Self> {
        let workspace = match spec.kind {
            Kind::Worktree => LocalWorkspace::from_checkpoint(context, spec, head, files).await?,
            _ => LocalWorkspace::start(context, spec, head).await?,
        };
        Ok(Self { workspace: Some(workspace).into(), interrupt: Notify::new(), checkpoints: Mutex::default() })
    }

    pub async fn act(
        &self,
        act: Act,
        hosts: &BTreeSet<String>,
        saved: &Commit,
        store: &StoreFolder,
    ) -> Result<Acted<Value>> {
        match act {
            Act::SetHead(head) => {
                let mut alone = self.alone().await;
                let workspace = alone.as_mut().ok_or_else(closed)?;
                workspace.move_head(&head).await?;
                Ok(Acted { result: Value::Null, checkpoint: self.checkpoint(workspace, saved, store).await })
            }
            Act::Close => {
                let workspace = self.alone().await.take().ok_or_else(closed)?;
                if workspace.spec.kind == Kind::Worktree {
                    workspace.end_processes().await?;
                }
                let checkpoint = self.checkpoint(&workspace, saved, store).await;
                Ok(Acted { result: to_value(workspace.close().await)?, checkpoint })
            }
            Act::Drop => {
                self.alone().await.take();
                Ok(Acted { result: Value::Null, checkpoint: None })
            }
            act => tokio::select! {
                biased;
                () = self.interrupt.notified() => Err(closed()),
                acted = self.beside_others(act, hosts, saved, store) => acted,
            },
        }
    }

    async fn alone(&self) -> RwLockWriteGuard<'_, Option<Box<LocalWorkspace>>> {
        self.interrupt.notify_waiters();
        self.workspace.write().await
    }

    async fn beside_others(
        &self,
        act: Act,
        hosts: &BTreeSet<String>,
        saved: &Commit,
        store: &StoreFolder,
    ) -> Result<Acted<Value>> {
        let shared = self.workspace.read().await;
        let workspace = shared.as_ref().ok_or_else(closed)?;
        workspace.allow(hosts);
        let (result, may_have_written) = match act {
            Act::SetUp => (to_value(workspace.set_up().await?), false),
            Act::Check => (to_value(workspace.check().await?), false),
            Act::Run(command) => (to_value(workspace.run(&command).await?), true),
            Act::File(call) => {
                let is_change = call.changed_path().is_some();
                let result = workspace.file_tool(call).await?;
                (to_value(&result), is_change && result.is_ok())
            }
            Act::Commit(message) => {
                let made = match workspace.commit(&message).await? {
                    Ok(commit) => Ok(export(workspace, commit, &[], saved, store).await?),
                    Err(cause) => Err(cause),
                };
                // A hook may have changed files.
                (to_value(made), true)
            }
            Act::MessageRefusal(message) => (to_value(workspace.message_refusal(&message).await?), false),
            Act::SetHead(_) | Act::Close | Act::Drop => return Err(Error::bug("This call needs the workspace alone.")),
        };
        let checkpoint = if may_have_written { self.checkpoint(workspace, saved, store).await } else { None };
        Ok(Acted { result: result?, checkpoint })
    }

    /// Only a worktree has any.
    async fn checkpoint(
        &self,
        workspace: &LocalWorkspace,
        saved: &Commit,
        store: &StoreFolder,
    ) -> Option<Result<NumberedCheckpoint>> {
        let take = async {
            let mut count = self.checkpoints.lock().await;
            let checkpoint = workspace.capture().await?;
            *count += 1;
            let tips = Vec::from_iter(checkpoint.tips.into_iter().map(|tip| tip.commit));
            Ok(NumberedCheckpoint {
                number: *count,
                made: export(workspace, checkpoint.commit, &tips, saved, store).await?,
            })
        };
        if workspace.spec.kind == Kind::Worktree { Some(take.await) } else { None }
    }
}

/// Packs what the supervisor lacks of a commit, which has these other commits' files too.
async fn export(
    workspace: &LocalWorkspace,
    commit: Commit,
    tips: &[Commit],
    saved: &Commit,
    store: &StoreFolder,
) -> Result<PackedCommit> {
    let (repo, head) = (&workspace.context.repo, workspace.head());
    if commit == *saved || commit == *head {
        return Ok(PackedCommit { commit, pack: None, lfs_files: Vec::new() });
    }
    let held = [vec![head.clone(), saved.clone(), workspace.spec.base.clone()], repo.trees_of([saved])?].concat();
    let (pack, mut lfs_files) = (Pack::write(repo, std::slice::from_ref(&commit), &held, store).await?, Vec::new());
    for new in tips.iter().chain([&commit]).filter(|_| workspace.git().is_ok_and(|git| git.inputs.has_lfs_filter)) {
        for path in repo.new_lfs_hashes(saved, new)?.iter().map(|hash| repo.lfs_file(hash)).filter(|path| path.exists())
        {
            lfs_files.push(store.put_file(&File::open(&path).on("read", &path)?).await?);
        }
    }
    Ok(PackedCommit { commit, pack: Some(pack), lfs_files })
}

fn closed() -> Error {
    Error::bug("The workspace was closed during a call.")
}

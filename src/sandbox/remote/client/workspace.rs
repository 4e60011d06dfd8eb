//! A workspace on a worker. Each call that may write brings back a checkpoint, so losing the worker costs one call.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use super::channel::{loss, plain_hosts};
use super::lease::Lease;
use super::outgoing::put_spec;
use super::sandboxes::{RemoteSandboxes, repeat_after_loss};
use crate::error::{Cause, Error, Result, WorkerError};
use crate::files::{self, FileTool};
use crate::sandbox::remote::protocol::{Act, Acted, NumberedCheckpoint, PackedCommit, Request};
use crate::sandbox::user_files::commit_refusal;
use crate::sandbox::{
    CommandEnd, CommandOutput, Launch, RunningAgent, ShellCommand, TaskLog, Workspace, WorkspaceSpec, submodules,
};
use crate::sync::locked;
use crate::text;
use crate::workflow::step::check::PassedCheck;
use crate::workflow::{CheckFailure, Commit, Event};

const SETUP_SHOWN: usize = 3_000;
const MOVED_WORKTREE: &str = "Your sandbox has moved to another machine. Your files, commits and stashes are as your last \
                              finished call left them. Background processes, /tmp and ignored files are gone, and \
                              `setup` has run again.";
const MOVED_CHECKOUT: &str = "Your sandbox has moved to another machine, with a clean checkout. What you changed or \
                              started in the old one is gone.";
const LOST_COMMAND: &str = "[The machine that ran this command was lost. The command may have run in part or whole, and \
                            was not run again. Its changes to files are gone, but not any effect outside the sandbox.]";

pub struct RemoteWorkspace<'a> {
    job: Arc<RemoteSandboxes>,
    spec: WorkspaceSpec,
    /// A worktree's.
    log: Option<&'a dyn TaskLog>,
    place: tokio::sync::Mutex<Option<Arc<Place>>>,
    /// Held while a checkpoint is taken in.
    saving: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

/// Where the workspace is open.
struct Place {
    lease: Arc<Lease>,
    number: u64,
    /// That of the newest checkpoint from there. `None` once the workspace has moved on, and takes no more.
    checkpoint: Mutex<Option<u64>>,
}

/// All that it takes to open the workspace again.
struct State {
    head: Commit,
    saved: Commit,
    hosts: BTreeSet<String>,
    /// `None` until `setup` has run.
    has_setup_passed: Option<bool>,
    /// The last try at a checkpoint failed, so only the worker has all of the work.
    is_unsaved: bool,
    /// For the model, with the result of its next call.
    notes: Vec<String>,
}

#[async_trait]
impl Workspace for RemoteWorkspace<'_> {
    async fn set_up(&self) -> Result<Option<CheckFailure>> {
        let failure: Option<_> = self.repeatable(Act::SetUp).await?;
        locked(&self.state).has_setup_passed = Some(failure.is_none());
        Ok(failure)
    }

    async fn check(&self) -> Result<Result<Vec<PassedCheck>, CheckFailure>> {
        self.repeatable(Act::Check).await
    }

    /// A command may have effects outside its sandbox, so one that may have begun is never repeated.
    async fn run(&self, command: &ShellCommand) -> Result<CommandOutput> {
        let mut ran = loop {
            let place = repeat_after_loss(|| self.place()).await?;
            let ran = self.act(&place, Act::Run(command.clone())).await;
            match ran.as_ref().err().and_then(loss) {
                None => break ran?,
                Some((_, false)) => {}
                Some((_, true)) => {
                    // No model is paid until there is a place for its next call.
                    repeat_after_loss(|| self.place()).await?;
                    break CommandOutput { end: CommandEnd::Lost, output: LOST_COMMAND.into() };
                }
            }
        };
        self.add_notes(&mut ran.output);
        Ok(ran)
    }

    async fn serve(&self, _: &str) -> Result<CommandOutput> {
        Err(Error::bug("A trial runs on the user's own machine."))
    }

    fn allow(&self, hosts: &BTreeSet<String>) {
        locked(&self.state).hosts.extend(hosts.iter().cloned());
    }

    /// It touches only files, which go back to the checkpoint with a loss.
    async fn file_tool(&self, call: FileTool) -> Result<Result<files::Output, String>> {
        let is_text = !matches!(call, FileTool::ExportImage(_));
        let mut result: Result<files::Output, String> = self.repeatable(Act::File(call)).await?;
        if is_text || result.is_err() {
            let (Ok(files::Output { text, .. }) | Err(text)) = &mut result;
            self.add_notes(text);
        }
        Ok(result)
    }

    /// Only the files and the message are taken from the worker's commit.
    async fn commit(&self, message: &str) -> Result<Result<Commit, Cause>> {
        let attempt = || async {
            let place = self.place().await?;
            match self.act::<Result<PackedCommit, Cause>>(&place, Act::Commit(message.into())).await? {
                Ok(made) => place.lease.import(made).await.map(Ok),
                Err(cause) => Ok(Err(cause)),
            }
        };
        let made = match repeat_after_loss(attempt).await? {
            Ok(made) => made,
            refused => return Ok(refused),
        };
        let (here, head) = (self.job.link.here(), locked(&self.state).head.clone());
        let (repo, copied) = (&here.repo, here.user_files(&self.spec)?.copied_paths());
        let commit =
            repo.dated_scratch_commit(repo.tree_of(&made)?.as_str(), &[&head], &repo.parent_and_message(&made)?.1)?;
        let refusal = commit_refusal(repo, &commit, &copied, &submodules::of_either(repo, &head, &self.spec.base)?)?;
        Ok(refusal.map_or(Ok(commit), |refusal| Err(refusal.into())))
    }

    async fn message_refusal(&self, message: &str) -> Result<Option<String>> {
        self.repeatable(Act::MessageRefusal(message.into())).await
    }

    async fn set_head(&mut self, head: &Commit, _: &dyn TaskLog) -> Result<()> {
        let attempt = || async {
            let (place, saved) = (self.place().await?, locked(&self.state).saved.clone());
            place.lease.note_held(&saved).await;
            place.lease.deliver(&self.spec.base, head, head).await?;
            self.act(&place, Act::SetHead(head.clone())).await
        };
        repeat_after_loss(attempt).await
    }

    fn start_agent(&self, _: &[String], _: Launch) -> Result<RunningAgent> {
        Err(WorkerError::AgentEditsByItself.into())
    }

    /// With its worker lost, only what was written in the background is lost too.
    async fn close(self: Box<Self>) -> BTreeSet<String> {
        let place = self.place.lock().await.clone();
        let Some(place) = place else { return BTreeSet::new() };
        let refused = self.act(&place, Act::Close).await.map_or_else(|_| place.lease.channel.refused(), plain_hosts);
        self.place.lock().await.take();
        refused
    }
}

impl<'a> RemoteWorkspace<'a> {
    pub async fn start(
        job: Arc<RemoteSandboxes>,
        spec: WorkspaceSpec,
        head: &Commit,
        files: &Commit,
        log: Option<&'a dyn TaskLog>,
    ) -> Result<Box<Self>> {
        let (head, saved, (hosts, has_setup_passed, is_unsaved, notes)) = (head.clone(), files.clone(), <_>::default());
        let state = State { head, saved, hosts, has_setup_passed, is_unsaved, notes }.into();
        let workspace = Box::new(Self { job, spec, log, place: None.into(), saving: ().into(), state });
        repeat_after_loss(|| workspace.place()).await?;
        Ok(workspace)
    }

    async fn repeatable<T: DeserializeOwned>(&self, act: Act) -> Result<T> {
        repeat_after_loss(|| async { self.act(&*self.place().await?, act.clone()).await }).await
    }

    /// Opens the workspace from its checkpoint, unless it is open on a worker that is still there.
    async fn place(&self) -> Result<Arc<Place>> {
        let mut current = self.place.lock().await;
        if let Some(place) = current.as_ref().filter(|place| !place.lease.channel.is_lost()) {
            return Ok(place.clone());
        }
        let lease = self.job.lease().await?;
        // A call that is still under way on the lost worker no longer counts from here on.
        let (head, files, has_setup_passed) = {
            let _no_checkpoint = self.saving.lock().await;
            current.iter().for_each(|old| *locked(&old.checkpoint) = None);
            let state = locked(&self.state);
            (state.head.clone(), state.saved.clone(), state.has_setup_passed)
        };
        lease.deliver(&self.spec.base, &files, &head).await?;
        let (number, spec) = (lease.channel.new_number(), put_spec(&lease.channel, &self.spec).await?);
        lease.channel.call::<()>(Request::Open { number, spec, head, files }).await?;
        let place = Arc::new(Place { lease, number, checkpoint: Some(0).into() });
        let failure = if has_setup_passed.is_some() { self.act(&place, Act::SetUp).await? } else { None };
        // A developer can mend it. A check or a proof would only fail, and the change would be blamed.
        if let (Some(CheckFailure { command, output }), Some(true), None) =
            (failure.clone(), has_setup_passed, self.log)
        {
            let (worker, output) = (place.lease.channel.worker.clone(), text::clip(&output, SETUP_SHOWN).into());
            return Err(WorkerError::SetupFailedAfterMove { worker, command, output }.into());
        }
        if current.replace(place.clone()).is_some() {
            self.note_move(failure)?;
        }
        Ok(place)
    }

    fn note_move(&self, failure: Option<CheckFailure>) -> Result<()> {
        let mut note = if self.log.is_some() { MOVED_WORKTREE } else { MOVED_CHECKOUT }.to_owned();
        if self.give_up_unsaved_work()? {
            note += " What you changed since your files could last be saved is gone too.";
        }
        if let Some(CheckFailure { command, output }) = failure {
            note += &format!(" There, `setup` failed at `{command}`:\n{}", text::fenced(&output));
        }
        locked(&self.state).notes.push(note);
        Ok(())
    }

    /// Returns whether there was any.
    fn give_up_unsaved_work(&self) -> Result<bool> {
        let was_unsaved = std::mem::take(&mut locked(&self.state).is_unsaved);
        if let Some(log) = self.log.filter(|_| was_unsaved) {
            log.record(Event::WorkMissing { aside: None })?;
        }
        Ok(was_unsaved)
    }

    async fn act<T: DeserializeOwned>(&self, place: &Place, act: Act) -> Result<T> {
        let new_head = if let Act::SetHead(head) = &act { Some(head.clone()) } else { None };
        let Acted { result, checkpoint } = place.lease.channel.call(self.request(place, act)).await?;
        match checkpoint.zip(self.log) {
            Some((Ok(checkpoint), log)) => self.save(place, checkpoint, new_head, log).await?,
            Some((Err(error), _)) if new_head.is_some() => return Err(place.lease.channel.on_worker(error)),
            Some((Err(error), log)) => self.note_unsaved(place.lease.channel.on_worker(error), log)?,
            None => {}
        }
        Ok(result)
    }

    fn request(&self, place: &Place, act: Act) -> Request {
        let state = locked(&self.state);
        Request::Act { workspace: place.number, act, hosts: state.hosts.clone(), saved: state.saved.clone() }
    }

    /// The checkpoint is made again here, of the worker's files and tips on the task's own head. It is held by a ref
    /// before the log names it.
    async fn save(
        &self,
        place: &Place,
        NumberedCheckpoint { number, made }: NumberedCheckpoint,
        new_head: Option<Commit>,
        log: &dyn TaskLog,
    ) -> Result<()> {
        let (repo, _alone) = (&self.job.link.here().repo, self.saving.lock().await);
        let Some(newest) = *locked(&place.checkpoint) else {
            return Err(WorkerError::WorkerLost { worker: place.lease.channel.worker.clone(), had_begun: true }.into());
        };
        if number < newest {
            return Ok(());
        }
        let (head, mut saved, was_unsaved) = {
            let state = locked(&self.state);
            (new_head.unwrap_or_else(|| state.head.clone()), state.saved.clone(), state.is_unsaved)
        };
        if made.commit != saved || was_unsaved {
            let theirs = place.lease.import(made).await?;
            let tips = repo.checkpoint(&theirs)?.map(|checkpoint| checkpoint.tips).unwrap_or_default();
            saved = repo.make_checkpoint(&head, &repo.tree_of(&theirs)?, tips)?.commit;
            repo.pin(&log.work(self.spec.task)?.key, &saved).await?;
            log.record(Event::Checkpointed { commit: saved.clone() })?;
        }
        *locked(&place.checkpoint) = Some(number);
        let mut state = locked(&self.state);
        (state.head, state.saved, state.is_unsaved) = (head, saved, false);
        Ok(())
    }

    /// No folder outlasts the turn, so the developer is the only one who can mend it.
    fn note_unsaved(&self, error: Error, log: &dyn TaskLog) -> Result<()> {
        let mut state = locked(&self.state);
        state
            .notes
            .push(format!("Your files could not be saved, and are lost unless you mend this first. {}", error.cause));
        if std::mem::replace(&mut state.is_unsaved, true) {
            Ok(())
        } else {
            log.record(Event::CheckpointFailed { error })
        }
    }

    fn add_notes(&self, output: &mut String) {
        for note in std::mem::take(&mut locked(&self.state).notes) {
            *output += &format!("{}[{note}]", if output.is_empty() { "" } else { "\n" });
        }
    }
}

impl Drop for RemoteWorkspace<'_> {
    fn drop(&mut self) {
        // If the log can't be written, the supervisor stops.
        let _ = self.give_up_unsaved_work();
        if let Some(place) = self.place.get_mut().take() {
            let request = self.request(&place, Act::Drop);
            self.job.link.give_back(async move { drop(place.lease.channel.call::<Acted<()>>(request).await) });
        }
    }
}

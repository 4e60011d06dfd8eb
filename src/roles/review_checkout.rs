//! The reviewer's throwaway checkouts: one to look around in, and a new one for each proof.

use async_trait::async_trait;
use tokio::sync::{Mutex, OnceCell};

use super::context::JobContext;
use super::sandboxes;
use crate::agent::Bash;
use crate::error::{Error, Result};
use crate::files::{FileTool, Output, Query};
use crate::review::Shell;
use crate::sandbox::{CommandEnd, CommandOutput, MOST_LOSSES, Purpose, ShellCommand, Workspace};
use crate::workflow::CheckFailure;
use crate::workflow::step::review::Job;

pub(super) struct Checkout<'a> {
    cx: &'a JobContext<'a>,
    job: &'a Job,
    /// It is made when it is first needed. Conversations take turns in it.
    opened: OnceCell<Mutex<Box<dyn Workspace>>>,
    /// Each proof may build the whole project, so they take turns too.
    proving: Mutex<()>,
}

impl<'a> Checkout<'a> {
    pub fn new(cx: &'a JobContext<'a>, job: &'a Job) -> Self {
        Self { cx, job, opened: OnceCell::new(), proving: Mutex::new(()) }
    }

    pub async fn close(self) {
        if let Some(opened) = self.opened.into_inner() {
            opened.into_inner().close().await;
        }
    }

    /// With how its `setup` failed, if it did.
    async fn open(&self) -> Result<(Box<dyn Workspace>, Option<CheckFailure>)> {
        let mut spec = sandboxes::for_checkout(self.cx, &self.job.environment)?;
        // If this fails, the checkout's own setup shows what is missing.
        sandboxes::set_up_base(self.cx, &mut spec, &self.job.environment).await?;
        let checkout = self
            .cx
            .sandboxes(spec.task())
            .await?
            .checkout(&spec, &self.job.change.head.commit, Purpose::Review)
            .await?;
        let failure = checkout.set_up().await?;
        Ok((checkout, failure))
    }

    async fn prove(&self, command: &ShellCommand) -> Result<CommandOutput, String> {
        let (checkout, failure) = self.open().await.map_err(cause)?;
        // Without its dependencies, any command would fail.
        let ran = match failure {
            Some(CheckFailure { command, output, .. }) => Err(format!("The setup `{command}` failed.\n{output}")),
            None => checkout.run(command).await.map_err(cause),
        };
        checkout.close().await;
        ran
    }

    /// If its setup fails, the reviewer's own commands show what is missing.
    async fn shared(&self) -> Result<&Mutex<Box<dyn Workspace>>, String> {
        let open = || async { self.open().await.map(|(checkout, _)| Mutex::new(checkout)) };
        self.opened.get_or_try_init(open).await.map_err(cause)
    }
}

#[async_trait]
impl Shell for Checkout<'_> {
    async fn run(&self, command: &ShellCommand) -> Result<String, String> {
        Bash::result(self.shared().await?.lock().await.run(command).await.map_err(cause)?)
    }

    async fn query(&self, query: Query) -> Result<Output, String> {
        self.shared().await?.lock().await.file_tool(FileTool::Query(query)).await.map_err(cause)?
    }

    async fn run_in_clean_checkout(&self, command: &ShellCommand) -> Result<CommandOutput, String> {
        let _turn = self.proving.lock().await;
        // A proof is made to be run again, so one that is lost with its worker starts again, as a check does.
        for _ in 1..MOST_LOSSES {
            match self.prove(command).await? {
                CommandOutput { end: CommandEnd::Lost, .. } => {}
                ran => return Ok(ran),
            }
        }
        self.prove(command).await
    }
}

fn cause(error: Error) -> String {
    error.cause.to_string()
}

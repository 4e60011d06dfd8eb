//! The reviewer's throwaway checkout.

use async_trait::async_trait;
use tokio::sync::{Mutex, OnceCell};

use super::context::JobContext;
use super::sandboxes;
use crate::agent::Bash;
use crate::error::Result;
use crate::review::Shell;
use crate::sandbox::{Purpose, ShellCommand, Workspace};
use crate::workflow::step::review::Job;

/// It is made when a lens first runs a command. Lenses take turns in it.
pub(super) struct Checkout<'a> {
    cx: &'a JobContext<'a>,
    job: &'a Job,
    opened: OnceCell<Mutex<Box<dyn Workspace>>>,
}

impl<'a> Checkout<'a> {
    pub fn new(cx: &'a JobContext<'a>, job: &'a Job) -> Self {
        Self { cx, job, opened: OnceCell::new() }
    }

    pub async fn close(self) {
        if let Some(opened) = self.opened.into_inner() {
            opened.into_inner().close().await;
        }
    }

    async fn open(&self) -> Result<Mutex<Box<dyn Workspace>>> {
        let mut spec = sandboxes::for_checkout(self.cx, &self.job.environment)?;
        // If either setup fails, the reviewer's own commands show what is missing.
        sandboxes::set_up_base(self.cx, &mut spec, &self.job.environment).await?;
        let checkout = self.cx.shared.sandboxes.checkout(&spec, &self.job.change.head.commit, Purpose::Review).await?;
        checkout.set_up().await?;
        Ok(Mutex::new(checkout))
    }
}

#[async_trait]
impl Shell for Checkout<'_> {
    async fn run(&self, command: &ShellCommand) -> Result<String, String> {
        let checkout = self.opened.get_or_try_init(|| self.open()).await.map_err(|error| error.cause.to_string())?;
        Bash::result(checkout.lock().await.run(command).await.map_err(|error| error.cause.to_string())?)
    }
}

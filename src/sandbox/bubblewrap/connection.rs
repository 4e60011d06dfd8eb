//! The engine's connection to a sandbox's init process. Dropping it ends every process in the sandbox.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{Mutex, SetOnce, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use tokio_util::task::AbortOnDropHandle;

use super::locked;
use super::protocol::{self, Frame, Program, Request};
use super::sandbox::{Sandbox, spawn, stopped};
use crate::error::{Result, SandboxError};
use crate::files::{self, FileTool};
use crate::sandbox::CommandOutput;
use crate::secrets::HeldKeys;
use crate::text;
use crate::workflow::CheckFailure;

/// For a file tool, for the services, and for a sandbox to start or stop.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Requests may be under way side by side.
pub struct Connection {
    child: Child,
    requests: Mutex<FramedWrite<ChildStdin, LengthDelimitedCodec>>,
    next_id: AtomicU64,
    replies: Arc<Replies>,
    _reader: AbortOnDropHandle<()>,
    /// Masked in all that a program prints, be it a check, a hook or a command of the model's.
    keys: HeldKeys,
}

#[derive(Default)]
struct Replies {
    awaited: std::sync::Mutex<HashMap<u64, oneshot::Sender<Frame<Value>>>>,
    /// Why no more will come.
    end: SetOnce<String>,
}

impl Connection {
    pub fn start(sandbox: &mut Sandbox, keys: HeldKeys) -> Result<Self> {
        let (child, stdin, stdout, stderr) = spawn(sandbox.command(protocol::SERVE, &[])?)?;
        let (requests, replies) = (FramedWrite::new(stdin, protocol::codec()).into(), Arc::<Replies>::default());
        let reader = AbortOnDropHandle::new(tokio::spawn(replies.clone().read(stdout, stderr)));
        Ok(Self { child, requests, next_id: AtomicU64::default(), replies, _reader: reader, keys })
    }

    pub async fn run(&self, program: Program, input: &str) -> Result<(CommandOutput, Bytes)> {
        let limit = program.timeout + TIMEOUT;
        let (mut result, stdout): (CommandOutput, _) = self.ask(Request::Run(program), input, limit).await?;
        self.keys.mask_in_place(&mut result.output);
        Ok((result, stdout))
    }

    pub async fn file_tool(&self, call: FileTool) -> Result<Result<files::Output, String>> {
        Ok(self.ask(Request::File(call), "", TIMEOUT).await?.0)
    }

    pub async fn start_services(&self, commands: &[String]) -> Result<Option<CheckFailure>> {
        if commands.is_empty() {
            return Ok(None);
        }
        let mut failure: Option<CheckFailure> = self.ask(Request::StartServices(commands.into()), "", TIMEOUT).await?.0;
        failure.iter_mut().for_each(|failure| self.keys.mask_in_place(&mut failure.output));
        Ok(failure)
    }

    pub async fn service_trouble(&self) -> Result<String> {
        let mut note: String = self.ask(Request::ServiceTrouble, "", TIMEOUT).await?.0;
        self.keys.mask_in_place(&mut note);
        Ok(note)
    }

    pub async fn reset_services(&self) -> Result<()> {
        self.ask::<()>(Request::ResetServices, "", TIMEOUT).await.map(drop)
    }

    /// Whether every process in the sandbox is known to be gone.
    pub async fn end(mut self) -> bool {
        drop(self.requests);
        matches!(timeout(TIMEOUT, self.child.wait()).await, Ok(Ok(status)) if status.success())
    }

    async fn ask<T: DeserializeOwned>(&self, message: Request, input: &str, limit: Duration) -> Result<(T, Bytes)> {
        let (id, (sender, reply)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        let request = Frame { id, message, payload: input.to_owned().into() }.encode().map_err(stopped)?;
        locked(&self.replies.awaited).insert(id, sender);
        let exchange = async {
            // If the pipe is broken, the reader learns why.
            let _ = self.requests.lock().await.send(request).await;
            tokio::select! {
                biased;
                Ok(reply) = reply => Ok(reply),
                why = self.replies.end.wait() => Err(stopped(why)),
            }
        };
        let reply =
            timeout(limit, exchange).await.map_err(|_| SandboxError::NoAnswer { seconds: limit.as_secs() })??;
        Ok((serde_json::from_value(reply.message).map_err(stopped)?, reply.payload))
    }
}

impl Replies {
    async fn read(self: Arc<Self>, stdout: ChildStdout, stderr: ChildStderr) {
        let mut frames = FramedRead::new(stdout, protocol::codec());
        let error = loop {
            match frames.next().await.unwrap_or(Err(io::ErrorKind::UnexpectedEof.into())).and_then(Frame::decode) {
                // The caller may have given up.
                Ok(reply) => drop(locked(&self.awaited).remove(&reply.id).map(|caller| caller.send(reply))),
                Err(error) => break error,
            }
        };
        let mut said = Vec::new();
        let _ = timeout(Duration::from_secs(2), stderr.take(2000).read_to_end(&mut said)).await;
        let said = text::one_line(&text::decode(&said));
        let _ = self.end.set(if said.is_empty() { error.to_string() } else { said });
    }
}

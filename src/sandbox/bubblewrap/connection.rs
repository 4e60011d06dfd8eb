//! The engine's connection to a sandbox's init process. Dropping it ends every process in the sandbox.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{Mutex, SetOnce, mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use tokio_util::task::AbortOnDropHandle;

use super::protocol::{self, Frame, Probe, Program, Reply, Request};
use super::sandbox::{Sandbox, spawn, stopped};
use crate::error::{IoContext, Result, SandboxError};
use crate::files::{self, FileTool};
use crate::sandbox::{CommandOutput, Monitor};
use crate::secrets::{HeldKeys, Key};
use crate::sync::locked;
use crate::text;
use crate::workflow::{CheckFailure, Commit};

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
    pub keys: HeldKeys,
}

type Sink<'a> = &'a mut (dyn Write + Send);

struct Caller {
    reply: oneshot::Sender<Value>,
    /// It holds one piece, so the sandbox waits for a slow disk.
    captured: mpsc::Sender<Bytes>,
    monitor: Option<Arc<dyn Monitor>>,
}

#[derive(Default)]
struct Replies {
    awaited: std::sync::Mutex<HashMap<u64, Caller>>,
    /// Why no more will come.
    end: SetOnce<String>,
}

impl Connection {
    pub fn start(sandbox: &mut Sandbox, keys: HeldKeys) -> Result<Self> {
        let (child, stdin, stdout, stderr) = spawn(sandbox.command(protocol::SERVE, &[])?)?;
        let (requests, replies) = (FramedWrite::new(stdin, protocol::codec()).into(), Arc::<Replies>::default());
        let reader = AbortOnDropHandle::new(tokio::spawn(replies.clone().read(stdout, stderr, by_line(&keys))));
        Ok(Self { child, requests, next_id: AtomicU64::default(), replies, _reader: reader, keys })
    }

    pub async fn run(&self, program: Program, input: &str) -> Result<CommandOutput> {
        self.run_for(None, program, input.as_bytes(), &mut io::sink()).await
    }

    /// Its standard output is written to `stdout`, and is not masked.
    pub async fn capture(&self, program: Program, input: &[u8], stdout: Sink<'_>) -> Result<CommandOutput> {
        self.run_for(None, Program { capture: true, ..program }, input, stdout).await
    }

    /// The monitor gets the output as it comes.
    pub async fn run_live(&self, program: Program, monitor: Arc<dyn Monitor>) -> Result<CommandOutput> {
        self.run_for(Some(monitor), Program { is_live: true, ..program }, &[], &mut io::sink()).await
    }

    async fn run_for(
        &self,
        monitor: Option<Arc<dyn Monitor>>,
        program: Program,
        input: &[u8],
        stdout: Sink<'_>,
    ) -> Result<CommandOutput> {
        let limit = program.timeout + TIMEOUT;
        let mut result: CommandOutput = self.exchange(Request::Run(program), input, limit, monitor, stdout).await?;
        self.keys.mask_in_place(&mut result.output);
        Ok(result)
    }

    pub async fn probe(&self, canary: PathBuf) -> Result<Probe> {
        self.ask(Request::Probe(canary.into())).await
    }

    pub async fn file_tool(&self, call: FileTool) -> Result<Result<files::Output, String>> {
        self.ask(Request::File(call)).await
    }

    pub async fn start_services(&self, commands: &[String]) -> Result<Option<CheckFailure>> {
        let mut failure: Option<CheckFailure> = self.ask(Request::StartServices(commands.into())).await?;
        failure.iter_mut().for_each(|failure| self.keys.mask_in_place(&mut failure.output));
        Ok(failure)
    }

    pub async fn service_trouble(&self) -> Result<String> {
        let mut note: String = self.ask(Request::ServiceTrouble).await?;
        self.keys.mask_in_place(&mut note);
        Ok(note)
    }

    pub async fn reset_services(&self) -> Result<()> {
        self.ask(Request::ResetServices).await
    }

    pub async fn share_ports(&self) -> Result<()> {
        self.ask(Request::SharePorts).await
    }

    /// No git may be at work.
    pub async fn unlock_git(&self) -> Result<()> {
        self.ask(Request::UnlockGit).await
    }

    pub async fn git_holds_back_work(&self) -> Result<bool> {
        self.ask(Request::GitHoldsBackWork).await
    }

    pub async fn backdate(&self, commit: &Commit) -> Result<()> {
        self.ask::<bool>(Request::Backdate(commit.clone())).await.map(drop)
    }

    /// Whether every process in the sandbox is known to be gone.
    pub async fn end(mut self) -> bool {
        drop(self.requests);
        matches!(timeout(TIMEOUT, self.child.wait()).await, Ok(Ok(status)) if status.success())
    }

    async fn ask<T: DeserializeOwned>(&self, message: Request) -> Result<T> {
        self.exchange(message, &[], TIMEOUT, None, &mut io::sink()).await
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        message: Request,
        input: &[u8],
        limit: Duration,
        monitor: Option<Arc<dyn Monitor>>,
        stdout: Sink<'_>,
    ) -> Result<T> {
        let (id, (sender, reply)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        let request = Frame { id, message, payload: input.to_vec().into() }.encode().map_err(stopped)?;
        let (captured, mut pieces) = mpsc::channel(1);
        locked(&self.replies.awaited).insert(id, Caller { reply: sender, captured, monitor });
        let answer = async {
            while let Some(piece) = pieces.recv().await {
                stdout.write_all(&piece).on("keep", "a sandbox's output")?;
            }
            reply.await.map_err(stopped)
        };
        let exchange = async {
            // If the pipe is broken, the reader learns why.
            let _ = self.requests.lock().await.send(request).await;
            tokio::select! {
                biased;
                answer = answer => answer,
                why = self.replies.end.wait() => Err(stopped(why)),
            }
        };
        let reply =
            timeout(limit, exchange).await.map_err(|_| SandboxError::NoAnswer { seconds: limit.as_secs() })??;
        serde_json::from_value(reply).map_err(stopped)
    }
}

/// Live output comes in whole lines, so only a key of several lines could be split. Each of those counts by itself.
fn by_line(held: &HeldKeys) -> HeldKeys {
    if held.keys().iter().all(|key| !key.value.contains('\n')) {
        return held.clone();
    }
    let lines = |key: &Key| Vec::from_iter(key.value.lines().map(|line| Key { value: line.into(), ..key.clone() }));
    held.keys().iter().flat_map(lines).collect()
}

impl Replies {
    async fn read(self: Arc<Self>, stdout: ChildStdout, stderr: ChildStderr, keys: HeldKeys) {
        let mut frames = FramedRead::new(stdout, protocol::codec());
        let error = loop {
            match frames.next().await.unwrap_or(Err(io::ErrorKind::UnexpectedEof.into())).and_then(Frame::decode) {
                // The caller may have given up.
                Ok(Frame { id, message: Reply::Done(value), .. }) => {
                    drop(locked(&self.awaited).remove(&id).map(|caller| caller.reply.send(value)));
                }
                Ok(Frame { id, message: Reply::Captured, payload }) => {
                    let caller = locked(&self.awaited).get(&id).map(|caller| caller.captured.clone());
                    if let Some(caller) = caller {
                        let _ = caller.send(payload).await;
                    }
                }
                Ok(Frame { id, message: Reply::Printed, payload }) => {
                    let monitor = locked(&self.awaited).get(&id).and_then(|caller| caller.monitor.clone());
                    monitor.inspect(|monitor| monitor.printed(&keys.mask(&String::from_utf8_lossy(&payload))));
                }
                Err(error) => break error,
            }
        };
        let mut said = Vec::new();
        let _ = timeout(Duration::from_secs(2), stderr.take(2000).read_to_end(&mut said)).await;
        let said = text::one_line(&text::decode(&said));
        let _ = self.end.set(if said.is_empty() { error.to_string() } else { said });
    }
}

//! The engine's connection to a sandbox's init process. Dropping it ends every process in the sandbox.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, Join};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::protocol::{self, Frame, LONGEST_RUN, Program, Request};
use super::sandbox::{Sandbox, spawn, stopped};
use crate::error::{Result, SandboxError};
use crate::files::FileTool;
use crate::sandbox::CommandOutput;
use crate::secrets::HeldKeys;
use crate::text;

/// For a file tool, and for a sandbox to start or stop.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Connection {
    child: Child,
    pipes: Mutex<Pipes>,
    /// Masked in all that a program prints, be it a check, a hook or a command of the model's.
    keys: HeldKeys,
}

struct Pipes {
    frames: Framed<Join<ChildStdout, ChildStdin>, LengthDelimitedCodec>,
    stderr: ChildStderr,
    last_id: u64,
}

impl Connection {
    pub fn start(sandbox: &mut Sandbox, keys: HeldKeys) -> Result<Self> {
        let (child, stdin, stdout, stderr) = spawn(sandbox.command(protocol::SERVE, &[])?)?;
        let frames = Framed::new(tokio::io::join(stdout, stdin), protocol::codec());
        Ok(Self { child, pipes: Pipes { frames, stderr, last_id: 0 }.into(), keys })
    }

    /// With `capture`, standard output comes back whole and apart from the rest.
    pub async fn run(
        &self,
        command: &[&str],
        input: &str,
        stall: Duration,
        capture: bool,
    ) -> Result<(CommandOutput, Bytes)> {
        let program = Program { arguments: command.iter().map(|word| (*word).into()).collect(), stall, capture };
        let (mut result, stdout): (CommandOutput, _) =
            self.ask(Request::Run(program), input, LONGEST_RUN + TIMEOUT).await?;
        self.keys.mask_in_place(&mut result.output);
        Ok((result, stdout))
    }

    pub async fn file_tool(&self, call: FileTool) -> Result<Result<String, String>> {
        Ok(self.ask(Request::File(call), "", TIMEOUT).await?.0)
    }

    /// Whether every process in the sandbox is known to be gone.
    pub async fn end(mut self) -> bool {
        drop(self.pipes);
        matches!(timeout(TIMEOUT, self.child.wait()).await, Ok(Ok(status)) if status.success())
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request, input: &str, limit: Duration) -> Result<(T, Bytes)> {
        let mut pipes = self.pipes.lock().await;
        match timeout(limit, pipes.exchange(request, input.to_owned().into())).await {
            Ok(Ok(reply)) => Ok((serde_json::from_value(reply.message).map_err(stopped)?, reply.payload)),
            Ok(Err(error)) => Err(stopped(pipes.read_stderr().await.unwrap_or(error.to_string()))),
            Err(_) => Err(SandboxError::NoAnswer { seconds: limit.as_secs() }.into()),
        }
    }
}

impl Pipes {
    async fn exchange(&mut self, message: Request, payload: Bytes) -> io::Result<Frame<Value>> {
        self.last_id += 1;
        self.frames.send(Frame { id: self.last_id, message, payload }.encode()?).await?;
        loop {
            let reply = Frame::decode(self.frames.next().await.ok_or(io::ErrorKind::UnexpectedEof)??)?;
            // Any other is the reply to a request whose caller gave up.
            if reply.id == self.last_id {
                return Ok(reply);
            }
        }
    }

    async fn read_stderr(&mut self) -> Option<String> {
        let mut said = Vec::new();
        let _ = timeout(Duration::from_secs(2), (&mut self.stderr).take(2000).read_to_end(&mut said)).await;
        Some(text::one_line(&text::decode(&said))).filter(|said| !said.is_empty())
    }
}

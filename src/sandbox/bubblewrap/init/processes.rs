//! Starts, reaps and caps every process in the sandbox.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use super::output::BoundedOutput;
use crate::sandbox::bubblewrap::locked;
use crate::sandbox::bubblewrap::protocol::{LONGEST_RUN, MAX_PAYLOAD, Program};
use crate::sandbox::{CommandEnd, CommandOutput, paths};

const COUNT_INTERVAL: Duration = Duration::from_millis(250);
/// The kernel's own limit on threads, which holds between two counts of the processes.
const MAX_THREADS: u64 = 32_768;
/// The most that a pipe holds.
const PIPE_SIZE: usize = 1 << 16;
const CANNOT_RUN: i32 = 126;

#[derive(Clone, Default)]
pub struct Processes {
    waiting: Arc<Mutex<HashMap<u32, oneshot::Sender<i32>>>>,
    /// Why everything was last ended, until a command has told of it.
    ended_for: Arc<Mutex<Option<String>>>,
}

impl Processes {
    pub fn watch(memory_mb: u64, most_processes: usize) -> io::Result<Self> {
        let threads = rustix::process::getrlimit(Resource::Nproc).current.map_or(MAX_THREADS, |n| n.min(MAX_THREADS));
        rustix::process::setrlimit(Resource::Nproc, Rlimit { current: Some(threads), maximum: Some(threads) })?;
        let (processes, mut exits) = (Self::default(), signal(SignalKind::child())?);
        let watcher = processes.clone();
        tokio::spawn(async move {
            let mut counts = tokio::time::interval_at(Instant::now() + COUNT_INTERVAL, COUNT_INTERVAL);
            loop {
                tokio::select! {
                    _ = exits.recv() => watcher.reap(),
                    _ = counts.tick() => watcher.enforce(memory_mb, most_processes),
                }
            }
        });
        Ok(processes)
    }

    /// The runtime has one thread, so the child can't be reaped before it is listed.
    pub fn spawn(&self, mut command: Command) -> io::Result<oneshot::Receiver<i32>> {
        let (sender, status) = oneshot::channel();
        locked(&self.waiting).insert(command.current_dir(paths::WORK).spawn()?.id(), sender);
        Ok(status)
    }

    /// Returns when the program exits, even if a child of it lives on.
    pub async fn run(&self, program: Program, input: Bytes) -> io::Result<(CommandOutput, Bytes)> {
        let ((stdin, feed), (said, stderr), (data, stdout)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(name);
        let stdout = if program.capture { stdout } else { stderr.try_clone()? };
        command.args(arguments).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        let mut status = match self.spawn(command) {
            Ok(status) => status,
            Err(error) => {
                let output = format!("Could not run {name}: {error}.");
                return Ok((CommandOutput { end: CommandEnd::Exited(CANNOT_RUN), output }, Bytes::new()));
            }
        };
        let mut feed = pipe::Sender::from_owned_fd(feed.into())?;
        tokio::spawn(async move { feed.write_all(&input).await });

        let (mut said, mut data) = (OutputPipe::new(said.into())?, OutputPipe::new(data.into())?);
        let (mut output, mut payload) = (BoundedOutput::default(), Vec::new());
        let deadline = Instant::now() + LONGEST_RUN;
        let end = loop {
            tokio::select! {
                status = &mut status => break CommandEnd::Exited(status.unwrap_or(CANNOT_RUN)),
                bytes = said.next() => output.push(bytes),
                bytes = data.next(), if payload.len() < MAX_PAYLOAD => payload.extend_from_slice(bytes),
                () = std::future::ready(()), if payload.len() >= MAX_PAYLOAD => {
                    self.end_all("The result is over the limit of 1 GiB.".into());
                    break CommandEnd::Exited(CANNOT_RUN);
                }
                () = sleep(program.stall) => {
                    self.end_all(format!("There was no output for {} s.", program.stall.as_secs()));
                    break CommandEnd::Stalled;
                }
                () = sleep_until(deadline) => {
                    self.end_all(format!("The command ran for the limit of {} hours.", LONGEST_RUN.as_secs() / 3600));
                    break CommandEnd::Stalled;
                }
            }
        };
        output.push(&said.finish());
        payload.extend(data.finish());
        if let Some(reason) = locked(&self.ended_for).take() {
            output.push(format!("\n[{reason} Every process in the sandbox was ended.]").as_bytes());
        }
        Ok((CommandOutput { end, output: output.text() }, payload.into()))
    }

    fn reap(&self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if let Some(waiter) = locked(&self.waiting).remove(&pid.as_raw_pid().unsigned_abs()) {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                let _ = waiter.send(status.exit_status().or(by_signal).unwrap_or(CANNOT_RUN));
            }
        }
    }

    fn enforce(&self, memory_mb: u64, most_processes: usize) {
        let sizes: Vec<u64> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(own_memory).collect();
        if sizes.len() > most_processes {
            self.end_all(format!("There were over {most_processes} processes, the cap in `sandbox.processes`."));
        } else if sizes.iter().sum::<u64>() >> 10 > memory_mb {
            self.end_all(format!("Memory went over {memory_mb} MB, the cap in `sandbox.memory_mb`."));
        }
    }

    fn end_all(&self, reason: String) {
        // This is kill(-1), which reaches every process of the namespace but the first.
        let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
        *locked(&self.ended_for) = Some(reason);
    }
}

/// The kilobytes that a process holds, other than mapped files. `None` if the entry is not a worker's process.
fn own_memory(entry: fs::DirEntry) -> Option<u64> {
    entry.file_name().to_str()?.parse::<u32>().ok().filter(|pid| *pid != 1)?;
    let status = fs::read(entry.path().join("status")).ok()?;
    let size = |line: &str| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok();
    Some(String::from_utf8_lossy(&status).lines().find_map(size).unwrap_or(0))
}

/// The reading end of a pipe from a program.
struct OutputPipe {
    pipe: pipe::Receiver,
    buffer: Vec<u8>,
    closed: bool,
}

impl OutputPipe {
    fn new(pipe: OwnedFd) -> io::Result<Self> {
        Ok(Self { pipe: pipe::Receiver::from_owned_fd(pipe)?, buffer: vec![0; PIPE_SIZE], closed: false })
    }

    /// Never returns once the pipe has closed.
    async fn next(&mut self) -> &[u8] {
        while !self.closed {
            match tokio::io::AsyncReadExt::read(&mut self.pipe, &mut self.buffer).await {
                Ok(0) | Err(_) => self.closed = true,
                Ok(length) => return &self.buffer[..length],
            }
        }
        std::future::pending().await
    }

    /// What is in the pipe now. Later output is thrown away, so that a server in the background can go on printing.
    fn finish(mut self) -> Vec<u8> {
        let length = rustix::io::read(&self.pipe, &mut self.buffer[..]).unwrap_or(0);
        self.buffer.truncate(length);
        tokio::spawn(async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await });
        self.buffer
    }
}

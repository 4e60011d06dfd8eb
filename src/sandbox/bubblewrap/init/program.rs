//! Runs one program for the engine, within its limits.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bytes::Bytes;
use jiff::SignedDuration;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, sleep_until};

use super::output::{BoundedOutput, NewLines};
use super::process_table::{ProcessTable, TICKS_PER_SECOND};
use super::processes::{CANNOT_RUN, Processes};
use crate::sandbox::bubblewrap::protocol::{MAX_PAYLOAD, Program, Reply};
use crate::sandbox::{CommandEnd, CommandOutput, paths};

/// The most that a pipe holds.
const PIPE_SIZE: usize = 1 << 16;
/// The share of a core that is work. An idle server or virtual machine uses less.
const BUSY: f64 = 0.05;
const SAMPLES_PER_STALL: u32 = 4;
/// Between two pieces of live output.
const LIVE_INTERVAL: Duration = Duration::from_millis(100);

/// Returns when the program exits, even if a child of it lives on. `send` gets what is live or captured.
pub async fn run(
    processes: &Processes,
    program: Program,
    input: Bytes,
    send: impl Fn(Reply, Vec<u8>),
) -> io::Result<CommandOutput> {
    let not_run = |output| Ok(CommandOutput { end: CommandEnd::Exited(CANNOT_RUN), output });
    let folder = Path::new(paths::WORK).join(program.folder.as_deref().unwrap_or_default());
    if !folder.is_dir() {
        return not_run(format!("There is no folder {}, so nothing was run.", folder.display()));
    }
    let ((stdin, feed), (said, stderr), (data, stdout)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(name);
    let stdout = if program.capture { stdout } else { stderr.try_clone()? };
    command.args(arguments).current_dir(folder).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    let mut child = match processes.spawn(command) {
        Ok(child) => child,
        Err(error) => return not_run(format!("Could not run {name}: {error}.")),
    };
    let mut feed = pipe::Sender::from_owned_fd(feed.into())?;
    let _open_input = if program.keeps_input_open {
        Some(feed)
    } else {
        tokio::spawn(async move { feed.write_all(&input).await });
        None
    };

    let (mut said, mut data) = (OutputPipe::new(said.into())?, OutputPipe::new(data.into())?);
    let (mut output, mut captured) = (BoundedOutput::default(), 0);
    let deadline = Instant::now() + program.timeout;
    let (mut lines, mut next_shown) = (NewLines::default(), Instant::now());
    let (end, limit) = loop {
        tokio::select! {
            status = child.status() => break (CommandEnd::Exited(status), None),
            bytes = said.next() => {
                output.push(bytes);
                lines.push(if program.is_live { bytes } else { &[] });
            }
            () = sleep_until(next_shown), if lines.has_line() => {
                send(Reply::Printed, lines.take().into());
                next_shown = Instant::now() + LIVE_INTERVAL;
            }
            bytes = data.next() => {
                captured += bytes.len();
                if captured > MAX_PAYLOAD {
                    break (CommandEnd::Exited(CANNOT_RUN), Some("its result is over the limit of 1 GiB".into()));
                }
                send(Reply::Captured, bytes.into());
            }
            () = until_idle_for(program.stall) => {
                let span = in_words(program.stall);
                break (CommandEnd::Stalled, Some(format!("it was silent and idle for {span}, the limit `stall`")));
            }
            () = sleep_until(deadline) => {
                break (CommandEnd::TimedOut, Some(format!("it ran for its limit of {}", in_words(program.timeout))));
            }
        }
    };
    if limit.is_some() {
        child.end_tree();
        child.status().await;
    }
    let rest = said.finish();
    output.push(&rest);
    if program.is_live {
        lines.push(&rest);
        send(Reply::Printed, lines.finish().into());
    }
    send(Reply::Captured, data.finish());
    let notices =
        limit.map(|why| format!("The command was ended: {why}.")).into_iter().chain(processes.take_cap_notice());
    let output = output.text() + &String::from_iter(notices.map(|notice| format!("\n[{notice}]")));
    Ok(CommandOutput { end, output })
}

/// The whole sandbox counts, since a build tool's daemon or a database may do the command's work.
async fn until_idle_for(span: Duration) {
    let interval = span / SAMPLES_PER_STALL;
    let busy = interval.as_secs_f64() * f64::from(TICKS_PER_SECOND) * BUSY;
    // Most commands end or print sooner, and so cost no look at the processes.
    sleep(interval).await;
    let (mut before, mut idle_samples) = (ProcessTable::read().ticks(), 1);
    while idle_samples < SAMPLES_PER_STALL {
        sleep(interval).await;
        let ticks = ProcessTable::read().ticks();
        idle_samples = if ticks.saturating_sub(before) as f64 > busy { 0 } else { idle_samples + 1 };
        before = ticks;
    }
}

fn in_words(span: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(span).unwrap_or(SignedDuration::MAX))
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

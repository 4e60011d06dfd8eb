//! A sandbox's init process. No other process in there can signal it, and the kernel ends them all when it exits.

mod output;
mod ports;
mod process_table;
mod processes;
mod program;
mod services;
mod terminal;

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite};

use self::processes::Processes;
use self::services::Services;
use super::protocol::{self, Frame, InitConfig, Probe, Reply, Request};
use crate::files::Directory;
use crate::sandbox::{TOOL_BRIDGE, paths, serve_connections};
use crate::{git, text};

/// `None` if this process was not started for work inside a sandbox.
pub fn run_if_init_process() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let mode = arguments.next()?;
    let mode = [protocol::SERVE, protocol::RUN, TOOL_BRIDGE[1]].into_iter().find(|known| mode == *known)?;
    let ended = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let ended = runtime.block_on(async {
            match mode {
                protocol::SERVE => serve(&set_up().await?).await,
                protocol::RUN => run(&set_up().await?, &Vec::from_iter(arguments)).await,
                _ => bridge_tools().await,
            }
        });
        // A thread may still wait for input.
        runtime.shutdown_background();
        ended
    });
    Some(ended.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    }))
}

struct Init {
    processes: Processes,
    services: Arc<Services>,
    own_ports: Vec<u16>,
    shares_ports: bool,
}

impl Init {
    async fn share_ports(&self) -> io::Result<()> {
        ports::share(self.services.clone(), self.own_ports.clone()).await
    }
}

async fn run(init: &Init, program: &[OsString]) -> io::Result<ExitCode> {
    if init.shares_ports {
        init.share_ports().await?;
    }
    terminal::run(&init.processes, program).await
}

async fn set_up() -> io::Result<Init> {
    if std::process::id() != 1 {
        return Err(io::Error::other("This is not the first process of a sandbox."));
    }
    // Commands run as the same user, and could otherwise open this process's pipes through /proc.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let config: InitConfig = serde_json::from_slice(&fs::read(Path::new(paths::INPUTS).join(protocol::CONFIG_FILE))?)?;
    for (path, content) in config.files {
        // An agent may have put something else there. That is its own loss, and must not lock its files in.
        let _ = Directory(paths::WORK.into()).save(&path, &content);
    }
    for &port in &config.ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        tokio::spawn(serve_connections(listener, move |near| bridge(near, port)));
    }
    let processes = Processes::watch(config.memory_mb.unwrap_or_else(half_of_memory_mb), config.processes)?;
    let services = Services::new(processes.clone(), config.ports.len());
    if !config.services.is_empty()
        && let Some(failure) = services.start(&config.services).await?
    {
        // The user's terminal is in raw mode.
        eprint!("{}", text::for_terminal(&format!("{}\n{}\n", failure.command, failure.output)).replace('\n', "\r\n"));
    }
    Ok(Init { processes, services: services.into(), own_ports: config.ports, shares_ports: config.shares_ports })
}

fn half_of_memory_mb() -> u64 {
    let machine = rustix::system::sysinfo();
    ((u128::from(machine.totalram) * u128::from(machine.mem_unit)) >> 21) as u64
}

/// Joins a connection on a loopback port to the engine's socket for that port.
async fn bridge(mut near: TcpStream, port: u16) -> io::Result<(u64, u64)> {
    near.set_nodelay(true)?;
    let mut far = UnixStream::connect(Path::new(paths::INPUTS).join(protocol::socket_name(port))).await?;
    tokio::io::copy_bidirectional(&mut near, &mut far).await
}

/// An external agent's MCP server, whose other end is in the engine.
async fn bridge_tools() -> io::Result<ExitCode> {
    let mut far = UnixStream::connect(Path::new(paths::INPUTS).join(protocol::TOOLS_SOCKET)).await?;
    let (mut from_engine, mut to_engine) = far.split();
    let (mut input, mut output) = (tokio::io::stdin(), tokio::io::stdout());
    let send = async {
        tokio::io::copy(&mut input, &mut to_engine).await?;
        to_engine.shutdown().await?;
        std::future::pending().await
    };
    tokio::select! {
        failed = send => failed,
        received = tokio::io::copy(&mut from_engine, &mut output) => received.map(|_| ExitCode::SUCCESS),
    }
}

/// Answers requests side by side, until the engine hangs up.
async fn serve(init: &Init) -> io::Result<ExitCode> {
    let input = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
    let output = pipe::Sender::from_owned_fd(io::stdout().as_fd().try_clone_to_owned()?)?;
    let (mut requests, mut replies) =
        (FramedRead::new(input, protocol::codec()), FramedWrite::new(output, protocol::codec()));
    // One queue keeps a program's output ahead of its result. No program is read while a frame waits to be written.
    let (outbox, mut queued) = mpsc::unbounded_channel::<Frame<Reply>>();
    let mut open = futures::stream::FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(frame) = queued.recv() => replies.send(frame.encode()?).await?,
            request = requests.next() => match request {
                Some(request) => open.push(answer(init, Frame::decode(request?)?, &outbox)),
                None => return Ok(ExitCode::SUCCESS),
            },
            Some(reply) = open.next() => drop(outbox.send(reply?)),
        }
    }
}

async fn answer(
    init: &Init,
    Frame { id, message, payload }: Frame<Request>,
    outbox: &mpsc::UnboundedSender<Frame<Reply>>,
) -> io::Result<Frame<Reply>> {
    let send = |message, payload: Vec<u8>| {
        if !payload.is_empty() {
            let _ = outbox.send(Frame { id, message, payload: payload.into() });
        }
    };
    let files = Directory(paths::WORK.into());
    let result = match message {
        Request::Probe(canary) => json!(Probe {
            sees_canary: Path::new(&canary).exists(),
            network: protocol::network_namespace(),
            has_bash: which::which("bash").is_ok(),
        }),
        Request::Run(program) => json!(program::run(&init.processes, program, payload, send).await?),
        Request::StartServices(commands) => json!(init.services.start(&commands).await?),
        Request::ServiceTrouble => json!(init.services.trouble().await?),
        Request::ResetServices => json!(init.services.reset().await?),
        Request::SharePorts => json!(init.share_ports().await?),
        Request::UnlockGit => {
            git::remove_locks(paths::GIT.as_ref());
            json!(())
        }
        Request::GitHoldsBackWork => json!(git::holds_back_work(paths::GIT.as_ref())),
        Request::Backdate(commit) => {
            json!(git::backdate_checkout(paths::WORK.as_ref(), paths::GIT.as_ref(), &commit).is_ok())
        }
        Request::File(call) => json!(tokio::task::spawn_blocking(move || call.answer(&files)).await?),
    };
    Ok(Frame { id, message: Reply::Done(result), payload: Bytes::new() })
}

//! A sandbox's first process. No other process in there can signal it, and the kernel ends them all when it exits.

mod output;
mod processes;
mod terminal;

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, UnixStream};
use tokio_util::codec::{FramedRead, FramedWrite};

use self::processes::Processes;
use super::protocol::{self, Boot, Frame, Reply, Request, place};
use crate::files::Directory;

/// `None` if this process was not started for work inside a sandbox.
pub fn run_if_inside() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let mode = arguments.next()?;
    let mode = [protocol::SERVE, protocol::RUN, protocol::BRIDGE].into_iter().find(|known| mode == *known)?;
    let ended = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let ended = runtime.block_on(async {
            match mode {
                protocol::BRIDGE => bridge_tools().await,
                protocol::RUN => terminal::run(&boot().await?, &arguments.collect::<Vec<_>>()).await,
                _ => serve(&boot().await?).await,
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

async fn boot() -> io::Result<Processes> {
    if std::process::id() != 1 {
        return Err(io::Error::other("This is not the first process of a sandbox."));
    }
    // Commands run as the same user, and could otherwise open this process's pipes through /proc.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let boot: Boot = serde_json::from_slice(&fs::read(Path::new(place::GIVEN).join(protocol::BOOT_FILE))?)?;
    for (path, content) in boot.files {
        // A worker may have put something else there. That is its own loss, and must not lock its files in.
        let _ = Directory(place::WORK.into()).save(&path, &content);
    }
    for port in boot.ports {
        tokio::spawn(bridge(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?, port));
    }
    Processes::watch(boot.caps)
}

async fn bridge(listener: TcpListener, port: u16) {
    loop {
        let Ok((mut near, _)) = listener.accept().await else {
            tokio::time::sleep(super::network::ACCEPT_PAUSE).await;
            continue;
        };
        tokio::spawn(async move {
            near.set_nodelay(true)?;
            let mut far = UnixStream::connect(Path::new(place::GIVEN).join(protocol::socket_name(port))).await?;
            tokio::io::copy_bidirectional(&mut near, &mut far).await
        });
    }
}

/// An external agent's MCP server, whose other end is in the engine.
async fn bridge_tools() -> io::Result<ExitCode> {
    let mut far = UnixStream::connect(Path::new(place::GIVEN).join(protocol::TOOLS_SOCKET)).await?;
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
async fn serve(processes: &Processes) -> io::Result<ExitCode> {
    let mut requests = FramedRead::new(tokio::io::stdin(), protocol::codec());
    let mut replies = FramedWrite::new(tokio::io::stdout(), protocol::codec());
    let mut open = futures::stream::FuturesUnordered::new();
    loop {
        tokio::select! {
            request = requests.next() => match request {
                Some(request) => open.push(answer(processes, Frame::decode(request?)?)),
                None => return Ok(ExitCode::SUCCESS),
            },
            Some(reply) = open.next() => replies.send(reply?.encode()?).await?,
        }
    }
}

async fn answer(processes: &Processes, request: Frame<Request>) -> io::Result<Frame<Reply>> {
    let (id, files) = (request.id, Directory(place::WORK.into()));
    let answer = match request.message {
        Request::Run(program) => {
            let (ran, payload) = processes.run(&program, request.payload).await?;
            return Ok(Frame { id, message: Reply::Ran(ran), payload });
        }
        Request::Query(query) => tokio::task::spawn_blocking(move || query.answer(&files)).await?,
        Request::Write { path, content } => files.write(&path, &content),
        Request::Edit { path, old, new } => files.edit(&path, &old, &new),
    };
    Ok(Frame { id, message: Reply::Answer(answer), payload: Bytes::new() })
}

//! The private socket, on which other processes reach the supervisor. Each connection carries one request.

use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::serve::Listener;
use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::protocol::{Decision, Handle, Request};
use super::watch::Watched;
use crate::error::{IoContext, Result, SystemError};
use crate::roles::{Live, Progress, Signal};
use crate::workflow::TaskId;

const NAME: &str = "supervisor.socket";
const MAX_LINE: usize = 8 << 20;
/// So that a process that was suspended can't hold up the one at the other end.
const TIMEOUT: Duration = Duration::from_secs(10);
/// For what the jobs printed last to reach a watcher, once the supervisor has stopped.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

/// What a client sends.
#[derive(Serialize, Deserialize)]
enum Opening {
    Ask(Request),
    /// One task, or all. The engine never hears of it, so it starts no work.
    Watch(Option<TaskId>),
}

#[derive(Serialize, Deserialize)]
enum Frame {
    /// A client sends nothing before this, so until then it is free to try elsewhere.
    Hello {
        version: String,
    },
    Signal(Signal),
    Progress(TaskId, Progress),
    /// The watcher was too slow for some of the progress.
    Skipped,
    /// Whether any of the watched work is running.
    Busy(bool),
    /// `None` if the supervisor is stopping, and has not acted on the request.
    Answer(Option<Result<Decision>>),
}

/// The socket's address. A repository's own path may be too long for one, and is then reached through a link.
struct Address {
    path: PathBuf,
    _link_folder: Option<TempDir>,
}

impl Address {
    fn within(folder: &Path) -> Result<Self> {
        if SocketAddr::from_pathname(folder.join(NAME)).is_ok() {
            return Ok(Self { path: folder.join(NAME), _link_folder: None });
        }
        // `TMPDIR` may be too long as well.
        let short = tempfile::tempdir_in("/tmp").on("create a folder in", "/tmp")?;
        let link = short.path().join("repository");
        std::os::unix::fs::symlink(folder, &link).on("create", &link)?;
        Ok(Self { path: link.join(NAME), _link_folder: Some(short) })
    }
}

struct Connection(Framed<UnixStream, LinesCodec>);

impl Connection {
    fn new(stream: UnixStream) -> Self {
        Self(Framed::new(stream, LinesCodec::new_with_max_length(MAX_LINE)))
    }

    async fn send(&mut self, message: &impl Serialize) -> Option<()> {
        tokio::time::timeout(TIMEOUT, self.0.send(serde_json::to_string(message).ok()?)).await.ok()?.ok()
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next().await?.ok()?).ok()
    }
}

/// Only the holder of the supervisor's lock may call this.
pub(super) fn bind(folder: &Path) -> Result<UnixListener> {
    let address = Address::within(folder)?;
    let _ = std::fs::remove_file(&address.path);
    UnixListener::bind(&address.path).on("listen on", folder.join(NAME))
}

/// Serves until `stop`, and then until each client has had its answer.
pub(super) async fn listen(mut listener: UnixListener, handle: Handle, stop: CancellationToken) {
    let clients = TaskTracker::new();
    // This `accept` tries again after an error, as when no more files can be opened, or on macOS a client has left.
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        clients.spawn(serve(Connection::new(stream), handle.clone(), stop.clone()));
    }
    drop(listener);
    clients.close();
    clients.wait().await;
}

async fn serve(mut connection: Connection, handle: Handle, stop: CancellationToken) -> Option<()> {
    connection.send(&Frame::Hello { version: env!("CARGO_PKG_VERSION").into() }).await?;
    match tokio::time::timeout(TIMEOUT, connection.receive()).await.ok()?? {
        Opening::Ask(request) => answer(connection, &handle, request).await,
        Opening::Watch(task) => tokio::select! {
            ended = relay(connection, &handle.live, task) => ended,
            () = async { stop.cancelled().await; tokio::time::sleep(LAST_OUTPUT).await } => None,
        },
    }
}

async fn answer(mut connection: Connection, handle: &Handle, request: Request) -> Option<()> {
    let (heard, mut signals) = mpsc::unbounded_channel();
    let mut answer = std::pin::pin!(handle.ask(request, false, |signal| drop(heard.send(signal))));
    loop {
        tokio::select! {
            answer = &mut answer => return connection.send(&Frame::Answer(answer)).await,
            Some(signal) = signals.recv() => connection.send(&Frame::Signal(signal)).await?,
            _ = connection.0.next() => return None,
        }
    }
}

async fn relay(mut connection: Connection, live: &Live, watched: Option<TaskId>) -> Option<()> {
    let is_watched = |task: &TaskId| watched.is_none_or(|watched| watched == *task);
    let ((under_way, mut progress), mut activities, mut was_busy) = (live.watch(), live.activities(), None);
    for (task, progress) in under_way.into_iter().filter(|(task, _)| is_watched(task)) {
        connection.send(&Frame::Progress(task, progress)).await?;
    }
    activities.mark_changed();
    loop {
        let frame = tokio::select! {
            received = progress.recv() => match received {
                Ok((task, progress)) => is_watched(&task).then_some(Frame::Progress(task, progress)),
                Err(RecvError::Lagged(_)) => Some(Frame::Skipped),
                Err(RecvError::Closed) => return None,
            },
            Ok(()) = activities.changed() => {
                let is_busy = activities.borrow_and_update().keys().any(is_watched);
                (was_busy.replace(is_busy) != Some(is_busy)).then_some(Frame::Busy(is_busy))
            }
            _ = connection.0.next() => return None,
        };
        if let Some(frame) = frame {
            connection.send(&frame).await?;
        }
    }
}

/// `None` if no supervisor is there.
async fn open(folder: &Path, opening: &Opening) -> Option<Result<Connection>> {
    let mut connection = Connection::new(UnixStream::connect(&Address::within(folder).ok()?.path).await.ok()?);
    let Ok(greeting) = tokio::time::timeout(TIMEOUT, connection.receive()).await else {
        let process = connection.0.get_ref().peer_cred().ok()?.pid().unwrap_or_default();
        return Some(Err(SystemError::SupervisorSilent { process }.into()));
    };
    let Frame::Hello { version } = greeting? else { return None };
    if version != env!("CARGO_PKG_VERSION") {
        return Some(Err(SystemError::OtherVersion { version }.into()));
    }
    connection.send(opening).await?;
    Some(Ok(connection))
}

/// The work of one supervisor, as a watcher hears of it.
pub(super) struct Feed {
    connection: Connection,
    pub is_busy: bool,
}

impl Feed {
    /// `None` if no supervisor is there.
    pub async fn open(folder: &Path, task: Option<TaskId>) -> Result<Option<Self>> {
        let connection = open(folder, &Opening::Watch(task)).await.transpose()?;
        Ok(connection.map(|connection| Self { connection, is_busy: false }))
    }

    /// `None` once the supervisor has gone.
    pub async fn next(&mut self) -> Option<Watched> {
        loop {
            match self.connection.receive().await? {
                Frame::Progress(task, progress) => return Some(Watched::Progress(task, progress)),
                Frame::Skipped => return Some(Watched::Skipped),
                Frame::Busy(is_busy) => self.is_busy = is_busy,
                _ => return None,
            }
        }
    }
}

/// `None` if no supervisor acted on the request, so that it is safe to send it again.
pub(super) async fn ask(folder: &Path, request: &Request, mut hear: impl FnMut(Signal)) -> Option<Result<Decision>> {
    let mut connection = match open(folder, &Opening::Ask(request.clone())).await? {
        Ok(connection) => connection,
        Err(error) => return Some(Err(error)),
    };
    loop {
        match (connection.receive().await, request) {
            (Some(Frame::Signal(signal)), _) => hear(signal),
            (Some(Frame::Answer(answer)), _) => return answer,
            (_, Request::Wait(..) | Request::Preflight(_) | Request::Deliver(_)) => return None,
            (_, Request::Command(..)) => return Some(Err(SystemError::SupervisorEnded.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::OwnedFd;

    use tokio::io::AsyncWriteExt;
    use tokio::sync::broadcast;

    use super::*;

    #[tokio::test]
    async fn a_failed_accept_does_not_end_the_listening() {
        // A connected socket with bytes waiting looks ready, and every `accept` on it fails.
        let (near, mut far) = UnixStream::pair().unwrap();
        far.write_all(b"x").await.unwrap();
        let listener = UnixListener::from_std(OwnedFd::from(near.into_std().unwrap()).into()).unwrap();
        assert!(listener.accept().await.is_err());

        let (requests, stop) = (mpsc::unbounded_channel().0, CancellationToken::new());
        let handle = Handle { requests, signals: broadcast::Sender::new(1), live: Default::default() };
        let mut listening = std::pin::pin!(listen(listener, handle, stop.clone()));
        assert!(futures::poll!(&mut listening).is_pending());
        stop.cancel();
        listening.await;
    }
}

//! The ways out of a sandbox's network: the proxy, and the ports that the user has opened.

mod hosts;
mod proxy;

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

pub use self::hosts::Hosts;
pub use self::proxy::Proxy;
use super::protocol::socket_name;
use crate::error::{IoContext, Result};

/// Above the ports that the kernel hands out, so that no test takes it by chance.
pub const PROXY_PORT: u16 = 61_080;
/// Where an external agent finds its model.
pub const MODEL_PORT: u16 = 61_081;
/// The wait after a failed `accept`, as when no file descriptor is free.
pub const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// Each connection costs the engine file descriptors, so further ones wait.
const MAX_CONNECTIONS: usize = 128;

/// Listens on a socket in `folder` for each port. Dropping the result closes every connection.
pub fn listen(folder: &Path, proxy: &Arc<Proxy>, host_ports: &BTreeSet<u16>) -> Result<JoinSet<()>> {
    let bind = |port| bind(folder, &socket_name(port));
    let (mut listeners, proxy) = (JoinSet::new(), Arc::clone(proxy));
    listeners.spawn(accept(bind(PROXY_PORT)?, move |stream| Arc::clone(&proxy).serve(stream)));
    for &port in host_ports {
        listeners.spawn(accept(bind(port)?, move |mut near| async move {
            if let Ok(mut far) = TcpStream::connect(("localhost", port)).await {
                let _ = far.set_nodelay(true);
                let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            }
        }));
    }
    Ok(listeners)
}

pub fn bind(folder: &Path, name: &str) -> Result<UnixListener> {
    // A socket's path holds about 100 bytes, and the folder's may be longer.
    let handle = File::open(folder).on("open", folder)?;
    UnixListener::bind(format!("/proc/self/fd/{}/{name}", handle.as_raw_fd())).on("listen in", folder)
}

/// Serves a bounded number of connections at once. Dropping the future closes them.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(listener: UnixListener, serve: impl Fn(UnixStream) -> F) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

//! The ways out of a sandbox's network: the proxy, and the ports that the user has opened. Also the way in.

mod forwarder;
mod hosts;
mod proxy;

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;

use tokio::net::{TcpStream, UnixListener};
use tokio::task::JoinSet;

pub use self::forwarder::Forwarder;
pub use self::hosts::any_host;
pub use self::proxy::Proxy;
use super::protocol::socket_name;
use crate::error::{IoContext, Result};
use crate::sandbox::serve_connections;

/// Above the ports that the kernel hands out, so that no test takes it by chance.
pub const PROXY_PORT: u16 = 61_080;

/// Listens on a socket in `folder` for each port. Dropping the result closes every connection.
pub fn listen(folder: &Path, proxy: &Arc<Proxy>, host_ports: &BTreeSet<u16>) -> Result<JoinSet<()>> {
    let bind = |port| bind(folder, &socket_name(port));
    let (mut listeners, proxy) = (JoinSet::new(), Arc::clone(proxy));
    listeners.spawn(serve_connections(bind(PROXY_PORT)?, move |stream| Arc::clone(&proxy).serve(stream)));
    for &port in host_ports {
        listeners.spawn(serve_connections(bind(port)?, move |mut near| async move {
            let mut far = TcpStream::connect(("localhost", port)).await?;
            far.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut near, &mut far).await
        }));
    }
    Ok(listeners)
}

pub fn bind(folder: &Path, name: &str) -> Result<UnixListener> {
    // A socket's path holds about 100 bytes, and the folder's may be longer.
    let handle = File::open(folder).on("open", folder)?;
    UnixListener::bind(format!("/proc/self/fd/{}/{name}", handle.as_raw_fd())).on("listen in", folder)
}

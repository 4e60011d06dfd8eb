//! Makes a sandbox's ports reachable on the user's loopback, as raw TCP.
//!
//! The engine connects to nothing within a sandbox, where a socket could be a link to one of the host's.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::sync::Arc;

use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream, UnixListener};
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::config::Folders;
use crate::error::Result;
use crate::sandbox::bubblewrap::context::SandboxContext;
use crate::sandbox::bubblewrap::protocol::{INBOUND_SOCKET, MAX_SHARED_PORTS, OpenPort, PORTS_SOCKET};
use crate::sandbox::policy::POLICY;
use crate::sandbox::{ForwardedPort, Monitor, WorkspaceSpec, reserved_ports, serve_connections};

const MAX_LIST_BYTES: usize = 1 << 16;
/// Of finding a port that is free for both versions of IP.
const TRIES: usize = 20;

#[derive(Clone)]
pub struct Forwarder {
    monitor: Arc<dyn Monitor>,
    folders: Folders,
    reserved: BTreeSet<u16>,
}

impl Forwarder {
    pub fn new(context: &SandboxContext, spec: &WorkspaceSpec) -> Self {
        let host_ports = context.settings.host_ports.iter().map(|port| port.get());
        let reserved = host_ports.chain(spec.reserved_ports.iter().copied()).collect();
        Self { monitor: spec.monitor.clone(), folders: context.folders.clone(), reserved }
    }

    /// Its sockets are in `folder`. Dropping the future closes each port and each connection.
    pub fn listen(self, folder: &Path) -> Result<impl Future<Output = ()> + use<>> {
        let (lists, inbound) = (super::bind(folder, PORTS_SOCKET)?, super::bind(folder, INBOUND_SOCKET)?);
        Ok(self.follow(lists, inbound.into()))
    }

    async fn follow(self, lists: UnixListener, inbound: Arc<UnixListener>) {
        let Ok((stream, _)) = lists.accept().await else { return };
        let mut lists = FramedRead::new(stream, LinesCodec::new_with_max_length(MAX_LIST_BYTES));
        let mut forwarded = BTreeMap::new();
        while let Some(Ok(line)) = lists.next().await {
            let open: Vec<OpenPort> = serde_json::from_str(&line).unwrap_or_default();
            // A port keeps its address while its server restarts, unless the room is needed.
            if forwarded.len() + open.len() > MAX_SHARED_PORTS {
                forwarded.retain(|number, _| open.iter().any(|port| port.number == *number));
            }
            for port in open.into_iter().take(MAX_SHARED_PORTS) {
                if let Entry::Vacant(place) = forwarded.entry(port.number) {
                    match self.forward(port, &inbound).await {
                        Ok(listeners) => _ = place.insert(listeners),
                        Err(error) => tracing::warn!("Could not forward port {}: {error}.", port.number),
                    }
                }
            }
        }
    }

    async fn forward(&self, port: OpenPort, inbound: &Arc<UnixListener>) -> io::Result<JoinSet<()>> {
        let ((outside, listeners), inside, mut serving) = (self.bind(port.number).await?, port.number, JoinSet::new());
        for listener in listeners {
            let inbound = inbound.clone();
            serving.spawn(serve_connections(listener, move |near| join(near, inbound.clone(), inside)));
        }
        let is_service = port.is_service || POLICY.database_ports.contains(&inside);
        self.monitor.forwarded(ForwardedPort { inside, outside, is_service });
        Ok(serving)
    }

    /// Under the same number if it can be, since a page may name its other ports.
    async fn bind(&self, wanted: u16) -> io::Result<(u16, Vec<TcpListener>)> {
        let reserved = &self.reserved | &reserved_ports::all(&self.folders);
        let mut failure = ErrorKind::AddrInUse.into();
        for number in [wanted].into_iter().chain([0; TRIES]).filter(|number| *number == 0 || !reserved.contains(number))
        {
            match bind_localhost(number).await {
                Ok((bound, _)) if reserved.contains(&bound) => {}
                Ok(bound) => return Ok(bound),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

/// On both addresses that `localhost` stands for, where the machine has both.
async fn bind_localhost(number: u16) -> io::Result<(u16, Vec<TcpListener>)> {
    let v4 = TcpListener::bind((Ipv4Addr::LOCALHOST, number)).await?;
    let number = v4.local_addr()?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, number)).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
        v6 => Ok((number, [v4].into_iter().chain(v6).collect())),
    }
}

async fn join(mut near: TcpStream, inbound: Arc<UnixListener>, port: u16) -> io::Result<(u64, u64)> {
    near.set_nodelay(true)?;
    let (mut far, _) = inbound.accept().await?;
    far.write_u16(port).await?;
    tokio::io::copy_bidirectional(&mut near, &mut far).await
}

//! Tells the engine which ports are open, and joins the user's connections to them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};

use super::process_table::{Listener, listeners};
use super::services::Services;
use crate::sandbox::bubblewrap::protocol::{INBOUND_SOCKET, MAX_SHARED_PORTS, OpenPort, PORTS_SOCKET};
use crate::sandbox::paths;
use crate::sync::locked;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Where each port that was ever listed is bound.
type Addresses = Arc<Mutex<BTreeMap<u16, SocketAddr>>>;

/// Returns once it has begun. `own` are the ports that lead out of the sandbox.
pub async fn share(services: Arc<Services>, own: Vec<u16>) -> io::Result<()> {
    let (engine, addresses) = (connect(PORTS_SOCKET).await?, Addresses::default());
    tokio::spawn(report(engine, services, own, ports(&listeners()), addresses.clone()));
    tokio::spawn(admit(addresses));
    Ok(())
}

async fn report(
    mut engine: UnixStream,
    services: Arc<Services>,
    own: Vec<u16>,
    at_first: BTreeSet<u16>,
    addresses: Addresses,
) -> io::Result<()> {
    let (mut before, mut reported) = (at_first.clone(), Vec::new());
    loop {
        let now = listeners();
        // One that is open for just a moment is a test's, or a search for a free port.
        let lasting = &before & &ports(&now);
        let lasting = Vec::from_iter(lasting.into_iter().filter(|port| !own.contains(port)).take(MAX_SHARED_PORTS));
        // The first of a port's addresses is the one that stays, and IPv4 comes first.
        locked(&addresses).extend(now.iter().rev().map(|one| (one.address.port(), one.address)));
        if lasting != reported {
            let sockets = services.sockets().await;
            let is_held = |port| now.iter().any(|one| one.address.port() == port && sockets.contains(&one.socket));
            let open = |&number: &u16| OpenPort { number, is_service: at_first.contains(&number) || is_held(number) };
            let list = serde_json::to_string(&Vec::from_iter(lasting.iter().map(open)))?;
            engine.write_all(format!("{list}\n").as_bytes()).await?;
        }
        (before, reported) = (ports(&now), lasting);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn admit(addresses: Addresses) -> io::Result<()> {
    loop {
        let mut far = connect(INBOUND_SOCKET).await?;
        let Ok(port) = far.read_u16().await else { continue };
        let Some(address) = locked(&addresses).get(&port).copied() else { continue };
        tokio::spawn(async move {
            // To Linux, the unspecified address that a server is bound to stands for loopback.
            let mut near = TcpStream::connect(address).await?;
            near.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut near, &mut far).await
        });
    }
}

fn ports(listeners: &[Listener]) -> BTreeSet<u16> {
    listeners.iter().map(|one| one.address.port()).collect()
}

async fn connect(socket: &str) -> io::Result<UnixStream> {
    UnixStream::connect(Path::new(paths::INPUTS).join(socket)).await
}

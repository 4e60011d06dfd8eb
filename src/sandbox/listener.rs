//! Accepts the connections that lead out of a sandbox.

use axum::serve::Listener;
use tokio::task::JoinSet;

/// Each connection costs the engine file descriptors, so further ones wait.
const MAX_CONNECTIONS: usize = 128;

/// Serves a bounded number of connections at once. Dropping the future closes them.
pub async fn serve_connections<L: Listener, F>(mut listener: L, serve: impl Fn(L::Io) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        let has_room = connections.len() < MAX_CONNECTIONS;
        tokio::select! {
            (stream, _) = listener.accept(), if has_room => drop(connections.spawn(serve(stream))),
            Some(_) = connections.join_next() => {}
        }
    }
}

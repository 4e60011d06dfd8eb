//! A server that a sandbox's command calls, so that a test can count the command's runs and decide when it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use support::{Server, until};
use tokio::sync::SetOnce;

pub struct Latch {
    server: Server,
    state: Arc<(AtomicUsize, SetOnce<()>)>,
}

impl Latch {
    pub fn new() -> Self {
        let state = Arc::<(AtomicUsize, SetOnce<()>)>::default();
        let shared = state.clone();
        let answer = async move || {
            shared.0.fetch_add(1, SeqCst);
            shared.1.wait().await;
            "latch-passed"
        };
        Self { server: Server::start(axum::Router::new().fallback(answer)), state }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// For a worker.
    pub fn settings(&self) -> String {
        format!("[sandbox]\nhost_ports = [{}]", self.url().rsplit(':').next().unwrap())
    }

    pub fn command(&self) -> String {
        format!("curl -fsS {}", self.url())
    }

    pub fn calls(&self) -> usize {
        self.state.0.load(SeqCst)
    }

    pub fn until_called(&self, times: usize) {
        until("a command to call", || self.calls() >= times);
    }

    pub fn open(&self) {
        self.state.1.set(()).unwrap();
    }
}

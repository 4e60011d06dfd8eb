//! Tells open pages that something has changed, and what the PM is typing.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::stream;
use tokio::sync::broadcast::Receiver;

use super::Dashboard;
use crate::error::Result;
use crate::roles::Signal;
use crate::supervisor::Until;

/// The signals that a page may fall behind by. Past that it only learns that something has changed.
pub(super) const BACKLOG: usize = 1024;

impl Dashboard {
    /// Runs until the supervisor stops. All pages share this one wait.
    pub async fn relay_signals(&self) -> Result<()> {
        // Sending fails while no page is open.
        self.session.wait(Until::Stopped, |signal| drop(self.signals.send(signal))).await
    }
}

pub(super) async fn stream(State(dashboard): State<Arc<Dashboard>>) -> impl IntoResponse {
    let next = |mut signals: Receiver<Signal>| async move {
        let event = match signals.recv().await.unwrap_or(Signal::Changed) {
            Signal::Changed => Event::default().event("changed").json_data(()),
            Signal::Typing(text) => Event::default().event("typing").json_data(text),
            Signal::Retrying(cause) => Event::default().event("retrying").json_data(cause),
            Signal::Activities(all) => Event::default().event("activities").json_data(all),
        };
        Some((event, signals))
    };
    let hello = stream::iter([Ok(Event::default().comment("hello"))]);
    let events = futures::StreamExt::chain(hello, stream::unfold(dashboard.signals.subscribe(), next));
    Sse::new(events).keep_alive(KeepAlive::default())
}

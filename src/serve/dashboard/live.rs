//! Tells open pages that something has changed, what each task is doing, and what the PM is typing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{StreamExt, future, stream};
use tokio::sync::broadcast::Receiver;

use super::{Dashboard, Token};
use crate::config::{RepoConfig, language};
use crate::error::Result;
use crate::roles::Signal;
use crate::supervisor::Until;
use crate::workflow::Activities;
use crate::{messages, text};

/// The signals that a page may fall behind by. Past that it only learns that something has changed.
pub(super) const BACKLOG: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const ACTIVITY_SHOWN: usize = 200;

impl Dashboard {
    /// Runs until the supervisor stops, and no trial outlasts it. All pages share this one wait.
    pub async fn keep_current(&self) -> Result<()> {
        let _trials = self.trials.stop_all_on_drop();
        let relay = |signal| match signal {
            Signal::Activities(all) => drop(self.activities.send_replace(all)),
            signal => {
                if let Signal::Typing(text) = &signal {
                    self.reply.send_replace(text.clone());
                }
                // Sending fails while no page is open.
                drop(self.signals.send(signal));
            }
        };
        tokio::select! {
            relayed = self.session.wait(Until::Stopped, relay) => relayed,
            () = self.poll_unlogged() => Ok(()),
        }
    }

    /// The settings, the token and the trials change with no word in the log.
    async fn poll_unlogged(&self) {
        let (project, mut last) = (self.session.project(), None);
        let files =
            [project.folders.config_file(), project.repo.root().join(RepoConfig::PATH), self.token.path().into()];
        loop {
            self.trials.stop_ended(project);
            let saved = files.each_ref().map(|file| file.metadata().and_then(|file| file.modified()).ok());
            let now = (saved, self.trials.revision());
            if last.replace(now) != Some(now) {
                drop(self.signals.send(Signal::Changed));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

pub(super) async fn stream(State(dashboard): State<Arc<Dashboard>>, token: Extension<Token>) -> impl IntoResponse {
    let signals = stream::unfold(dashboard.signals.subscribe(), |mut signals: Receiver<Signal>| async move {
        Some((signals.recv().await.unwrap_or(Signal::Changed), signals))
    });
    let signals = stream::iter([Signal::Typing(dashboard.reply.borrow().clone())]).chain(signals);
    let mut activities = dashboard.activities.subscribe();
    // A page that opens late starts with the current ones.
    activities.mark_changed();
    let activities = stream::unfold(activities, |mut activities| async move {
        activities.changed().await.ok()?;
        let all = activities.borrow_and_update().clone();
        Some((Signal::Activities(all), activities))
    });
    let is_admitted = move |_: &Signal| future::ready(!token.is_revoked());
    Sse::new(stream::select(activities, signals).take_while(is_admitted).map(event)).keep_alive(KeepAlive::default())
}

fn event(signal: Signal) -> Result<Event, axum::Error> {
    match signal {
        Signal::Changed => Event::default().event("changed").json_data(()),
        Signal::Typing(text) => Event::default().event("typing").json_data(text),
        Signal::Retrying(cause) => Event::default().event("retrying").json_data(cause),
        Signal::Activities(all) => Event::default().event("activities").json_data(in_words(&all)),
    }
}

/// By each task's number.
fn in_words(all: &Activities) -> BTreeMap<u32, String> {
    let words =
        |activity| text::for_terminal(&text::excerpt(&messages::activity(activity, language()), ACTIVITY_SHOWN));
    all.iter().map(|(task, activity)| (task.0, words(activity))).collect()
}

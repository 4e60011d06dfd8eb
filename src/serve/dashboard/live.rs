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
use crate::{messages, text};

/// The signals that a page may fall behind by. Past that it only learns that something has changed.
pub(super) const BACKLOG: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const TYPING_INTERVAL: Duration = Duration::from_millis(100);
const ACTIVITY_SHOWN: usize = 200;

impl Dashboard {
    /// Runs until the supervisor stops, and no trial outlasts it. All pages share this one wait.
    pub async fn keep_current(&self) -> Result<()> {
        let _trials = self.trials.stop_all_on_drop();
        let relay = |signal| match signal {
            Signal::Activities(all) => drop(self.activities.send_replace(all)),
            Signal::Typing(text) => drop(self.reply.send_replace(text)),
            // Sending fails while no page is open.
            Signal::Changed => drop(self.signals.send(Signal::Changed)),
            Signal::Retrying(cause) => {
                // Text of the failed try that a page has yet to be sent would look like the next try's.
                self.reply.send_replace(String::new());
                drop(self.signals.send(Signal::Retrying(cause)));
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
    let mut reply = dashboard.reply.subscribe();
    reply.mark_changed();
    let reply = stream::unfold((reply, Duration::ZERO), |(mut reply, pause)| async move {
        tokio::time::sleep(pause).await;
        reply.changed().await.ok()?;
        let text = reply.borrow_and_update().clone();
        Some((Signal::Typing(text), (reply, TYPING_INTERVAL)))
    });
    let mut activities = dashboard.activities.subscribe();
    // A page that opens late starts with the current ones.
    activities.mark_changed();
    let activities = stream::unfold(activities, |mut activities| async move {
        activities.changed().await.ok()?;
        let all = activities.borrow_and_update().clone();
        Some((Signal::Activities(all), activities))
    });
    let is_admitted = move |_: &Signal| future::ready(!token.is_revoked());
    let news = stream::select(stream::select(activities, reply), signals).take_while(is_admitted);
    let mut typed = String::new();
    Sse::new(news.map(move |signal| event(signal, &mut typed))).keep_alive(KeepAlive::default())
}

/// All text is made safe here. `typed` is the reply as this page has it, and only what that lacks is sent.
fn event(signal: Signal, typed: &mut String) -> Result<Event, axum::Error> {
    let named = |name| Event::default().event(name);
    match signal {
        Signal::Changed => named("changed").json_data(()),
        Signal::Typing(text) => {
            let earlier = std::mem::replace(typed, text::for_terminal(&text));
            match typed.strip_prefix(&earlier).filter(|_| !earlier.is_empty()) {
                Some(more) => named("typing-more").json_data(more),
                None => named("typing").json_data(&*typed),
            }
        }
        Signal::Retrying(cause) => named("retrying").json_data(text::for_terminal(&cause)),
        Signal::Activities(all) => {
            let words = |activity| text::excerpt(&messages::activity(activity, language()), ACTIVITY_SHOWN);
            let by_task = all.iter().map(|(task, activity)| (task.0, text::for_terminal(&words(activity))));
            named("activities").json_data(BTreeMap::from_iter(by_task))
        }
    }
}

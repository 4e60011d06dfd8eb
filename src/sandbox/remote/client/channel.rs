//! The calls of one lease, on its worker's own queue. Held keys are masked in both directions.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::link::Link;
use crate::config::sandbox::HostPattern;
use crate::error::{Cause, Error, Result, WorkerError};
use crate::sandbox::Monitor;
use crate::sandbox::monitor::{self, Underway};
use crate::sandbox::remote::json;
use crate::sandbox::remote::payload::Payload;
use crate::sandbox::remote::protocol::{Answer, Call, CallKind, MonitorEvent, Request, shows_unfit};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sandbox::remote::temporal::{Ending, NewActivity};
use crate::sync::locked;

/// As many as a sandbox's proxy remembers.
const MOST_HOSTS: usize = 100;

pub struct Channel {
    pub link: Arc<Link>,
    pub worker: String,
    /// The lease's own folder.
    pub store: StoreFolder,
    lease: u64,
    queue: String,
    monitor: Arc<dyn Monitor>,
    state: Mutex<State>,
    /// The calls under way. It is closed once the lease is lost.
    calls: TaskTracker,
}

#[derive(Default)]
struct State {
    next_number: u64,
    /// The calls that have no answer yet.
    open: BTreeSet<u64>,
    seen: u64,
    underway: Vec<Underway>,
    refused: BTreeSet<String>,
    /// Why the lease was given up, if that was for a worker that can't do the work.
    unfit: Option<Error>,
}

impl State {
    fn new_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number
    }
}

impl Channel {
    pub fn new(
        link: Arc<Link>,
        lease: u64,
        worker: String,
        queue: String,
        store: StoreFolder,
        monitor: Arc<dyn Monitor>,
    ) -> Self {
        Self { link, worker, store, lease, queue, monitor, state: Mutex::default(), calls: TaskTracker::new() }
    }

    pub fn is_lost(&self) -> bool {
        self.calls.is_closed()
    }

    /// One that no other call or workspace of this lease has.
    pub fn new_number(&self) -> u64 {
        locked(&self.state).new_number()
    }

    /// The hosts that any of the lease's sandboxes was refused.
    pub fn refused(&self) -> BTreeSet<String> {
        locked(&self.state).refused.clone()
    }

    pub fn unfit(&self) -> Option<Error> {
        locked(&self.state).unfit.clone()
    }

    /// The worker does it once at most. If it goes away, the error is one that [`loss`] knows.
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        if self.is_lost() {
            return Err(self.lose(false));
        }
        let (name, prepares) = (request.name(), request.prepares());
        let request = Payload::wrap(self.masked::<Request>(request).await?, &self.store).await?;
        let open = OpenCall::begin(self);
        let kind = CallKind::Do { number: open.number, oldest_open: open.oldest, request };
        let reply = self.exchange(name, kind).await?;
        let reply =
            reply.map_err(
                |error| if prepares && shows_unfit(&error) { self.give_up(error) } else { self.on_worker(error) },
            )?;
        self.masked(reply.open(&self.store).await?).await
    }

    /// For what is private, and so stays out of Temporal's records, which rolegate can't remove.
    pub async fn put(&self, message: impl Serialize) -> Result<Digest> {
        self.store.put(&json::encode(&self.masked::<Value>(message).await?)?).await
    }

    /// Keeps the lease alive, and passes its events on, until it is lost and has no call under way.
    pub async fn follow(self: Arc<Self>) {
        let renew = async {
            while self.follow_once().await.is_ok() {}
            // Whatever the cause, the lease now runs out.
            self.lose(false);
            self.calls.wait().await;
        };
        tokio::select! {
            () = renew => {}
            () = self.calls.wait() => {}
        }
        // The worker may be alive after all, and the job may need its slot.
        self.send_release().await;
    }

    /// What a failure leaves, the lease's timeout and `rolegate gc` remove.
    pub async fn release(self: Arc<Self>) {
        locked(&self.state).underway.clear();
        // The worker may be writing to the store until it has stopped.
        if !self.is_lost() {
            self.send_release().await;
        }
        let _ = self.store.clear().await;
    }

    async fn send_release(&self) {
        let _ = self.send("release", CallKind::Release, &monitor::none()).await;
    }

    async fn follow_once(&self) -> Result<()> {
        tokio::select! {
            answer = self.exchange("follow", CallKind::Follow) => answer.map(drop),
            never = self.link.look_for_outage_once_late(&self.monitor) => match never {},
        }
    }

    async fn exchange(&self, name: &str, kind: CallKind) -> Result<Result<Payload<Value>>> {
        let mut may_have_begun = false;
        loop {
            let sent = Instant::now();
            let ending = self.send(name, kind.clone(), &self.monitor).await?;
            let had_outage = self.link.temporal.last_outage().is_some_and(|outage| outage >= sent);
            // A server that has restarted may have forgotten that it gave the call out.
            may_have_begun |= had_outage || ending == Ending::Unknown;
            if let Ending::Answered(answer) = ending {
                return match self.masked(json::decode::<Value>(&answer)?).await? {
                    Answer::Done { events, reply } => {
                        self.pass_on(events);
                        Ok(reply)
                    }
                    Answer::Gone { had_begun } => {
                        self.close(|monitor| monitor.lost(&self.worker, true));
                        Err(self.lose(had_begun || may_have_begun))
                    }
                };
            }
            // After an outage of Temporal's, the worker may well be there, and it knows the calls that it has had.
            if !had_outage {
                return Err(self.lose(may_have_begun));
            }
        }
    }

    async fn send(&self, name: &str, kind: CallKind, monitor: &Arc<dyn Monitor>) -> Result<Ending> {
        let (seen, timeout) = (locked(&self.state).seen, self.link.timeout());
        let input = json::encode(&Call { lease: self.lease, seen, open_hosts: monitor.open_hosts(), kind })?;
        let activity = NewActivity { name, queue: &self.queue, input, queued: timeout, silent: timeout };
        self.link.temporal.execute(activity, monitor).await
    }

    /// Answers may overtake each other, so each repeats the events that its call had not seen.
    fn pass_on(&self, events: Vec<(u64, MonitorEvent)>) {
        let mut state = locked(&self.state);
        for (number, item) in events {
            if number < state.seen || self.is_lost() {
                continue;
            }
            state.seen = number.saturating_add(1);
            match item {
                MonitorEvent::Began(activity) => state.underway.push(Underway::begin(&self.monitor, activity)),
                MonitorEvent::Ended(activity) => {
                    let place = state.underway.iter().rposition(|one| *one.activity() == activity);
                    drop(place.map(|place| state.underway.remove(place)));
                }
                MonitorEvent::Printed(lines) => self.monitor.printed(&lines),
                MonitorEvent::Refused(host) if is_one_host(&host) && state.refused.len() < MOST_HOSTS => {
                    self.monitor.refused(&host);
                    state.refused.insert(host);
                }
                MonitorEvent::Refused(_) => {}
            }
        }
    }

    /// Only the first reason is told.
    fn close(&self, tell: impl FnOnce(&dyn Monitor)) {
        let mut state = locked(&self.state);
        state.underway.clear();
        if self.calls.close() {
            tell(&*self.monitor);
        }
    }

    fn lose(&self, had_begun: bool) -> Error {
        self.close(|monitor| monitor.lost(&self.worker, false));
        WorkerError::WorkerLost { worker: self.worker.clone(), had_begun }.into()
    }

    /// The wait for the next lease tells why.
    fn give_up(&self, error: Error) -> Error {
        let unfit = Error::from(WorkerError::WorkerUnfit { worker: self.worker.clone(), inner: error.cause });
        locked(&self.state).unfit = Some(unfit.clone());
        self.close(|_| {});
        unfit
    }

    pub fn on_worker(&self, error: Error) -> Error {
        Error::from(WorkerError::OnWorker { worker: self.worker.clone(), inner: error.cause }).of_kind(error.kind)
    }

    async fn masked<T: DeserializeOwned>(&self, message: impl Serialize) -> Result<T> {
        let mut value = json::to_value(message)?;
        self.link.here().keys.held().await.mask_json(&mut value);
        json::from_value(value)
    }
}

/// The hosts that a worker names may be opened for other sandboxes, so none may be a pattern.
pub fn plain_hosts(named: BTreeSet<String>) -> BTreeSet<String> {
    named.into_iter().filter(|host| is_one_host(host)).take(MOST_HOSTS).collect()
}

fn is_one_host(name: &str) -> bool {
    !name.contains('*') && name.parse::<HostPattern>().is_ok()
}

/// The worker that an error says is lost, and whether its call may have begun.
pub fn loss(error: &Error) -> Option<(&str, bool)> {
    match &*error.cause {
        Cause::Worker(WorkerError::WorkerLost { worker, had_begun }) => Some((worker, *had_begun)),
        _ => None,
    }
}

/// The worker keeps a call's answer until this is dropped.
struct OpenCall<'a> {
    state: &'a Mutex<State>,
    number: u64,
    oldest: u64,
    _underway: TaskTrackerToken,
}

impl<'a> OpenCall<'a> {
    fn begin(channel: &'a Channel) -> Self {
        let mut state = locked(&channel.state);
        let number = state.new_number();
        state.open.insert(number);
        let oldest = state.open.first().copied().unwrap_or(number);
        Self { state: &channel.state, number, oldest, _underway: channel.calls.token() }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        locked(self.state).open.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_can_name_hosts_but_no_pattern() {
        let named = ["*", "*.test", "a.test", "b.test:8443", "me@c.test", "two words", ""].map(String::from);
        assert_eq!(Vec::from_iter(plain_hosts(named.into())), ["a.test", "b.test:8443"]);
        assert_eq!(plain_hosts((0..500).map(|number| format!("{number}.test")).collect()).len(), MOST_HOSTS);
    }
}

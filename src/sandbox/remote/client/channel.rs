//! The calls of one lease, on its worker's own queue. Held keys are masked in both directions.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::link::Link;
use crate::config::sandbox::HostPattern;
use crate::error::{Cause, Error, Result, WorkerError};
use crate::sandbox::Monitor;
use crate::sandbox::monitor::{self, Underway};
use crate::sandbox::remote::protocol::{self, Answer, Call, News, Order, Parcel, Request};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sandbox::remote::temporal::{Activity, Ending};
use crate::sync::locked;

pub struct Channel {
    pub link: Arc<Link>,
    pub worker: String,
    /// The lease's own folder.
    pub store: StoreFolder,
    lease: u64,
    queue: String,
    monitor: Arc<dyn Monitor>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_number: u64,
    /// The calls that have no answer yet.
    open: BTreeSet<u64>,
    heard: u64,
    underway: Vec<Underway>,
    is_lost: bool,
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
        Self { link, worker, store, lease, queue, monitor, state: Mutex::default() }
    }

    pub fn is_lost(&self) -> bool {
        locked(&self.state).is_lost
    }

    /// One that no other call or workspace of this lease has.
    pub fn new_number(&self) -> u64 {
        let mut state = locked(&self.state);
        state.next_number += 1;
        state.next_number
    }

    /// The worker does it once at most. If it goes away, the error is one that [`loss`] knows.
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        if self.is_lost() {
            return Err(self.lose(false));
        }
        let (name, request) =
            (request.name(), Parcel::wrap(self.masked::<Request>(request).await?, &self.store).await?);
        let open = OpenCall::begin(self);
        let order = Order::Do { number: open.number, oldest_open: open.oldest, request };
        let reply = self.exchange(name, order).await?.map_err(|error| self.on_worker(error))?;
        self.masked(reply.open(&self.store).await?).await
    }

    /// For what is private, and so stays out of Temporal's records, which rolegate can't remove.
    pub async fn put(&self, message: impl Serialize) -> Result<Digest> {
        self.store.put(&protocol::encode(&self.masked::<Value>(message).await?)?).await
    }

    /// Keeps the lease alive, and passes its news on, until it is lost.
    pub async fn follow(self: Arc<Self>) {
        while self.exchange("follow", Order::Follow).await.is_ok() {}
        // Whatever the cause, the lease now runs out.
        self.lose(false);
    }

    /// What a failure leaves, the lease's timeout and `rolegate gc` remove.
    pub async fn release(self: Arc<Self>) {
        locked(&self.state).underway.clear();
        // The worker may be writing to the store until it has stopped.
        if !self.is_lost() {
            let _ = self.send("release", Order::Release, &monitor::none()).await;
        }
        let _ = self.store.clear().await;
    }

    async fn exchange(&self, name: &str, order: Order) -> Result<Result<Parcel<Value>>> {
        let mut may_have_begun = false;
        loop {
            let sent = Instant::now();
            match self.send(name, order.clone(), &self.monitor).await? {
                Ending::Answered(json) => {
                    return match self.masked(protocol::decode::<Value>(&json)?).await? {
                        Answer::Done { news, reply } => {
                            self.hear(news);
                            Ok(reply)
                        }
                        Answer::Gone { had_begun } => Err(self.lose(had_begun || may_have_begun)),
                    };
                }
                ending => may_have_begun |= ending == Ending::Unknown,
            }
            // After an outage of Temporal's, the worker may well be there, and it knows the calls that it has had.
            if self.link.temporal.last_outage().is_none_or(|outage| outage < sent) {
                return Err(self.lose(may_have_begun));
            }
        }
    }

    async fn send(&self, name: &str, order: Order, monitor: &Arc<dyn Monitor>) -> Result<Ending> {
        let (heard, timeout) = (locked(&self.state).heard, self.link.timeout());
        let input = protocol::encode(&Call { lease: self.lease, heard, open_hosts: monitor.open_hosts(), order })?;
        let activity = Activity { name, queue: &self.queue, input, queued: timeout, silent: timeout };
        self.link.temporal.execute(activity, monitor).await
    }

    /// Answers may overtake each other, so each repeats the news that its call had not heard.
    fn hear(&self, news: Vec<(u64, News)>) {
        let mut state = locked(&self.state);
        for (number, item) in news {
            if number < state.heard || state.is_lost {
                continue;
            }
            state.heard = number.saturating_add(1);
            match item {
                News::Began(activity) => state.underway.push(Underway::begin(&self.monitor, activity)),
                News::Ended(activity) => {
                    let place = state.underway.iter().rposition(|one| *one.activity() == activity);
                    drop(place.map(|place| state.underway.remove(place)));
                }
                News::Printed(lines) => self.monitor.printed(&lines),
                // The user may be asked to allow it, so it must be one host.
                News::Refused(host) if host.contains('*') || host.parse::<HostPattern>().is_err() => {}
                News::Refused(host) => self.monitor.refused(&host),
            }
        }
    }

    fn lose(&self, had_begun: bool) -> Error {
        let mut state = locked(&self.state);
        state.underway.clear();
        if !std::mem::replace(&mut state.is_lost, true) {
            self.monitor.lost(&self.worker);
        }
        WorkerError::WorkerLost { worker: self.worker.clone(), had_begun }.into()
    }

    pub fn on_worker(&self, error: Error) -> Error {
        Error::from(WorkerError::OnWorker { worker: self.worker.clone(), inner: error.cause }).of_kind(error.kind)
    }

    async fn masked<T: DeserializeOwned>(&self, message: impl Serialize) -> Result<T> {
        let mut value = protocol::to_value(message)?;
        self.link.here().keys.held().await.mask_json(&mut value);
        protocol::from_value(value)
    }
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
}

impl<'a> OpenCall<'a> {
    fn begin(channel: &'a Channel) -> Self {
        let mut state = locked(&channel.state);
        state.next_number += 1;
        let number = state.next_number;
        state.open.insert(number);
        Self { state: &channel.state, number, oldest: state.open.first().copied().unwrap_or(number) }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        locked(self.state).open.remove(&self.number);
    }
}

//! Keeps what a lease's sandboxes report, until its supervisor has seen it.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;

use crate::sandbox::Monitor;
use crate::sandbox::remote::protocol::MonitorEvent;
use crate::sync::locked;
use crate::text;
use crate::workflow::Activity;

/// Of live output, the oldest goes first. A command's result has its own copy.
const OUTPUT_KEPT: usize = 32_000;
/// By then a quick call has taken its events along, and a slow one's has become a batch.
const GATHERING: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct EventQueue {
    state: Mutex<State>,
    added: Notify,
}

#[derive(Default)]
struct State {
    unseen: VecDeque<(u64, MonitorEvent)>,
    next: u64,
    /// All that is older has been put in some answer.
    sent: u64,
    open_hosts: BTreeSet<String>,
}

impl EventQueue {
    pub fn set_open_hosts(&self, hosts: BTreeSet<String>) {
        locked(&self.state).open_hosts = hosts;
    }

    pub fn since(&self, seen: u64) -> Vec<(u64, MonitorEvent)> {
        let mut state = locked(&self.state);
        state.unseen.retain(|(number, _)| *number >= seen);
        state.sent = state.next;
        state.unseen.clone().into()
    }

    /// Waits for events that no answer has taken along.
    pub async fn until_fresh(&self) {
        let is_fresh = || {
            let state = locked(&self.state);
            state.next > state.sent
        };
        loop {
            let added = self.added.notified();
            if !is_fresh() {
                added.await;
            }
            let oldest = locked(&self.state).sent;
            tokio::time::sleep(GATHERING).await;
            if is_fresh() && locked(&self.state).sent == oldest {
                return;
            }
        }
    }

    fn add(&self, event: MonitorEvent) {
        let mut state = locked(&self.state);
        let number = state.next;
        state.unseen.push_back((number, event));
        state.next += 1;
        let size = |event: &MonitorEvent| if let MonitorEvent::Printed(lines) = event { lines.len() } else { 0 };
        let mut left: usize = state.unseen.iter().map(|(_, event)| size(event)).sum();
        state.unseen.retain(|(_, event)| {
            let is_dropped = left > OUTPUT_KEPT && size(event) > 0;
            left -= size(event);
            !is_dropped
        });
        self.added.notify_waiters();
    }
}

impl Monitor for EventQueue {
    fn began(&self, activity: &Activity) {
        self.add(MonitorEvent::Began(activity.clone()));
    }

    fn ended(&self, activity: &Activity) {
        self.add(MonitorEvent::Ended(activity.clone()));
    }

    fn printed(&self, lines: &str) {
        self.add(MonitorEvent::Printed(text::clip(lines, OUTPUT_KEPT / 2).into()));
    }

    fn open_hosts(&self) -> BTreeSet<String> {
        locked(&self.state).open_hosts.clone()
    }

    fn refused(&self, host: &str) {
        self.add(MonitorEvent::Refused(host.into()));
    }
}

impl fmt::Debug for EventQueue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("EventQueue")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_loses_its_oldest_lines_and_nothing_else() {
        let feed = EventQueue::default();
        feed.refused("a.test");
        (0..10).for_each(|digit| feed.printed(&digit.to_string().repeat(10_000)));
        assert_eq!(Vec::from_iter(feed.since(0).iter().map(|(number, _)| *number)), [0, 8, 9, 10]);
        assert_eq!(feed.since(10).len(), 1);
    }
}

//! Keeps what a lease's sandboxes report, until its supervisor has heard it.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;

use crate::sandbox::Monitor;
use crate::sandbox::remote::protocol::News;
use crate::sync::locked;
use crate::text;
use crate::workflow::Activity;

/// Of live output, the oldest goes first. A command's result has its own copy.
const OUTPUT_KEPT: usize = 32_000;
/// By then a quick call has taken its news along, and a slow one's has become a batch.
const GATHERING: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Newsfeed {
    state: Mutex<State>,
    added: Notify,
}

#[derive(Default)]
struct State {
    unheard: VecDeque<(u64, News)>,
    next: u64,
    /// All that is older has been put in some answer.
    sent: u64,
    open_hosts: BTreeSet<String>,
}

impl Newsfeed {
    pub fn set_open_hosts(&self, hosts: BTreeSet<String>) {
        locked(&self.state).open_hosts = hosts;
    }

    pub fn since(&self, heard: u64) -> Vec<(u64, News)> {
        let mut state = locked(&self.state);
        state.unheard.retain(|(number, _)| *number >= heard);
        state.sent = state.next;
        state.unheard.clone().into()
    }

    /// Waits for news that no answer has taken along.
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

    fn add(&self, news: News) {
        let mut state = locked(&self.state);
        let number = state.next;
        state.unheard.push_back((number, news));
        state.next += 1;
        let size = |news: &News| if let News::Printed(lines) = news { lines.len() } else { 0 };
        let mut left: usize = state.unheard.iter().map(|(_, news)| size(news)).sum();
        state.unheard.retain(|(_, news)| {
            let is_dropped = left > OUTPUT_KEPT && size(news) > 0;
            left -= size(news);
            !is_dropped
        });
        self.added.notify_waiters();
    }
}

impl Monitor for Newsfeed {
    fn began(&self, activity: &Activity) {
        self.add(News::Began(activity.clone()));
    }

    fn ended(&self, activity: &Activity) {
        self.add(News::Ended(activity.clone()));
    }

    fn printed(&self, lines: &str) {
        self.add(News::Printed(text::clip(lines, OUTPUT_KEPT / 2).into()));
    }

    fn open_hosts(&self) -> BTreeSet<String> {
        locked(&self.state).open_hosts.clone()
    }

    fn refused(&self, host: &str) {
        self.add(News::Refused(host.into()));
    }
}

impl fmt::Debug for Newsfeed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Newsfeed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_loses_its_oldest_lines_and_nothing_else() {
        let feed = Newsfeed::default();
        feed.refused("a.test");
        (0..10).for_each(|digit| feed.printed(&digit.to_string().repeat(10_000)));
        assert_eq!(Vec::from_iter(feed.since(0).iter().map(|(number, _)| *number)), [0, 8, 9, 10]);
        assert_eq!(feed.since(10).len(), 1);
    }
}

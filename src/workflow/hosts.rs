//! The hosts that tasks may reach, and the user's `allow`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Block, Choice, Event, Feedback, Record, Refusal, Seen, Status, Task, TaskId, WayPast};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosts {
    pub open: BTreeMap<String, Opening>,
    /// The user has closed these, so `setup` no longer opens them by reaching them.
    pub closed: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// The task for which the user allowed it. `None` if `setup` reached it.
    pub task: Option<TaskId>,
    pub at: Timestamp,
}

/// Whether one of the patterns names the host. One that starts with `*.` names all below it.
pub fn is_among<'a>(host: &str, patterns: impl IntoIterator<Item = &'a String>) -> bool {
    patterns.into_iter().any(|pattern| pattern.strip_prefix('*').map_or(host == pattern, |end| host.ends_with(end)))
}

impl Hosts {
    pub fn names(&self) -> BTreeSet<String> {
        self.open.keys().cloned().collect()
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::HostsOpened { hosts } => {
                self.closed.retain(|host| record.task.is_none() || !hosts.contains(host));
                for host in hosts.difference(&self.closed) {
                    self.open.entry(host.clone()).or_insert(Opening { task: record.task, at: record.at });
                }
            }
            Event::HostClosed { host } => {
                self.open.remove(host);
                self.closed.insert(host.clone());
            }
            _ => {}
        }
    }

    pub(super) fn close(&self, host: &str) -> Result<Event, Refusal> {
        let host = host.to_owned();
        if self.open.contains_key(&host) { Ok(Event::HostClosed { host }) } else { Err(Refusal::HostNotOpen(host)) }
    }
}

/// With no host `named`, it allows what the user was shown of the task's offer, and nothing more.
pub(super) fn allow(task: &Task, named: &BTreeSet<String>, seen: &Seen) -> Result<Vec<Event>, Refusal> {
    let (mut events, mut hosts) = (Vec::new(), named.clone());
    if named.is_empty() {
        if let Some(Block::Held { holds }) = task.block() {
            seen.check(task, Choice::Allow)?;
            events.push(Event::Allowed { fingerprints: holds.iter().map(|hold| hold.fingerprint.clone()).collect() });
        }
        let listed = task.offer.hosts.iter().filter(|(_, offer)| seen.includes(task.id, **offer));
        hosts.extend(listed.map(|(host, _)| host.clone()));
    }
    if events.is_empty() && hosts.is_empty() {
        if !task.offer.hosts.is_empty() {
            seen.check(task, Choice::Allow)?;
        }
        return Err(Refusal::NothingToAllow(task.id));
    }
    let resumed = Event::Resumed { onto_newest_base: false };
    let was_refused = task.offer.hosts.keys().any(|host| is_among(host, &hosts));
    let going_on = match task.block() {
        // It answers a question only if that was about one of these hosts.
        Some(Block::Question { question })
            if seen.check(task, Choice::Allow).is_ok() && names_one_of(question, &hosts) =>
        {
            Feedback::HostsAllowed { question: question.clone(), hosts: hosts.clone() }.resume().into()
        }
        Some(Block::Held { .. }) if named.is_empty() => vec![resumed],
        Some(block) if was_refused && task.status() == Status::Blocked && block.gives_way_to(WayPast::Host) => {
            vec![resumed]
        }
        _ => Vec::new(),
    };
    events.extend((!hosts.is_empty()).then_some(Event::HostsOpened { hosts }));
    Ok([events, going_on].concat())
}

fn names_one_of(text: &str, hosts: &BTreeSet<String>) -> bool {
    let text = text.to_ascii_lowercase();
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.:".contains(c));
    words.any(|word| is_among(word.trim_matches(['.', ':']), hosts))
}

//! The time that tasks spend in each state. It follows the log, so each record is read once.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use crate::error::Result;
use crate::store::Store;
use crate::workflow::{Record, State, Status, TaskId};

#[derive(Default)]
pub(super) struct StatusTimes {
    state: State,
    /// The time in a state counts once the task has left it.
    totals: BTreeMap<Status, BTreeMap<TaskId, SignedDuration>>,
}

impl StatusTimes {
    pub fn catch_up(&mut self, store: &Store) -> Result<()> {
        store.each_record(self.state.repo_state.seq, |record| {
            self.add(&record);
            Ok(())
        })
    }

    /// For each state, the median of the time that a task spent in it, and the number of such tasks.
    pub fn medians(&self) -> Vec<(Status, SignedDuration, usize)> {
        let median = |(status, by_task): (&Status, &BTreeMap<TaskId, SignedDuration>)| {
            let mut times: Vec<_> = by_task.values().copied().collect();
            times.sort();
            (*status, (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2, times.len())
        };
        self.totals.iter().map(median).collect()
    }

    fn add(&mut self, record: &Record) {
        let status_in = |state: &State| state.tasks.get(&record.task?).map(|task| (task.id, task.status(), task.since));
        let before = status_in(&self.state);
        self.state.apply(record);
        if let Some((task, status, since)) = before.filter(|before| Some(*before) != status_in(&self.state)) {
            *self.totals.entry(status).or_default().entry(task).or_default() += record.at.duration_since(since);
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::workflow::{Actor, Event, Iteration};

    #[test]
    fn the_median_counts_only_stays_that_are_over() {
        let (mut state, mut times) = (State::default(), StatusTimes::default());
        let created = Event::Created {
            iteration: Iteration::default(),
            title: "A task".into(),
            body: String::new(),
            after: Vec::new(),
            issue: None,
        };
        let cancelled = Event::Cancelled { on_forge: false };
        let history = [(0, 1, &created), (0, 2, &created), (0, 3, &created), (10, 1, &cancelled), (30, 2, &cancelled)];
        for (second, task, event) in history {
            let fact = event.clone().by(Actor::User, TaskId(task));
            state.accept(vec![fact], Timestamp::from_second(second).unwrap()).iter().for_each(|one| times.add(one));
        }
        assert_eq!(times.medians(), [(Status::Queued, SignedDuration::from_secs(20), 2)]);
    }
}

//! Starts the work on other people's PRs: listing them, fetching one, reviewing it and posting the review.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::Engine;
use super::backoff::Backoffs;
use crate::error::Result;
use crate::roles::Supervisor;
use crate::roles::bot::{self, Bot, BotRepos};
use crate::supervisor::jobs::{Ended, JobId};
use crate::supervisor::{Delivery, Until};
use crate::workflow::{Actor, Event, ListedPull, Pull, PullEvent, PullId, PullStep, RepoName, Task};

const FETCHES_AT_ONCE: usize = 4;
/// Only some polls count the votes, which takes a request for each PR, and retry the PRs that were given up on.
const POLLS_PER_THOROUGH: u32 = 10;

#[derive(Default)]
pub(super) struct Watchlist {
    pub repositories: Arc<BotRepos>,
    polls: HashMap<RepoName, Poll>,
    backoffs: Backoffs<PullId>,
}

struct Poll {
    next: Instant,
    count: u32,
    /// So that a forge that is down is reported once, and not at each poll.
    is_failing: bool,
}

impl Watchlist {
    fn is_thorough(&self, repository: &RepoName) -> bool {
        self.polls.get(repository).is_some_and(|poll| poll.count % POLLS_PER_THOROUGH == 1)
    }
}

impl Engine {
    /// Returns how long until something else might start.
    pub(super) fn dispatch_pulls(&mut self) -> Duration {
        let mut later = Duration::MAX;
        let is_asked = self.recorder.lock().state.repo_state.listing_asked;
        if is_asked && let Some(origin) = BotRepos::origin(&self.context) {
            self.start_listing(origin, true);
        }
        if self.waiters.iter().any(|waiter| waiter.until == Until::Serving) {
            later = self.poll_repositories();
        }
        for (pull, step) in self.pull_steps() {
            let paused_until = pull.paused_until.filter(|_| step == PullStep::Review);
            let pause = paused_until.and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok());
            let wait = pause.unwrap_or_default().max(self.watchlist.backoffs.wait(&pull.id));
            if !wait.is_zero() {
                later = later.min(wait);
            } else if self.has_room_for(&pull.id, step) {
                let bot = self.bot();
                self.jobs.start(JobId::Pull(pull.id.clone(), step), async move {
                    bot.perform(&pull, step).await.map_or(Ended::Interrupted, |event| Ended::Pull(pull.id, event))
                });
            }
        }
        later
    }

    /// rolegate's own doings set off no review: they are labels, remarks, or pushes to a task's branch.
    pub(super) fn take_delivery(&mut self, Delivery { pull, id, is_comment }: Delivery) -> Result<()> {
        if BotRepos::origin(&self.context).as_ref() == Some(&pull.repository) {
            let has_pr = |task: &&Task| task.pr().is_some_and(|pr| pr.number == pull.number);
            if let Some(task) = self.recorder.lock().whole_state()?.tasks.values().find(has_pr) {
                self.to_poll.insert(task.id);
                return Ok(());
            }
        }
        if is_comment || !bot::watched(&self.context.config).any(|(repository, _)| repository == pull.repository) {
            return Ok(());
        }
        self.recorder.write(|state| Ok(state.take_delivery(&pull, id)))
    }

    pub(super) fn has_pull_work(&self) -> bool {
        let is_asked = self.recorder.lock().state.repo_state.listing_asked;
        (is_asked && BotRepos::origin(&self.context).is_some()) || !self.pull_steps().is_empty()
    }

    pub(super) fn conclude_pull(&mut self, id: PullId, event: PullEvent) -> Result<()> {
        self.watchlist.backoffs.note(id.clone(), matches!(event, PullEvent::Failed { .. }));
        let queued_head =
            |engine: &Self| engine.recorder.lock().state.pulls.get(&id).and_then(Pull::queued_head).cloned();
        let before = queued_head(self);
        self.recorder.record(id.fact(event))?;
        if queued_head(self) != before {
            self.jobs.interrupt(|work| *work == JobId::Pull(id.clone(), PullStep::Review));
        }
        Ok(())
    }

    pub(super) fn conclude_listing(
        &mut self,
        repository: &RepoName,
        asked: bool,
        listed: Result<Vec<ListedPull>>,
    ) -> Result<()> {
        let retries = asked || self.watchlist.is_thorough(repository);
        let poll = self.watchlist.polls.get_mut(repository);
        let was_failing = poll.is_some_and(|poll| std::mem::replace(&mut poll.is_failing, listed.is_err()));
        self.recorder.write(|state| {
            let (mut facts, warning) = match listed {
                Ok(open) => (state.take_listing(repository, &open, retries), None),
                Err(error) => (Vec::new(), (asked || !was_failing).then_some(Event::Warned { error })),
            };
            let done = asked.then_some(Event::Listed { changed: facts.len() });
            facts.extend(warning.into_iter().chain(done).map(|event| event.by(Actor::Engine, None)));
            Ok(facts)
        })
    }

    /// Returns how long until the next poll.
    fn poll_repositories(&mut self) -> Duration {
        for (repository, every) in Vec::from_iter(bot::watched(&self.context.config)) {
            let first = Poll { next: Instant::now(), count: 0, is_failing: false };
            let poll = self.watchlist.polls.entry(repository.clone()).or_insert(first);
            if poll.next <= Instant::now() {
                (poll.next, poll.count) = (Instant::now() + every, poll.count + 1);
                self.start_listing(repository, false);
            }
        }
        let polls = bot::watched(&self.context.config).filter_map(|(name, _)| self.watchlist.polls.get(&name));
        polls.map(|poll| poll.next - Instant::now()).min().unwrap_or(Duration::MAX)
    }

    fn start_listing(&mut self, repository: RepoName, asked: bool) {
        if self.jobs.running().any(|work| matches!(work, JobId::Listing(other, _) if *other == repository)) {
            return;
        }
        let counts_votes = asked || self.watchlist.is_thorough(&repository);
        let has_findings = |pull: &&Pull| counts_votes && pull.id.repository == repository && pull.has_findings();
        let with_findings: Vec<_> =
            self.recorder.lock().state.pulls.values().filter(has_findings).map(|pull| pull.id.number).collect();
        let bot = self.bot();
        self.jobs.start(JobId::Listing(repository.clone(), asked), async move {
            let listed = bot.list(&repository, &with_findings).await;
            Ended::Listing(repository, asked, listed)
        });
    }

    fn bot(&self) -> Bot {
        let repositories = self.watchlist.repositories.clone();
        Bot { context: self.context.clone(), supervisor: self.recorder.clone(), repositories }
    }

    /// In the order in which they came in.
    fn pull_steps(&self) -> Vec<(Pull, PullStep)> {
        let locked = self.recorder.lock();
        let is_day_spent = locked.is_day_spent();
        let step = |pull: &Pull| pull.step().filter(|step| *step != PullStep::Review || !is_day_spent);
        let mut due =
            Vec::from_iter(locked.state.pulls.values().filter_map(|pull| step(pull).map(|step| (pull.clone(), step))));
        due.sort_by_key(|(pull, _)| pull.queued.map(|(_, since)| since).or(pull.noticed));
        due
    }

    /// A fetch may run beside its PR's review, since it is what finds the push that supersedes that review.
    fn has_room_for(&self, id: &PullId, step: PullStep) -> bool {
        let is_review = |step: PullStep| step == PullStep::Review;
        let running = self.jobs.running().filter_map(|work| match work {
            JobId::Pull(other, doing) => Some((other, *doing)),
            _ => None,
        });
        let running: Vec<_> = running.collect();
        let is_busy =
            running.iter().any(|(other, doing)| *other == id && !(step == PullStep::Fetch && is_review(*doing)));
        let limit = if is_review(step) { self.context.limits.parallel.get() as usize } else { FETCHES_AT_ONCE };
        !is_busy && running.iter().filter(|(_, doing)| is_review(*doing) == is_review(step)).count() < limit
    }
}

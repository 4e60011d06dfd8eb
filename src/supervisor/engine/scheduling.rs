//! Which of the steps that are due may start now. This is plain code, and costs no tokens.

use std::cell::LazyCell;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::time::Instant;

use super::{Engine, Halt, Waiter};
use crate::error::{Error, Result};
use crate::forge;
use crate::roles::{self, Supervisor, bot};
use crate::supervisor::Until;
use crate::supervisor::jobs::{Ended, JobId};
use crate::workflow::{Actor, Event, Step, Task, TaskId};

const CHORES_AT_ONCE: usize = 2;
const CLEAN_UP_TRIES: u32 = 3;
const LOCAL_POLL: Duration = Duration::from_secs(60);

/// Each lane has its own limit, so that a merge never waits for a developer to finish.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Work,
    Merge,
    Chore,
    /// For taking a PR out of a forge's merge queue, which waits for nothing.
    Urgent,
}

struct Candidate {
    task: TaskId,
    step: Step,
    /// The step whose settings and tools must be in order.
    leads_to: Step,
    lane: Lane,
    /// The least that someone must be waiting for, for it to start.
    serves: Until,
    wait: Duration,
}

impl Engine {
    /// Starts what can start, and returns how long until something else might.
    pub(super) async fn dispatch(&mut self) -> Result<Duration> {
        // A process that only hands in a command is about to end, so it starts nothing for others.
        let is_staying = self.waiters.iter().any(|waiter| waiter.is_own);
        let demand = self.waiters.iter().map(|waiter| waiter.until).max().filter(|_| is_staying);
        let mut later = Duration::MAX;
        if demand.is_none() && self.held_back.is_empty() {
            return Ok(later);
        }
        if demand >= Some(Until::Stopped) {
            if self.next_poll <= Instant::now() {
                self.halt = None;
                self.poll_tasks();
            }
            later = self.fire_schedules()?.min(self.next_poll - Instant::now());
        }
        if demand >= Some(Until::Settled) {
            self.start_pm();
            later = later.min(self.dispatch_pulls());
        }
        for candidate in self.candidates() {
            let is_awaited = self.held_back.iter().any(|queued| queued.command.steered() == Some(candidate.task));
            if (demand < Some(candidate.serves) && !is_awaited) || self.jobs.has(candidate.task) {
                continue;
            }
            if !candidate.wait.is_zero() {
                later = later.min(candidate.wait);
            } else if self.has_room(candidate.lane) && !self.start(&candidate).await? {
                // Look again at once, without the steps that can't start.
                return Ok(Duration::ZERO);
            }
        }
        Ok(later)
    }

    pub(super) fn has_reached(&self, Waiter { until, ordered, .. }: &Waiter) -> bool {
        let pending = || self.candidates().into_iter().filter(|candidate| candidate.serves <= *until);
        let is = |id: TaskId, test: fn(&Task) -> bool| self.recorder.lock().state.tasks.get(&id).is_some_and(test);
        let is_pending = || pending().next().is_some();
        match until {
            Until::Withdrawn => !is_pending(),
            Until::Merged if ordered.iter().any(|id| is(*id, |task| task.consent().is_some())) => !is_pending(),
            Until::Merged => pending().all(|one| one.step == Step::Wait && is(one.task, Task::is_in_forge_queue)),
            Until::Settled => {
                self.jobs.running().next().is_none()
                    && self.recorder.lock().state.repo_state.inbox.is_empty()
                    && !is_pending()
                    && !self.has_pull_work()
            }
            Until::Stopped | Until::Serving => false,
        }
    }

    pub(super) async fn preflight(&self, until: Until) -> Result<()> {
        for (repository, _) in bot::watched(&self.context.config).filter(|_| until == Until::Serving) {
            self.watchlist.repositories.check(&self.context, &repository).await?;
            bot::check_reviewers(&self.context)?;
        }
        for candidate in self.candidates() {
            self.context.preflight(candidate.leads_to).await?;
            if candidate.leads_to == Step::Develop {
                self.context.test_sandboxes().await?;
            }
        }
        Ok(())
    }

    pub(super) fn inspect_worktrees(&mut self) {
        let has_worktree = |task: &&Task| task.takes_edits() && task.work.worktree.is_some();
        self.to_inspect = self.recorder.lock().state.live_tasks().filter(has_worktree).map(|task| task.id).collect();
    }

    pub(super) fn poll_tasks(&mut self) {
        self.postponed.clear();
        // A round that is slower than the poll ends first, or its last tasks would never get their turn.
        if !self.candidates().iter().any(|candidate| candidate.step == Step::Poll && !self.jobs.has(candidate.task)) {
            self.to_poll = self
                .recorder
                .lock()
                .state
                .live_tasks()
                .filter(|task| task.pr().is_some())
                .map(|task| task.id)
                .collect();
        }
        let hosted = forge::origin_repo(&self.context.repo, &self.context.config).ok().flatten();
        self.next_poll = Instant::now() + hosted.map_or(LOCAL_POLL, |hosted| hosted.settings.poll.duration());
    }

    /// News comes first, since it may make the next step pointless.
    fn candidates(&self) -> Vec<Candidate> {
        let locked = self.recorder.lock();
        let is_day_spent = LazyCell::new(|| locked.is_day_spent());
        let is_idle = |task: &Task| task.consent().is_none() && !task.has_intent() && !task.must_leave_queue();
        let look = |task: &Task| match task.is_open() && is_idle(task) {
            true if self.to_poll.contains(&task.id) && task.pr().is_some() => Some(Step::Poll),
            true if self.to_inspect.contains(&task.id) && task.takes_edits() => Some(Step::TakeIn),
            _ => None,
        };
        let tasks = self.to_poll.union(&self.to_inspect).filter_map(|id| locked.state.tasks.get(id));
        let looks = tasks.filter_map(|task| Some((task, look(task)?)));
        let steps = locked.state.due().filter(|(task, _)| look(task).is_none());
        let can_start = |candidate: &Candidate| match candidate.leads_to {
            step if self.halt.as_ref().is_some_and(|halt| halt.steps.contains(&step)) => false,
            step if self.postponed.contains(&(candidate.task, step)) => false,
            Step::Develop | Step::Review => !*is_day_spent,
            // Each run tries again to clean up what it could not.
            Step::CleanUp => self.backoffs.tries(&candidate.task) < CLEAN_UP_TRIES,
            _ => true,
        };
        looks.chain(steps).map(|(task, step)| self.candidate(task, step)).filter(can_start).collect()
    }

    fn candidate(&self, task: &Task, step: Step) -> Candidate {
        let paused = task
            .last_delay()
            .filter(|_| !step.is_chore() && step != Step::TakeIn)
            .map(|delay| delay.until.duration_since(Timestamp::now()));
        let wait =
            paused.and_then(|left| Duration::try_from(left).ok()).unwrap_or_default().max(self.backoffs.wait(&task.id));
        let (serves, wait) = match step {
            Step::LeaveQueue => (Until::Withdrawn, self.leave_backoffs.wait(&task.id)),
            Step::Answer => (Until::Withdrawn, Duration::ZERO),
            _ if task.consent().is_some() || step == Step::CleanUp => (Until::Merged, wait),
            _ => (Until::Settled, wait),
        };
        // A task takes its position only when a developer can start, so that it starts from a fresh base.
        let leads_to = if step == Step::Stack && task.change().is_none() { Step::Develop } else { step };
        Candidate { task: task.id, step, leads_to, lane: lane(task, step), serves, wait }
    }

    fn has_room(&self, wanted: Lane) -> bool {
        let locked = self.recorder.lock();
        let in_lane = |work: &&JobId| matches!(**work, JobId::Task(id, step) if locked.state.task(id).is_ok_and(|task| lane(task, step) == wanted));
        let limit = match wanted {
            Lane::Work => locked.limits.parallel.get() as usize,
            Lane::Merge => 1,
            Lane::Chore => CHORES_AT_ONCE,
            Lane::Urgent => usize::MAX,
        };
        self.jobs.running().filter(in_lane).count() < limit
    }

    /// Returns false if a setting or a tool is wrong for this kind of step.
    async fn start(&mut self, &Candidate { task, step, leads_to, .. }: &Candidate) -> Result<bool> {
        if let Err(error) = self.context.preflight(leads_to).await {
            return self.halt(leads_to, error).map(|()| false);
        }
        match step {
            Step::Poll => drop(self.to_poll.remove(&task)),
            // A developer's turn finds the edit itself.
            Step::TakeIn | Step::Develop => drop(self.to_inspect.remove(&task)),
            _ => {}
        }
        let (context, recorder, locked) = (self.context.clone(), self.recorder.clone(), self.recorder.lock());
        let job =
            locked.state.job(locked.state.task(task)?, step).ok_or_else(|| Error::bug(format!("{task}: {step:?}")))?;
        let cleanup = {
            let (context, recorder) = (context.clone(), recorder.clone());
            async move { roles::after_interruption(&context, &*recorder, task).await }
        };
        let perform = async move { Ended::Task(task, roles::perform(&context, &*recorder, task, &job).await) };
        self.jobs.start_with_cleanup(JobId::Task(task, step), perform, cleanup);
        Ok(true)
    }

    /// Keeps this kind of step from starting, until the next command or poll.
    pub(super) fn halt(&mut self, step: Step, error: Error) -> Result<()> {
        if self.waiters.iter().any(|waiter| waiter.until >= Until::Stopped) && self.is_first_warning(&error) {
            self.recorder.record(Event::Warned { error: error.clone() }.by(Actor::Engine, None))?;
        }
        self.halt.get_or_insert(Halt { error, steps: Vec::new() }).steps.push(step);
        Ok(())
    }

    fn start_pm(&mut self) {
        let message = self.recorder.lock().state.repo_state.inbox.front().cloned();
        if let Some(message) = message.filter(|_| !self.jobs.running().any(|work| *work == JobId::Pm)) {
            let (context, recorder) = (self.context.clone(), self.recorder.clone());
            self.jobs
                .start(JobId::Pm, async move { Ended::Pm(roles::pm::reply(&context, &*recorder, &message).await) });
        }
    }

    /// Returns how long until the next one. A firing that can't be written ends the supervisor, so it is never repeated.
    fn fire_schedules(&self) -> Result<Duration> {
        let zone = TimeZone::system();
        self.recorder.write(|state| Result::<_>::Ok(state.firings(Timestamp::now(), &zone)))?;
        let next = self.recorder.lock().state.repo_state.timers.values().filter_map(|timer| timer.next(&zone)).min();
        Ok(next.map_or(Duration::MAX, |next| next.duration_since(Timestamp::now()).try_into().unwrap_or_default()))
    }
}

fn lane(task: &Task, step: Step) -> Lane {
    if step == Step::LeaveQueue {
        Lane::Urgent
    } else if step.is_chore() || step == Step::TakeIn || task.is_in_forge_queue() {
        Lane::Chore
    } else if task.consent().is_some() {
        Lane::Merge
    } else {
        Lane::Work
    }
}

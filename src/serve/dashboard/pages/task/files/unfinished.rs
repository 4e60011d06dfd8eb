//! The work that a task's head does not have yet.
//!
//! Reading it may start a sandbox, and nothing announces a change to a file. So all pages share one reading, which is
//! renewed at its own pace for as long as they ask for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::broadcast::Sender;

use crate::error::Result;
use crate::roles::{Signal, Unsubmitted};
use crate::serve::dashboard::pages::PageRequest;
use crate::supervisor::Project;
use crate::sync::locked;
use crate::workflow::{Task, TaskId};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// A pause is this many times as long as the reading before it, so that a large worktree is read less often.
const PAUSE_FACTOR: u32 = 10;
/// After the last request.
const FOLLOWED_FOR: Duration = Duration::from_secs(60);

/// Empty while the task is not followed.
type Slot = Arc<tokio::sync::Mutex<Option<Reading>>>;

static SLOTS: Mutex<BTreeMap<TaskId, Slot>> = Mutex::new(BTreeMap::new());

struct Reading {
    task: Task,
    found: Result<Option<Unsubmitted>>,
    took: Duration,
    asked: Instant,
}

pub fn of(request: &PageRequest<'_>, task: &Task) -> Result<Option<Unsubmitted>> {
    if !task.is_open() || task.position().is_none() {
        return Ok(None);
    }
    let slot = locked(&SLOTS).entry(task.id).or_default().clone();
    let mut held = slot.blocking_lock();
    if let Some(reading) = held.as_mut().filter(|reading| reading.holds_for(task)) {
        reading.asked = Instant::now();
        return reading.found.clone();
    }
    let reading = Handle::current().block_on(Reading::take(request.project, task.clone(), Instant::now()));
    let found = reading.found.clone();
    if held.replace(reading).is_none() {
        tokio::spawn(follow(request.project.clone(), slot.clone(), request.dashboard.signals.clone()));
    }
    found
}

/// Tells the pages whenever the work has changed.
async fn follow(project: Project, slot: Slot, signals: Sender<Signal>) {
    let mut took = Duration::ZERO;
    loop {
        tokio::time::sleep(SHORTEST_PAUSE.max(took * PAUSE_FACTOR)).await;
        let mut held = slot.lock().await;
        let Some(last) = held.take().filter(|last| last.asked.elapsed() < FOLLOWED_FOR) else { break };
        // The next page reports a store that can't be read.
        let Ok(task) = project.store().and_then(|store| store.task(last.task.id)) else { break };
        let reading = held.insert(Reading::take(&project, task, last.asked).await);
        took = reading.took;
        if reading.found != last.found {
            // Sending fails while no page is open.
            drop(signals.send(Signal::Changed));
        }
    }
    // A tab that is still open then asks again, and so the task is followed anew.
    drop(signals.send(Signal::Changed));
}

impl Reading {
    async fn take(project: &Project, task: Task, asked: Instant) -> Self {
        let started = Instant::now();
        let found = read(project, &task).await;
        Self { task, found, took: started.elapsed(), asked }
    }

    /// Whether the task has the same head, base and checkpoint as it had then.
    fn holds_for(&self, task: &Task) -> bool {
        self.task.work == task.work && self.task.takes_edits() == task.takes_edits()
    }
}

async fn read(project: &Project, task: &Task) -> Result<Option<Unsubmitted>> {
    let context = project.context(&project.store()?.repo_state()?)?;
    context.unsubmitted(task).await
}

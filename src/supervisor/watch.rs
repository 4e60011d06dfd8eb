//! Follows the work of whichever process is the supervisor. It takes no lock, and starts nothing.

use std::mem::take;
use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

use super::Project;
use super::socket::Feed;
use crate::error::Result;
use crate::roles::Progress;
use crate::workflow::{Record, Task, TaskId};

/// Between two looks at the log, and for a supervisor while there is none.
const POLL: Duration = Duration::from_millis(100);
/// A shorter gap is only that between two jobs, or two supervisors.
const LONGEST_GAP: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Watched {
    Progress(TaskId, Progress),
    /// The log has gained this for a watched task.
    Logged(Box<Record>),
    /// Some progress was left out, since it came faster than it was taken.
    Skipped,
    /// Nothing is running, until the next progress.
    Idle,
}

impl Project {
    /// Starts with what is under way. With a task, returns it once it waits for the user or has ended.
    pub async fn watch(&self, watched: Option<TaskId>, mut hear: impl FnMut(Watched)) -> Result<Task> {
        let (folder, store) = (self.repo.private_dir(), self.store()?);
        let (mut shown, mut feed) = (store.last_seq()?, Feed::open(&folder, watched).await?);
        // `None` once it has been said.
        let mut idle_at = Some(Instant::now() + if feed.is_some() { LONGEST_GAP } else { Duration::ZERO });
        let mut has_changed = true;
        loop {
            let heard = next(&mut feed, &folder, watched).await?;
            let task =
                watched.filter(|_| heard.is_none() && take(&mut has_changed)).map(|id| store.task(id)).transpose()?;
            // An event follows the output that led to it, and comes before whatever begins next.
            if matches!(heard, None | Some(Watched::Progress(_, Progress::Began(_)))) {
                store.each_record(shown, |record| {
                    shown = record.seq;
                    if record.task.is_some_and(|id| watched.is_none_or(|watched| watched == id)) {
                        has_changed = true;
                        hear(Watched::Logged(record.into()));
                    }
                    Ok(())
                })?;
            }
            if let Some(task) = task.filter(|task| !task.is_open() || task.waits_for_user()) {
                return Ok(task);
            }
            if heard.is_some() || feed.as_ref().is_some_and(|feed| feed.is_busy) {
                idle_at = Some(Instant::now() + LONGEST_GAP);
            } else if idle_at.take_if(|moment| *moment <= Instant::now()).is_some() {
                hear(Watched::Idle);
            }
            heard.into_iter().for_each(&mut hear);
        }
    }
}

/// `None` after a quiet moment. It looks for the next supervisor while there is none.
async fn next(feed: &mut Option<Feed>, folder: &Path, watched: Option<TaskId>) -> Result<Option<Watched>> {
    if let Some(open) = feed {
        match tokio::time::timeout(POLL, open.next()).await {
            Ok(None) => {}
            heard => return Ok(heard.unwrap_or_default()),
        }
    }
    tokio::time::sleep(POLL).await;
    *feed = Feed::open(folder, watched).await?;
    Ok(None)
}

//! Saves a task's unfinished work when a turn ends.

use super::context::JobContext;
use crate::error::Result;
use crate::sandbox::TaskLog;
use crate::workflow::TaskId;

/// Takes the checkpoint that the last turn owes, if any.
pub(super) async fn save_turn(cx: &JobContext<'_>, id: TaskId) -> Result<()> {
    let is_unsaved = cx.work(id)?.worktree.is_some_and(|worktree| worktree.is_unsaved);
    if is_unsaved {
        cx.shared.sandboxes.checkpoint(id, cx).await?;
    } else if cx.shared.workers.is_some() && cx.work(id)?.worktree.is_some() {
        // The user may have opened a shell during the turn.
        cx.shared.sandboxes.put_away_if_behind(id, cx).await?;
    }
    Ok(())
}

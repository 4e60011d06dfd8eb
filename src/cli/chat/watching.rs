//! `/watch`, whose output scrolls by above the input while the user can still type.

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::cli::view::{Page, live, say};
use crate::error::Result;
use crate::roles::Progress;
use crate::supervisor::{Project, Watched};
use crate::workflow::TaskId;

/// How far it may get ahead of the screen, as while a pager has that.
const BACKLOG: usize = 256;
/// Of what comes all at once, as from `cat`. More would bury the conversation.
const LINES_AT_ONCE: usize = 8;

/// Dropping it stops it.
pub struct Watch {
    pages: mpsc::Receiver<Result<Page>>,
    _task: AbortOnDropHandle<()>,
}

impl Watch {
    pub fn start(project: &Project, watched: Option<TaskId>) -> Result<Self> {
        let (project, store, (sender, pages)) = (project.clone(), project.store()?, mpsc::channel(BACKLOG));
        let (mut is_behind, printer) = (false, sender.clone());
        let hear = move |mut news| {
            if let Watched::Progress(_, Progress::Printed(lines)) = &mut news {
                *lines = last_lines(lines);
            }
            // The chat prints the log's events by itself.
            if !matches!(news, Watched::Logged(_)) {
                let gap = is_behind.then(|| live::watched(&Watched::Skipped, watched, &store));
                is_behind = printer.try_send(Ok(Page::from(gap).and(live::watched(&news, watched, &store)))).is_err();
            }
        };
        let task = tokio::spawn(async move {
            let _ = sender.send(project.watch(watched, hear).await.map(|task| live::watch_ended(&task))).await;
        });
        Ok(Self { pages, _task: AbortOnDropHandle::new(task) })
    }

    /// `None` once it has ended.
    pub async fn next(&mut self) -> Option<Result<Page>> {
        self.pages.recv().await
    }
}

fn last_lines(output: &str) -> String {
    let lines = Vec::from_iter(output.lines());
    match lines.len().saturating_sub(LINES_AT_ONCE) {
        0 | 1 => output.into(),
        more => {
            format!("{}\n{}", say!("[{more} lines before these]", "[此前还有 {more} 行]"), lines[more..].join("\n"))
        }
    }
}

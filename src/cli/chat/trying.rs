//! `/try`, which runs beside the chat. A server's output would bury the chat, so only its last line shows.

use std::convert::Infallible;

use tokio_util::task::AbortOnDropHandle;

use super::screen::Screen;
use crate::cli::view::{Line, Page, Tone, language, live, say};
use crate::error::{Error, Result};
use crate::roles::{TrialNews, TrialStatus};
use crate::supervisor::Project;
use crate::text;
use crate::workflow::TaskId;

/// Dropping it stops it.
pub struct Trial {
    pub task: Option<TaskId>,
    screen: Screen,
    running: AbortOnDropHandle<Result<Infallible>>,
}

pub struct TrialRow {
    task: Option<TaskId>,
    status: TrialStatus,
}

impl Trial {
    pub fn start(project: &Project, task: Option<TaskId>, screen: &Screen) -> Self {
        screen.lock().status_area.trial = Some(TrialRow { task, status: TrialStatus::default() });
        let (project, shown) = (project.clone(), screen.clone());
        let hear = move |news| {
            let screen = &mut *shown.lock();
            let Some(row) = &mut screen.status_area.trial else { return };
            if !matches!(news, TrialNews::Began(_) | TrialNews::Printed(_)) {
                screen.pages.push(live::trial(&news, task));
            }
            row.status.take(news, language());
        };
        let running = AbortOnDropHandle::new(tokio::spawn(async move { project.trial(task, hear).await }));
        Self { task, screen: screen.clone(), running }
    }

    /// It ends only by failing. Returns the cause, after its last output.
    pub async fn failure(&mut self) -> (Page, Error) {
        let Err(error) = (&mut self.running).await.unwrap_or_else(|panic| Err(Error::bug(panic)));
        let row = self.screen.lock().status_area.trial.take();
        let lines = Vec::from_iter(row.into_iter().flat_map(|row| row.status.last_lines)).join("\n");
        (live::trial(&TrialNews::Printed(lines), self.task), error)
    }

    /// Returns once its sandbox is gone, so that the next one can have its ports.
    pub async fn stop(mut self) -> Page {
        self.running.abort();
        let _ = (&mut self.running).await;
        Page::text(Tone::Plain, &say!("Stopped trying {task}.", "已停止试用 {task}。", task = live::tried(self.task)))
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.screen.lock().status_area.trial = None;
    }
}

impl TrialRow {
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let heading =
            Line::new(Tone::Code, say!("▶ Trying {task}  ", "▶ 正在试用 {task}  ", task = live::tried(self.task)));
        let last =
            self.status.last_lines.back().map(|line| Line::new(Tone::Faint, format!("  └ {}", text::one_line(line))));
        [heading
            .and(Tone::Strong, Vec::from_iter(self.status.ports.values().filter_map(|port| port.page())).join("  "))]
        .into_iter()
        .chain(last)
    }
}

//! `/try`, which runs beside the chat. A server's output would bury the chat, so only its last line shows.

use std::collections::VecDeque;
use std::convert::Infallible;

use tokio_util::task::AbortOnDropHandle;

use super::screen::Screen;
use crate::cli::trial;
use crate::cli::view::{Line, Page, Tone, language, live, say};
use crate::error::{Error, Result};
use crate::roles::TrialNews;
use crate::supervisor::Project;
use crate::workflow::TaskId;
use crate::{messages, text};

/// For when it fails.
const LINES_KEPT: usize = 20;

/// Dropping it stops it.
pub struct Trial {
    pub task: Option<TaskId>,
    screen: Screen,
    running: AbortOnDropHandle<Result<Infallible>>,
}

/// What the status area shows of it.
pub struct TrialStatus {
    task: Option<TaskId>,
    addresses: Vec<String>,
    lines: VecDeque<String>,
}

impl Trial {
    pub fn start(project: &Project, task: Option<TaskId>, screen: &Screen) -> Self {
        screen.lock().status_area.trial = Some(TrialStatus { task, addresses: Vec::new(), lines: VecDeque::new() });
        let (project, shown) = (project.clone(), screen.clone());
        let hear = move |news| {
            let screen = &mut *shown.lock();
            if screen.status_area.trial.as_mut().is_some_and(|status| status.take(&news)) {
                screen.pages.push(live::trial(&news, task));
            }
        };
        let running = AbortOnDropHandle::new(tokio::spawn(async move { trial::run(&project, task, hear).await }));
        Self { task, screen: screen.clone(), running }
    }

    /// It ends only by failing. Returns the cause, after its last output.
    pub async fn failure(&mut self) -> (Page, Error) {
        let Err(error) = (&mut self.running).await.unwrap_or_else(|panic| Err(Error::bug(panic)));
        let status = self.screen.lock().status_area.trial.take();
        let lines = Vec::from_iter(status.into_iter().flat_map(|status| status.lines)).join("\n");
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

impl TrialStatus {
    /// Returns whether the news is worth a line that stays.
    fn take(&mut self, news: &TrialNews) -> bool {
        let output = match news {
            TrialNews::Began(activity) => messages::activity(activity, language()),
            TrialNews::Printed(lines) => lines.clone(),
            TrialNews::Forwarded(port) => {
                self.addresses.extend(live::page_address(*port).filter(|address| !self.addresses.contains(address)));
                return true;
            }
            TrialNews::Head(_) | TrialNews::Unsubmitted(_) | TrialNews::Refused { .. } => return true,
        };
        self.lines.extend(output.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
        self.lines.drain(..self.lines.len().saturating_sub(LINES_KEPT));
        false
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let heading =
            Line::new(Tone::Code, say!("▶ Trying {task}  ", "▶ 正在试用 {task}  ", task = live::tried(self.task)));
        let last = self.lines.back().map(|line| Line::new(Tone::Faint, format!("  └ {}", text::one_line(line))));
        [heading.and(Tone::Strong, self.addresses.join("  "))].into_iter().chain(last)
    }
}

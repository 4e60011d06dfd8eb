use super::view::{self, live, say};
use crate::error::Result;
use crate::roles::TrialNews;
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Run a task's change in a sandbox, and open it in your browser
///
/// It runs `setup`, the services and `start` from the repository's settings, until Ctrl-C. Each port that opens gets an
/// address on your loopback. Unfinished work and your edits are included.
#[derive(clap::Args)]
pub struct Args {
    /// The task to try. The default is the base, as it is without any task
    pub task: Option<TaskId>,
}

impl Args {
    pub async fn run(self, project: &Project) -> Result<()> {
        let show = move |news| {
            view::show(&live::trial(&news, self.task));
            if matches!(news, TrialNews::Head(_) | TrialNews::Unsubmitted(_)) {
                view::print(&say!("Ctrl-C stops it.", "按 Ctrl-C 停止。"));
            }
        };
        match project.trial(self.task, show).await? {}
    }
}

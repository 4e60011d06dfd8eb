use super::view::{self, live};
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Follow each call and its output as it happens
///
/// It starts with the call under way, and starts no work itself. It ends at Ctrl-C, or once the task that you name
/// waits for you or has ended.
#[derive(clap::Args)]
pub struct Args {
    /// The task to follow. The default is all of them
    pub task: Option<TaskId>,
}

impl Args {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, reader_gone) = (project.store()?, tokio::sync::Notify::new());
        let watching = project.watch(self.task, |news| {
            view::show(&live::watched(&news, self.task, &store));
            if view::is_reader_gone() {
                reader_gone.notify_one();
            }
        });
        tokio::select! {
            task = watching => view::show(&live::watch_ended(&task?)),
            () = reader_gone.notified() => {}
        }
        Ok(())
    }
}

use std::process::ExitCode;

use super::view;
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::{Record, TaskId};

/// Print the events, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only this task's
    task: Option<TaskId>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let store = Project::here()?.store()?;
        let print = |record: Record| {
            if self.json {
                view::print_json_line(&record)
            } else {
                view::print(&view::events::log_line(&record))
            }
            Ok(())
        };
        match self.task {
            Some(task) => store.records_of(store.task(task)?.id)?.into_iter().try_for_each(print)?,
            None => store.each_record(0, print)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

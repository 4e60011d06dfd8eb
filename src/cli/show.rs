use serde_json::json;

use super::client::note_printed;
use super::pager;
use super::view::{self, Page, details, report};
use crate::agent::Entry;
use crate::error::Result;
use crate::messages::{self, index::TaskEntry};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{Seen, TaskId};

/// Tell a task's story: its PR, its reviews, its events, and each tool call
#[derive(clap::Args)]
pub struct Args {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
    /// Don't shorten long messages and outputs
    #[arg(long)]
    full: bool,
    /// Print all of it as JSON, with nothing shortened
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store()?;
        let task = store.task(self.task)?;
        let records = store.records_of(task.id)?;
        if self.json {
            let mut all = json!(TaskEntry::of(&task));
            (all["body"], all["summary"]) = (json!(task.spec.body), json!(task.summary()));
            all["events"] = messages::json(&records);
            all["transcripts"] = json!(store.transcripts::<Entry>(Some(task.id))?);
            view::print_json(&all)?;
            note_printed(&store, &Seen::of([&task]));
            return Ok(());
        }
        let page = Page::paragraphs([
            details::overview(&task),
            report::offers(project, &store.state(Scope::UNFINISHED)?, [&task]),
            details::checks(&records),
            details::timeline(&records),
            details::transcripts(&store, task.id, self.full)?,
        ]);
        note_printed(&store, &page.offers().collect());
        pager::show(project.repo.root(), "show", &page.rows(view::canvas())).await
    }
}

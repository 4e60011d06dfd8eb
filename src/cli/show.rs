use std::process::ExitCode;

use serde::Serialize;

use super::view::{self, Page, pager, report, story};
use super::work::note_printed;
use crate::agent::Entry;
use crate::error::Result;
use crate::messages::{self, index::TaskEntry};
use crate::store::{Line, Scope};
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

#[derive(Serialize)]
struct Story<'a> {
    #[serde(flatten)]
    entry: TaskEntry<'a>,
    body: &'a str,
    summary: &'a str,
    events: serde_json::Value,
    transcripts: &'a [Line<Entry>],
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        self.print(&Project::here()?).await.map(|()| ExitCode::SUCCESS)
    }

    pub async fn print(&self, project: &Project) -> Result<()> {
        let store = project.store()?;
        let task = store.task(self.task)?;
        let (events, transcripts) = (&store.records_of(task.id)?, &store.transcripts(Some(task.id))?);
        if self.json {
            let (body, summary) = (&task.spec.body, task.summary());
            view::print_json(&Story {
                entry: TaskEntry::of(&task),
                body,
                summary,
                events: messages::json(events),
                transcripts,
            });
            note_printed(&store, &Seen::of([&task]));
            return Ok(());
        }
        let page = Page::paragraphs([
            story::overview(&task),
            report::decisions(project, &store.state(Scope::Unfinished { and_newest: 0 })?, &[&task]),
            story::checks(events),
            story::timeline(events),
            story::transcripts(transcripts, self.full),
        ]);
        note_printed(&store, &Seen::of([&task]));
        pager::show(&project.repo, "show", &page.rows(view::canvas())).await
    }
}

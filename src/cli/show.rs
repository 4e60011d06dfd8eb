use std::process::ExitCode;

use serde::Serialize;

use super::view;
use crate::agent::Entry;
use crate::error::Result;
use crate::store::Line;
use crate::supervisor::Project;
use crate::text;
use crate::workflow::index::TaskEntry;
use crate::workflow::{Record, Task, TaskId};

const ENTRY_SHOWN: usize = 600;

/// Show a task with its PR, its reviews and its transcripts
#[derive(clap::Args)]
pub struct Args {
    task: TaskId,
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
    events: &'a [Record],
    transcripts: &'a [Line<Entry>],
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let store = Project::here()?.store()?;
        let task = store.task(self.task)?;
        let (events, mut transcripts) = (store.records_of(task.id)?, store.transcripts(Some(task.id))?);
        if self.json {
            let (body, summary) = (&task.body, &task.description.summary);
            view::print_json(&Story {
                entry: TaskEntry::of(&task),
                body,
                summary,
                events: &events,
                transcripts: &transcripts,
            });
            return Ok(ExitCode::SUCCESS);
        }
        view::print(&overview(&task));
        view::print("\nEvents");
        events.iter().for_each(|record| view::print(&view::indented(&view::events::log_line(record))));
        transcripts.sort_by(|one, other| one.conversation.cmp(&other.conversation));
        for lines in transcripts.chunk_by(|one, next| one.conversation == next.conversation) {
            view::print(&format!("\nTranscript of {}", lines[0].conversation));
            lines.iter().flat_map(|line| shown(&line.entry)).for_each(|text| view::print(&view::indented(&text)));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn overview(task: &Task) -> String {
    let mut parts = vec![format!("{} is {}\n{}", task.id, task.status(), view::quoted(&task.statement()))];
    parts.extend(task.waiting_for().map(|cause| format!("It waits for you\n{}", view::indented(&cause))));
    if let Some(pr) = &task.pr {
        let place = pr.url.clone().unwrap_or_else(|| task.branch());
        parts.push(format!("PR {}, {place}\n  {}\n{}", pr.number, pr.title, view::quoted(&task.description.summary)));
    }
    for (review, round) in task.reviews.iter().zip(1..) {
        parts.push(format!("Review {round}, by {}\n{}", review.author(), view::quoted(&review.comment)));
    }
    parts.join("\n\n")
}

fn shown(entry: &Entry) -> Vec<String> {
    let part = |label: &str, text: &str| format!("{label}\n{}", view::quoted(&text::clip(text, ENTRY_SHOWN)));
    match entry {
        Entry::Input { text, .. } => vec![part("told", text)],
        Entry::Summary { text, .. } => vec![part("summarised", text)],
        Entry::Result { text, failed, .. } => vec![part(if *failed { "error" } else { "result" }, text)],
        Entry::Reply { text, calls, .. } => {
            let calls = calls
                .iter()
                .map(|call| part(&format!("called {}", text::one_line(&call.name)), &call.arguments.to_string()));
            (!text.is_empty()).then(|| part("said", text)).into_iter().chain(calls).collect()
        }
    }
}

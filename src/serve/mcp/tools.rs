//! What each tool takes and does. The doc comments on the arguments are what the client's model reads.

use std::path::Path;

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::agent::{self, ToolSpec};
use crate::config::review::Depth;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::messages;
use crate::messages::index::TaskEntry;
use crate::review::output::terminal;
use crate::review::{Progress, ScanOptions, Subject};
use crate::store::Scope;
use crate::supervisor::{Project, ReviewOptions, Session, StandaloneReview};
use crate::workflow::{Command, NewTask, Plan, Sender, Task};
use crate::{forge, text};

const FINISHED_SHOWN: u32 = 10;
const HOW_WORK_STARTS: &str = "If rolegate is at work in this repository now, it takes them up. \
    Otherwise they wait until the user runs `rolegate run`. Tell the user so. Only they can merge the result.";
const WHOSE_MOVE: &str = "Any command that a task names is for the user to run. Tell them, and don't run it.";

/// Have a second model review a change: by default the uncommitted one. It edits nothing, and may take minutes.
#[derive(Deserialize, JsonSchema)]
struct ReviewChange {
    /// Review a range instead, from its merge base with this revision.
    from: Option<String>,
    /// The end of that range. The default is HEAD.
    to: Option<String>,
    /// Review this one commit instead.
    commit: Option<String>,
    /// Review this pull request instead. Nothing is posted.
    pr: Option<u64>,
    #[serde(flatten)]
    common: ReviewArguments,
}

/// Have a second model review whole files, as they stand on disk. It edits nothing, and may take minutes.
#[derive(Deserialize, JsonSchema)]
struct ScanFiles {
    /// Files and folders, from the repository's root. "." is all of it.
    paths: Vec<String>,
    #[serde(flatten)]
    common: ReviewArguments,
}

#[derive(Deserialize, JsonSchema)]
struct ReviewArguments {
    /// What the reviewer should know, such as what the code is meant to do.
    background: Option<String>,
    /// Models that must not review. Name your own if you wrote the code.
    #[serde(default)]
    exclude_models: Vec<String>,
    /// Look only for defects and security faults that would block a merge.
    #[serde(default)]
    light: bool,
    /// List the files and a token estimate, and call no model.
    #[serde(default)]
    preview: bool,
}

/// Queue tasks for rolegate's developers. Each becomes a reviewed pull request that waits for the user.
#[derive(Deserialize, JsonSchema)]
struct AddTasks {
    /// What the tasks achieve together.
    title: String,
    tasks: Vec<WantedTask>,
}

#[derive(Deserialize, JsonSchema)]
struct WantedTask {
    /// Short and imperative.
    title: String,
    /// What to do, and how to tell that it is done. The developer knows nothing else of your conversation.
    body: String,
    /// Earlier entries of `tasks` that this one needs, counted from 1.
    #[serde(default)]
    after: Vec<usize>,
    /// Existing tasks that this one needs, such as "PM-task-003".
    #[serde(default)]
    after_open: Vec<String>,
}

/// List rolegate's open and recent tasks, and what waits for the user.
#[derive(Deserialize, JsonSchema)]
struct Status {
    /// Show one task in full, with its branch and reviews, such as "PM-task-003".
    task: Option<String>,
}

/// Each tool, and whether it only reads.
fn specs() -> [(ToolSpec, bool); 4] {
    [
        (ToolSpec::of::<ReviewChange>("review"), true),
        (ToolSpec::of::<ScanFiles>("scan"), true),
        (ToolSpec::of::<AddTasks>("add_tasks"), false),
        (ToolSpec::of::<Status>("status"), true),
    ]
}

pub fn list() -> Vec<Tool> {
    let tool = |(ToolSpec { name, description, schema, .. }, is_read_only)| {
        let hints = ToolAnnotations::new().read_only(is_read_only).destructive(false);
        Tool::new(name, description, rmcp::model::object(schema)).annotate(hints)
    };
    specs().map(tool).into()
}

pub struct ToolCall<'a> {
    pub directory: &'a Path,
    pub progress: mpsc::UnboundedSender<String>,
    /// Either ends a review: the client has cancelled the call, or has left.
    pub cancelled: [&'a CancellationToken; 2],
}

impl ToolCall<'_> {
    pub async fn answer(self, name: &str, mut arguments: Value) -> Result<String> {
        let project = Project::at(self.directory)?;
        if let Some((spec, _)) = specs().iter().find(|(spec, _)| spec.name == name) {
            arguments = spec.accept(arguments).map_err(wrong_arguments)?;
        }
        match name {
            "review" => {
                let change: ReviewChange = parse(arguments)?;
                self.review(change.subject(&project).await?, change.common).await
            }
            "scan" => match parse(arguments)? {
                ScanFiles { paths, .. } if paths.is_empty() => {
                    Err(Error::wrong("`paths` is empty.", "Name files or folders, or \".\" for the whole repository."))
                }
                ScanFiles { paths, common } => {
                    let paths = paths.iter().map(|path| project.repo.root().join(path)).collect();
                    self.review(Subject::Files(ScanOptions { paths, ..ScanOptions::default() }), common).await
                }
            },
            "add_tasks" => add_tasks(project, parse(arguments)?).await,
            "status" => status(&project, parse(arguments)?),
            _ => Err(Error::refused(
                format!("There is no tool `{name}`."),
                "Call `review`, `scan`, `add_tasks` or `status`. All else is for the user to do.",
            )),
        }
    }

    async fn review(&self, subject: Subject, arguments: ReviewArguments) -> Result<String> {
        let ReviewArguments { background, exclude_models: exclude_model, light, preview } = arguments;
        let depth = light.then_some(Depth::Light);
        let options = ReviewOptions { depth, background, exclude_model, ..ReviewOptions::default() };
        let review = StandaloneReview::open(self.directory, subject, options).await?;
        if preview {
            return Ok(terminal::preview(&review.preview()?));
        }
        let relay = |progress: Progress<'_>| {
            let words = match progress {
                Progress::ConversationEnded(name) => Some(format!("Finished {name}.")),
                _ => progress.message(Language::English),
            };
            let _ = words.map(|words| self.progress.send(words.trim_end().to_owned()));
        };
        let [by_client, by_leaving] = self.cancelled;
        let ended = by_leaving.run_until_cancelled(by_client.run_until_cancelled(review.run(&relay))).await.flatten();
        let verdict = ended.ok_or_else(|| Error::refused("The review was cancelled.", "Ask for it again."))??.verdict;
        let summary = text::one_line(&verdict.summary);
        Ok(format!("{}{} sums up: {summary}", terminal::for_agent(&verdict), verdict.reviewer_model))
    }
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    agent::arguments(arguments).map_err(wrong_arguments)
}

fn wrong_arguments(why: String) -> Error {
    Error::wrong(why, "Follow the tool's schema.")
}

impl ReviewChange {
    async fn subject(&self, project: &Project) -> Result<Subject> {
        match (self.from.clone(), self.to.clone(), self.commit.clone(), self.pr) {
            (None, None, None, None) => Ok(Subject::Uncommitted),
            (Some(from), to, None, None) => Ok(Subject::Range(from, to)),
            (None, None, Some(commit), None) => Ok(Subject::Commit(commit)),
            (None, None, None, Some(number)) => {
                let forge = forge::open(&project.repo, &project.user_config()?).await?;
                Ok(Subject::PullRequest(forge.clone(), forge.fetch_pr(number).await?.into()))
            }
            _ => Err(Error::wrong(
                "The arguments name no single change.",
                "Give at most one of `from`, `commit` and `pr`. `to` needs `from`.",
            )),
        }
    }
}

async fn add_tasks(project: Project, AddTasks { title, tasks }: AddTasks) -> Result<String> {
    let new_task = |WantedTask { title, body, after, after_open }| {
        let open = after_open.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        Ok(NewTask { title, body, after: open, after_positions: after, ..NewTask::default() })
    };
    let tasks = tasks.into_iter().map(new_task).collect::<Result<_>>()?;
    let plan =
        Command::Plan(Plan { title, request: "Added by another agent, over MCP.".into(), tasks, asks_first: false });
    let session = Session::new(project);
    let receipt = session.send(Sender::Pm { user_turn: false }, plan).await;
    // A client stays for hours, and must not keep the supervisor's lock from the user.
    session.close().await?;
    let receipt = receipt?.map_err(|refusal| messages::refusal(&refusal, None, Language::English))?;
    Ok(format!("Queued {}. {HOW_WORK_STARTS}", Language::English.list(receipt.tasks)))
}

fn status(project: &Project, Status { task }: Status) -> Result<String> {
    let store = project.store()?;
    let shown = match task {
        Some(name) => json!({"task": TaskEntry::of(&store.task(name.parse()?)?), "note": WHOSE_MOVE}),
        None => {
            let state = store.state(Scope::Unfinished { and_newest: FINISHED_SHOWN })?;
            json!({"tasks": state.tasks.values().map(headline).collect::<Vec<_>>(), "note": WHOSE_MOVE})
        }
    };
    Ok(shown.to_string())
}

fn headline(task: &Task) -> Value {
    let waiting_for = messages::waiting_for(task, Language::English).map(|cause| text::clip(&cause, 600).into_owned());
    json!({"id": task.id, "title": task.spec.title, "state": task.status(), "waiting_for": waiting_for})
}

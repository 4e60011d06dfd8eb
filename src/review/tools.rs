//! The tools of a reviewer's conversation.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::content::{self, Choice};
use super::context::Shell;
use super::parts;
use super::plan::ReviewPlan;
use super::proof::Prover;
use super::report::Report;
use super::request::ReviewRequest;
use super::secrets::answer_masked;
use crate::agent::{Bash, ToolResult, ToolSpec, Toolbox, arguments};
use crate::attachments::{Attachments, WithAttachments};
use crate::error::Error;
use crate::files::{self, CommitFiles, Glob, Grep, Query};
use crate::git::change::ObjectReader;

/// Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line of text comes after its number and a tab.
#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(flatten)]
    place: files::Read,
    /// Show the file as it was before the change.
    old: Option<bool>,
}

/// Show the whole change to one file.
#[derive(Deserialize, JsonSchema)]
struct Diff {
    path: String,
    /// Which part of a long diff, from 1.
    part: Option<usize>,
}

/// Every conversation has the same tools, since they are the start of the prompt that the provider caches.
pub struct ReviewTools<'a> {
    plan: &'a Arc<ReviewPlan>,
    shell: Option<&'a dyn Shell>,
    prover: Prover,
    pub report: Option<Report>,
}

#[async_trait]
impl Toolbox for ReviewTools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        specs(self.shell.is_some())
    }

    async fn call(&mut self, name: &str, given: Value) -> Result<ToolResult, String> {
        let plan = Arc::clone(self.plan);
        let output = match (name, self.shell) {
            ("report", _) => return self.accept(arguments(given)?).await,
            ("bash", Some(shell)) => {
                let ran = shell.run(&arguments::<Bash>(given)?.into_command()?).await;
                let mask = move |output: String| plan.masker.mask_text(&output);
                blocking(move || ran.map(&mask).map_err(&mask)).await
            }
            ("diff", _) => blocking(move || show_diff(&plan, &arguments(given)?)).await,
            ("read", _) => match arguments(given)? {
                Read { place, old: Some(true) } => {
                    return blocking(move || read_old(&plan, place)).await.map_err(cause)?.map(ToolResult::from);
                }
                Read { place, .. } => return self.look_up(Query::Read(place)).await,
            },
            _ => {
                let query = Query::from_call(name, &given).ok_or_else(|| format!("There is no tool `{name}` here."));
                return self.look_up(query??).await;
            }
        };
        output.map_err(cause)?.map(ToolResult::Output)
    }
}

impl<'a> ReviewTools<'a> {
    pub fn new(plan: &'a Arc<ReviewPlan>, shell: Option<&'a dyn Shell>) -> Self {
        Self { plan, shell, prover: Prover::default(), report: None }
    }

    async fn accept(&mut self, mut report: Report) -> Result<ToolResult, String> {
        if report.findings.iter().any(|finding| finding.message.trim().is_empty()) {
            return Err("A finding has no message. Send the whole report again.".into());
        }
        report.findings.iter_mut().for_each(|finding| finding.path = self.plan.path_meant_by(&finding.path));
        if let Some(shell) = self.shell
            && let Some(results) = self.prover.judge(&mut report.findings, shell, &self.plan.masker).await?
        {
            return Ok(ToolResult::Output(results));
        }
        self.report = Some(report);
        Ok(ToolResult::EndTurn)
    }

    /// The commit answers where it can, since a command may have changed the checkout.
    async fn look_up(&self, query: Query) -> Result<ToolResult, String> {
        let (plan, asked) = (Arc::clone(self.plan), query.clone());
        let in_commit = blocking(move || answer(&plan, &asked)).await.map_err(cause)?;
        let (Err(_), Some(shell)) = (&in_commit, self.shell) else { return in_commit.map(ToolResult::from) };
        let (plan, found) = (Arc::clone(self.plan), shell.query(query).await);
        let mask = move || match found {
            Ok(found) => Ok(files::Output { text: plan.masker.mask_text(&found.text), ..found }.into()),
            Err(why) => Err(plan.masker.mask_text(&why)),
        };
        blocking(mask).await.map_err(cause)?
    }
}

pub fn specs(has_shell: bool) -> Vec<ToolSpec> {
    let mut specs = vec![ToolSpec::of::<Read>("read"), ToolSpec::of::<Grep>("grep"), ToolSpec::of::<Glob>("glob")];
    specs.push(ToolSpec::of::<Diff>("diff"));
    specs.extend(has_shell.then(|| ToolSpec::of::<Bash>("bash")));
    specs.push(Report::spec(has_shell));
    specs
}

fn answer(plan: &ReviewPlan, query: &Query) -> Result<files::Output, String> {
    let ReviewRequest { repo, to, attachments, .. } = &plan.request;
    let files = &CommitFiles::open(repo, to).map_err(cause)?;
    let source = WithAttachments { files, store: Attachments::of(repo), attachments, held: &plan.held };
    answer_masked(query, &source, &plan.masker)
}

/// A renamed file is found by either name.
fn read_old(plan: &ReviewPlan, mut read: files::Read) -> Result<files::Output, String> {
    if let Some(delta) = plan.selection.deltas.get(&plan.path_meant_by(&read.path)) {
        read.path = delta.old.as_ref().ok_or_else(|| format!("{} is new in this change.", read.path))?.path.clone();
    }
    let files = CommitFiles::open(&plan.request.repo, &plan.request.from).map_err(cause)?;
    answer_masked(&Query::Read(read), &files, &plan.masker)
}

fn show_diff(plan: &ReviewPlan, Diff { path, part }: &Diff) -> Result<String, String> {
    let delta = plan.selection.deltas.get(&plan.path_meant_by(path));
    let delta = delta.ok_or_else(|| format!("{path} is not part of the change. `read` shows it."))?;
    let objects = ObjectReader::open(&plan.request.repo).map_err(cause)?;
    let parts = match content::by_content(&objects, &plan.masker, delta).map_err(cause)? {
        Choice::Read(diff) => parts::split(&diff, files::MAX_OUTPUT),
        Choice::Skip(reason) | Choice::Fail(reason) => return Err(format!("{path} is not shown: {reason}.")),
    };
    let part = parts.get(part.unwrap_or(1).saturating_sub(1));
    part.cloned().ok_or_else(|| format!("The diff of {path} has {} parts.", parts.len()))
}

fn cause(error: Error) -> String {
    error.cause.to_string()
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)
}

pub struct NoTools;

#[async_trait]
impl Toolbox for NoTools {
    fn specs(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn call(&mut self, _: &str, _: Value) -> Result<ToolResult, String> {
        Err("There are no tools here. Answer in words.".into())
    }
}

//! The tools of a lens, and the one tool of the fact check.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::{self, Choice};
use super::context::Shell;
use super::parts;
use super::plan::ReviewPlan;
use super::request::ReviewRequest;
use super::secrets::answer_masked;
use crate::agent::{self, Bash, ToolResult, ToolSpec, Toolbox, arguments};
use crate::attachments::{Attachments, WithAttachments};
use crate::error::Error;
use crate::files::{self, CommitFiles, Query};
use crate::git::change::ObjectReader;
use crate::workflow::verdict::{Finding, Severity};

/// Hand in your review. This ends your turn.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// One or two sentences on what the code under review does. Leave the findings out.
    pub summary: String,
    pub findings: Vec<ReportedFinding>,
    /// The numbers of earlier blockers that no longer hold.
    pub withdrawn: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportedFinding {
    path: String,
    /// The faulty code, copied exactly.
    quote: String,
    #[serde(deserialize_with = "ReportedSeverity::deserialize")]
    #[schemars(with = "ReportedSeverity")]
    severity: Severity,
    /// What triggers the fault, what goes wrong, and how to mend it.
    message: String,
    /// Only needed if the quote occurs more than once.
    line: Option<u32>,
    unsure: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "Severity")]
enum ReportedSeverity {
    P0,
    P1,
    P2,
}

impl ReportedFinding {
    pub fn unanchored(&self, lens: &str) -> Finding {
        let finding = Finding::new(&self.path, self.severity, self.message.trim(), &self.quote, lens);
        Finding { line: self.line, unsure: self.unsure == Some(true), ..finding }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(with = "usize")]
pub enum Reference {
    Number(usize),
    Text(String),
}

impl Reference {
    /// The position, from 0, of the blocker that it names by number or by id.
    pub fn position(&self, ids: &[&str]) -> Option<usize> {
        let number = match self {
            Self::Number(number) => *number,
            Self::Text(text) => ids.iter().position(|id| id == text).map(|at| at + 1).or_else(|| text.parse().ok())?,
        };
        number.checked_sub(1).filter(|position| *position < ids.len())
    }
}

/// Show the whole change to one file.
#[derive(Deserialize, JsonSchema)]
struct Diff {
    path: String,
    /// Which part of a long diff, from 1.
    part: Option<usize>,
}

/// Before you review a large change, list what could go wrong in it.
#[derive(Deserialize, JsonSchema)]
struct Plan {
    /// Each names a place, a risk within your concern, and how you will check it. The worst come first.
    checks: Vec<String>,
}

/// Every lens has the same tools, since they are the start of the prompt that the provider caches.
pub struct LensTools<'a> {
    pub plan: &'a Arc<ReviewPlan>,
    pub shell: Option<&'a dyn Shell>,
    /// Whether this conversation was shown the earlier blockers.
    pub may_withdraw: bool,
    pub report: Option<Report>,
}

#[async_trait]
impl Toolbox for LensTools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        specs(self.plan.offers_plan_tool, self.shell.is_some())
    }

    async fn call(&mut self, name: &str, given: Value) -> Result<ToolResult, String> {
        let plan = Arc::clone(self.plan);
        let output = match (name, self.shell) {
            ("report", _) => return self.accept(given),
            ("plan", _) => {
                Ok(Ok(format!("Now make those {} checks, then report.", arguments::<Plan>(given)?.checks.len())))
            }
            ("bash", Some(shell)) => {
                let ran = shell.run(&arguments::<Bash>(given)?.into_command()?).await;
                let mask = move |output: String| plan.masker.mask_text(&output);
                blocking(move || ran.map(&mask).map_err(&mask)).await
            }
            ("diff", _) => blocking(move || show_diff(&plan, &arguments(given)?)).await,
            _ => {
                let query =
                    Query::from_call(name, &given).ok_or_else(|| format!("There is no tool `{name}` here."))??;
                return blocking(move || answer(&plan, &query)).await.map_err(cause)?.map(ToolResult::from);
            }
        };
        output.map_err(cause)?.map(ToolResult::Output)
    }
}

impl LensTools<'_> {
    fn accept(&mut self, given: Value) -> Result<ToolResult, String> {
        let mut report: Report = arguments(given)?;
        if report.findings.iter().any(|finding| finding.message.trim().is_empty()) {
            return Err("A finding has no message. Send the whole report again.".into());
        }
        report.withdrawn = report.withdrawn.filter(|_| self.may_withdraw);
        self.report = Some(report);
        Ok(ToolResult::EndTurn)
    }
}

pub fn specs(offers_plan: bool, has_shell: bool) -> Vec<ToolSpec> {
    let mut specs = agent::reading_tools();
    specs.push(ToolSpec::of::<Diff>("diff"));
    specs.extend(has_shell.then(|| ToolSpec::of::<Bash>("bash")));
    specs.extend(offers_plan.then(|| ToolSpec::of::<Plan>("plan")));
    specs.push(ToolSpec::verdict::<Report>("report"));
    specs
}

fn answer(plan: &ReviewPlan, query: &Query) -> Result<files::Output, String> {
    let ReviewRequest { repo, to, attachments, .. } = &plan.request;
    let files = &CommitFiles::open(repo, to).map_err(cause)?;
    let source = WithAttachments { files, store: Attachments::of(repo), attachments, held: &plan.held };
    answer_masked(query, &source, &plan.masker)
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

/// Discard the findings that the diff disproves. This ends your turn.
#[derive(Deserialize, JsonSchema)]
struct Discard {
    /// The numbers under which they were shown.
    ids: Vec<usize>,
}

pub struct FactCheckTools {
    pub shown: usize,
    /// Numbers from 1.
    pub discarded: Vec<usize>,
}

#[async_trait]
impl Toolbox for FactCheckTools {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::verdict::<Discard>("discard")]
    }

    async fn call(&mut self, name: &str, given: Value) -> Result<ToolResult, String> {
        if name != "discard" {
            return Err("The only tool here is `discard`.".into());
        }
        let Discard { ids } = arguments(given)?;
        if let Some(wrong) = ids.iter().find(|id| !(1..=self.shown).contains(id)) {
            return Err(format!("There is no finding {wrong}. They are numbered from 1 to {}.", self.shown));
        }
        self.discarded = ids;
        Ok(ToolResult::EndTurn)
    }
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

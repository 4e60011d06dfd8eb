//! Runs the review pipeline for a role, and watches who answers and what it costs.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;

use super::context::JobContext;
use super::transcript::TranscriptRecorder;
use crate::agent::{Agent, MaskedEntry, Observer, Stop, team};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::policy::Denial;
use crate::review::{self, Assignment, Reviewer, Shell, Watcher};
use crate::workflow::{ModelCall, ModelName, Review, Spend};

pub(super) struct Watch<'a> {
    cx: &'a JobContext<'a>,
    agent: &'a dyn Agent,
    /// The start of its transcripts' names.
    name: String,
    writers: Vec<ModelName>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// `None` for an answer that named no model.
    answered: BTreeSet<Option<ModelName>>,
    spend: Spend,
}

impl<'a> Watch<'a> {
    pub fn new(cx: &'a JobContext<'a>, agent: &'a dyn Agent, name: String, writers: Vec<ModelName>) -> Self {
        Self { cx, agent, name, writers, tally: Mutex::default() }
    }

    pub async fn review(
        &self,
        repo: &Repo,
        agent_name: &str,
        mut assignment: Assignment,
        shell: Option<&dyn Shell>,
    ) -> Result<Review, Stop> {
        let context = self.cx.shared;
        assignment.allowed.extend(self.cx.supervisor.live_tasks().into_iter().flat_map(|task| task.allowed()));
        assignment.fetch_contents(repo).await?;
        let reviewer = Reviewer {
            repo,
            agent: self.agent,
            gate: &self.cx.gate,
            watcher: self,
            settings: &context.config.review,
            folders: &context.folders,
            stall: context.limits.stall.duration(),
            shell,
        };
        let verdict = reviewer.review(&assignment).await;
        self.check_independence()?;
        let (verdict, Assignment { from: start, to: head, .. }) = (verdict?, assignment);
        let (verified, comment) = (!self.tally().answered.contains(&None), review::comment(&verdict, &head));
        Ok(Review { start, head, agent: agent_name.to_owned(), verified, comment, verdict })
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A router may fall back to the very model that wrote the change.
    fn check_independence(&self) -> Result<()> {
        let wrote_it =
            |model: &&ModelName| self.writers.iter().any(|writer| team::is_same(&self.cx.shared.config, writer, model));
        self.tally().answered.iter().flatten().find(wrote_it).map_or(Ok(()), |model| {
            let cause = format!(
                "The review is void: {} was asked, but {model} answered, and that model wrote the task.",
                self.agent.model()
            );
            Err(Error::refused(cause, "Turn off the provider's fallback, or change `reviewers`."))
        })
    }
}

impl Watcher for Watch<'_> {
    fn observer(&self, conversation: &str) -> Box<dyn Observer + '_> {
        Box::new(Witness {
            watch: self,
            scribe: TranscriptRecorder { cx: self.cx, conversation: format!("{} {conversation}", self.name) },
        })
    }
}

struct Witness<'a> {
    watch: &'a Watch<'a>,
    scribe: TranscriptRecorder<'a>,
}

#[async_trait]
impl Observer for Witness<'_> {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.watch.check_independence()?;
        // One stranger's PR gets no more than a task does.
        self.watch.cx.shared.limits.check_task(self.watch.tally().spend).map_err(Stop::Budget)?;
        self.scribe.may_spend().await
    }

    fn spent(&self, call: &ModelCall) {
        self.watch.tally().answered.insert(call.verified.then(|| call.model.clone()));
        self.watch.tally().spend += Spend::new(call.usage, call.cost);
        self.scribe.spent(call);
    }

    async fn record(&self, entry: &MaskedEntry) {
        self.scribe.record(entry).await;
    }

    async fn denied(&self, denial: &Denial) {
        self.scribe.denied(denial).await;
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        self.scribe.retrying(cause, wait);
    }
}

//! Works through a plan, and comes to a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{self, join_all, try_join_all};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::candidate::{self, Candidate, Standing};
use super::context::{Progress, ReviewContext, Shell};
use super::fact_check::FactCheck;
use super::output::markdown;
use super::plan::{BYTES_PER_TOKEN, Batch, Question, ReviewPlan};
use super::prompt::{self, Prompt};
use super::proof::Reruns;
use super::report::Report;
use super::request::ReviewRequest;
use super::reviewer::Reviewer;
use super::tools::{NoTools, ReviewTools, blocking};
use super::{identity, join};
use crate::agent::{Stop, TurnEnd};
use crate::config::review::Depth;
use crate::digest;
use crate::error::{Error, Result, ReviewError};
use crate::text;
use crate::workflow::verdict::{Coverage, Finding, Unread, Verdict};
use crate::workflow::{Budget, Review, Task};

const MAX_SUMMARY: usize = 2_000;

/// A model's failure fails the files that it was to read. A spent budget or quota, or a void review, is an error.
pub async fn review(cx: &ReviewContext<'_>, request: &ReviewRequest) -> Result<Review, Stop> {
    let agent = request.draw_reviewer(cx.config, cx.folders)?;
    let reviewer = Reviewer::connect(cx, request, agent)?;
    request.fetch_contents().await?;
    (cx.progress)(Progress::Started(&request.name, reviewer.agent.model()));
    let verdict = Pipeline::new(&reviewer, request.clone()).await?.verdict().await;
    (cx.progress)(Progress::Finished(*reviewer.budget.spend()));
    reviewer.check_independence()?;
    let (verdict, start, head) = (verdict?, request.from.clone(), request.to.clone());
    let (verified, comment) = (reviewer.is_verified.into_inner(), markdown::comment(&verdict, &head));
    Ok(Review { start, head, agent: agent.to_owned(), verified, comment, verdict })
}

/// A conversation's report, or why there is none.
type Outcome = Result<Report, String>;

struct Pipeline<'a> {
    reviewer: &'a Reviewer<'a>,
    plan: Arc<ReviewPlan>,
    shell: Option<&'a dyn Shell>,
    batches_read: AtomicUsize,
    batches_at_once: Semaphore,
    questions_at_once: Semaphore,
}

impl<'a> Pipeline<'a> {
    async fn new(reviewer: &'a Reviewer<'a>, request: ReviewRequest) -> Result<Self> {
        let Reviewer { cx, agent, .. } = reviewer;
        let mut waived = cx.store.dismissed_findings()?;
        waived.extend(cx.store.live_tasks()?.iter().flat_map(Task::allowed).map(|secret| (secret, None)));
        let (settings, folders) = (cx.config.review.clone(), cx.folders.clone());
        let (held, window) = (agent.keys().held().await.clone(), agent.context_tokens());
        let shell = cx.shell.filter(|_| cx.gate.may_ever_use("bash"));
        let reruns = Reruns::of(&request, &waived, shell).await;
        let plan = move || ReviewPlan::new(request, waived, &reruns, &settings, &folders, held, window);
        let mut plan = blocking(plan).await??;
        plan.system.extend(shell.into_iter().flat_map(|_| ["\n", prompt::SHELL]));
        // Calls under way can't be taken back, so a scan keeps them to a tenth of its limit, or to one call.
        let largest =
            plan.batches.iter().map(Batch::tokens).max().unwrap_or(0) + (plan.system.len() / BYTES_PER_TOKEN) as u64;
        let pace = if plan.request.scan.is_some() { cx.limits.task_tokens.get() / 10 / largest } else { u64::MAX };
        let permits = |count: u64| Semaphore::new(count.clamp(1, u16::MAX.into()) as usize);
        let batches_at_once = permits(pace.min(cx.config.review.parallel.get() as u64));
        let (plan, batches_read) = (Arc::new(plan), AtomicUsize::new(0));
        Ok(Self { reviewer, plan, shell, batches_read, batches_at_once, questions_at_once: permits(pace) })
    }

    async fn verdict(&self) -> Result<Verdict, Stop> {
        let ReviewPlan { batches, request, waived, selection, masker, .. } = &*self.plan;
        (self.reviewer.cx.progress)(Progress::Expected(batches.iter().map(|batch| batch.questions.len()).sum()));
        let outcomes = try_join_all(batches.iter().map(|batch| self.read(batch))).await?;

        let mut reported = self.anchor(&outcomes).await?;
        reported.retain(|one| one.finding.severity.blocks() || request.depth == Depth::Full);
        let (open, mut withdrawn) = self.open_and_withdrawn(&outcomes);
        let mut candidates =
            Vec::from_iter(open.into_iter().map(|one| Candidate::new(one, Standing::Open)).chain(reported));
        if request.joins_repeats() {
            candidates = join::without_exact_repeats(candidates);
        }
        identity::mark_dismissed(&self.plan, &mut candidates);
        let mut findings = identity::finished(&self.plan, self.fact_checked(candidates).await?);
        findings.extend(selection.secrets.iter().filter_map(|secret| secret.finding(request, waived, masker)));
        candidate::sort(&mut findings);
        withdrawn.extend_from_slice(&self.plan.withdrawn);
        // One that was raised again needs no note.
        let is_open = |command: &str| findings.iter().flat_map(|one| &one.proof).any(|proof| proof.command == command);
        withdrawn.retain(|one| one.proof.as_ref().is_some_and(|proof| !is_open(&proof.command)));

        let coverage = self.coverage(&outcomes);
        let summary = self.summary(&outcomes, &findings, &coverage).await;
        Ok(Verdict { withdrawn, ..Verdict::new(summary, findings, self.reviewer.agent.model().clone(), coverage) })
    }

    /// The first question goes alone until the model answers. The provider's cache then serves the other.
    async fn read(&self, batch: &Batch) -> Result<Vec<Outcome>, Stop> {
        let _turn = self.batches_at_once.acquire().await;
        let Some((first, rest)) = batch.questions.split_first() else { return Ok(Vec::new()) };
        let answered = CancellationToken::new();
        let mut leading = Box::pin(self.ask(batch, first, answered.clone()));
        let others = || join_all(rest.iter().map(|question| self.ask(batch, question, CancellationToken::new())));
        let (first, rest) = match answered.run_until_cancelled(&mut leading).await {
            None => future::join(leading, others()).await,
            Some(first @ Ok(Ok(_))) => (first, others().await),
            // The others would meet the same refusal, and the batch's files have failed either way.
            Some(failed) => (failed, Vec::new()),
        };
        let outcomes = std::iter::once(first).chain(rest).collect::<Result<_, _>>()?;
        let (done, total) = (self.batches_read.fetch_add(1, Ordering::Relaxed) + 1, self.plan.batches.len());
        if total > 1 {
            (self.reviewer.cx.progress)(Progress::PacksRead(done, total));
        }
        Ok(outcomes)
    }

    async fn ask(&self, batch: &Batch, question: &Question, answered: CancellationToken) -> Result<Outcome, Stop> {
        let _turn = self.questions_at_once.acquire().await;
        let (plan, ReviewContext { store, progress, .. }) = (&self.plan, self.reviewer.cx);
        let (name, system, material) = (question.name().to_owned() + &batch.label, &*plan.system, batch.material());
        let key = || digest::of([system, &material, &question.text].join("\0"));
        let scan_key = plan.request.scan.is_some().then(key);
        if let Some(key) = &scan_key
            && let Some(report) = store.scan_report(key)?.and_then(|kept| serde_json::from_str(&kept).ok())
        {
            progress(Progress::ConversationEnded(&name));
            return Ok(Ok(report));
        }
        let images = if question.has_images() { &plan.request.shown.images[..] } else { &[] };
        let prompt =
            Prompt { system, material, question: question.text.clone(), images, ending: TurnEnd::Call("report") };
        let mut tools = ReviewTools::new(plan, self.shell);
        let failure = self.failure(self.reviewer.converse(&name, prompt, &mut tools, answered).await)?;
        let report = tools
            .report
            .map(|report| Report { withdrawn: report.withdrawn.filter(|_| question.may_withdraw()), ..report });
        let outcome = failure.map_or_else(|| report.ok_or_else(|| "The model sent no report.".into()), Err);
        if let (Some(key), Ok(report)) = (&scan_key, &outcome) {
            store.keep_scan_report(key, &serde_json::to_string(report).map_err(Error::bug)?)?;
        }
        Ok(outcome)
    }

    /// Why a conversation failed, if it did. A stop that ends the whole review is passed on.
    fn failure(&self, ended: Result<String, Stop>) -> Result<Option<String>, Stop> {
        let reason = match ended {
            Ok(_) => return Ok(None),
            Err(Stop::Budget(budget)) if self.plan.request.accepts_partial => budget_spent(budget).to_string(),
            Err(stop @ (Stop::Budget(_) | Stop::Quota { .. })) if self.plan.request.scan.is_none() => return Err(stop),
            Err(stop) => stop.to_string(),
        };
        Ok(Some(text::one_line(&reason)))
    }

    async fn anchor(&self, outcomes: &[Vec<Outcome>]) -> Result<Vec<Candidate>> {
        let (plan, mut findings) = (Arc::clone(&self.plan), Vec::new());
        for (batch, outcomes) in plan.batches.iter().zip(outcomes) {
            for (question, report) in batch.questions.iter().zip(outcomes) {
                findings.extend(report.iter().flat_map(|report| &report.findings).map(|one| one.unanchored(question)));
            }
        }
        blocking(move || candidate::anchored(&plan, findings)).await?
    }

    async fn fact_checked(&self, candidates: Vec<Candidate>) -> Result<Vec<Candidate>, Stop> {
        let plan = Arc::clone(&self.plan);
        let checks = blocking(move || FactCheck::all(&plan, candidates)).await??;
        (self.reviewer.cx.progress)(Progress::Expected(checks.iter().filter(|one| one.has_work(&self.plan)).count()));
        let is_only = checks.len() == 1;
        let name = |number: u32| if is_only { "fact check".into() } else { format!("fact check {number}") };
        let checks = checks.into_iter().zip(1..).map(|(check, number)| self.fact_check(name(number), check));
        Ok(try_join_all(checks).await?.into_iter().flatten().collect())
    }

    /// It can only remove findings, so if it fails they all stand.
    async fn fact_check(&self, name: String, mut check: FactCheck) -> Result<Vec<Candidate>, Stop> {
        if check.has_work(&self.plan) {
            let _turn = self.batches_at_once.acquire().await;
            let ended = self.reviewer.converse(&name, check.prompt(), &mut check, CancellationToken::new()).await;
            if self.failure(ended)?.is_some() {
                check.forget_answer();
            }
        }
        Ok(check.into_remaining(&self.plan))
    }

    /// A finding that no report withdraws stays open.
    fn open_and_withdrawn(&self, outcomes: &[Vec<Outcome>]) -> (Vec<Finding>, Vec<Finding>) {
        let earlier = &self.plan.selection.earlier;
        let ids: Vec<_> = earlier.iter().map(|one| one.finding.id.as_str()).collect();
        let references = outcomes.iter().flatten().flatten().flat_map(|report| report.withdrawn.iter().flatten());
        let withdrawn: BTreeSet<_> = references.filter_map(|reference| reference.position(&ids)).collect();
        let those = |are_withdrawn: bool| {
            let open = earlier.iter().enumerate().filter(|(_, one)| one.is_open);
            open.filter(|(at, _)| withdrawn.contains(at) == are_withdrawn).map(|(_, one)| one.finding.clone()).collect()
        };
        (those(false), those(true))
    }

    /// A file counts as reviewed only if every conversation on every part of it has reported.
    fn coverage(&self, outcomes: &[Vec<Outcome>]) -> Coverage {
        let mut failures = BTreeMap::new();
        // In reverse, so that each file is left with its first failure.
        for (batch, outcomes) in self.plan.batches.iter().zip(outcomes).rev() {
            let reason = outcomes.iter().find_map(|outcome| outcome.as_ref().err());
            failures.extend(batch.paths.iter().filter_map(|path| Some((path, reason?))));
        }
        let mut coverage = self.plan.selection.coverage.clone();
        for path in self.plan.selection.files.iter().map(|file| &file.path) {
            match failures.get(path) {
                Some(reason) => coverage.failed.push(Unread::new(path, *reason)),
                None => coverage.reviewed.push(path.clone()),
            }
        }
        coverage.reviewed.sort();
        coverage
    }

    /// The words of the conversation that saw the most, or of one for each batch.
    async fn summary(&self, outcomes: &[Vec<Outcome>], findings: &[Finding], coverage: &Coverage) -> String {
        let mut notes: Vec<&str> = Vec::new();
        for (batch, outcomes) in self.plan.batches.iter().zip(outcomes) {
            match outcomes.iter().flatten().map(|report| report.summary.trim()).find(|note| !note.is_empty()) {
                Some(note) if batch.is_whole_change => notes = vec![note],
                Some(note) if !notes.contains(&note) => notes.push(note),
                _ => {}
            }
        }
        if notes.is_empty() {
            return self.summary_without_notes(coverage).to_owned();
        }
        let mut summary = notes.join("\n");
        if self.plan.request.scan.as_ref().is_some_and(|scan| !scan.no_summary) && coverage.failed.is_empty() {
            (self.reviewer.cx.progress)(Progress::Expected(1));
            let prompt = prompt::scan_summary(&summary, findings);
            let summed_up = self.reviewer.converse("summary", prompt, &mut NoTools, CancellationToken::new()).await;
            summary = summed_up.ok().filter(|words| !words.trim().is_empty()).unwrap_or(summary);
        }
        text::clip(&summary, MAX_SUMMARY).into_owned()
    }

    fn summary_without_notes(&self, coverage: &Coverage) -> &str {
        match &self.plan.request.earlier {
            _ if !coverage.failed.is_empty() => "The review is incomplete.",
            Some(earlier) if !coverage.reviewed.is_empty() => &earlier.verdict.summary,
            _ if !coverage.reviewed.is_empty() => "The reviewer gave no summary.",
            _ if !coverage.skipped.is_empty() => "Every file was skipped, so no model has read this change.",
            _ => "There is nothing to review.",
        }
    }
}

fn budget_spent(budget: Budget) -> Error {
    let (is_daily, is_tokens, budget) =
        (budget.is_daily(), matches!(budget, Budget::TaskTokens(_)), budget.to_string());
    if is_daily { ReviewError::DaySpent { budget } } else { ReviewError::BudgetSpent { budget, is_tokens } }.into()
}

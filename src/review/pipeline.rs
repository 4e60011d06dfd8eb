//! Works through an agenda, and comes to a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join, join_all, try_join_all};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::agenda::{Agenda, Desk};
use super::conversation::Conversation;
use super::merge::{self, Raised};
use super::sitting::{Pass, Sitting};
use super::tools::{FactCheckTools, LensTools, NoTools, Report};
use super::{Assignment, Depth, Journal, Reviewer, Scan, prompt};
use crate::agent::{Stop, TurnEnd};
use crate::error::{Error, Result};
use crate::git::change::ObjectReader;
use crate::text;
use crate::workflow::verdict::{Coverage, Finding, Unread, Verdict};

const MAX_SUMMARY: usize = 2_000;
const MAX_SUMMARY_INPUT: usize = 40_000;

impl Reviewer<'_> {
    /// A model's failure fails the files that it was to read. Only a spent budget or quota, or the engine, gives an error.
    pub async fn review(&self, assignment: &Assignment) -> Result<Verdict, Stop> {
        Run::prepare(self, assignment, None).await?.verdict().await
    }

    /// Reviews the files in `to` as if they were new. `from` is a commit with no files.
    ///
    /// A spent budget or quota fails the files that are left, and the journal lets the next scan go on from there.
    pub async fn scan(&self, assignment: &Assignment, scan: &Scan, journal: &dyn Journal) -> Result<Verdict, Stop> {
        Run::prepare(self, assignment, Some((scan, journal))).await?.verdict().await
    }
}

/// A lens's report, or why there is none.
type Outcome = Result<Report, String>;

struct Run<'a> {
    reviewer: &'a Reviewer<'a>,
    agenda: Arc<Agenda>,
    scan: Option<(&'a Scan, &'a dyn Journal)>,
    packs_at_once: Semaphore,
    passes_at_once: Semaphore,
}

impl<'a> Run<'a> {
    async fn prepare(
        reviewer: &'a Reviewer<'a>,
        assignment: &Assignment,
        scan: Option<(&'a Scan, &'a dyn Journal)>,
    ) -> Result<Self> {
        let desk = Desk {
            repo: reviewer.repo.clone(),
            settings: reviewer.settings.clone(),
            folders: reviewer.folders.clone(),
            held: reviewer.agent.keys().held().await.clone(),
            context_tokens: reviewer.agent.context_tokens(),
        };
        let (assignment, options) = (assignment.clone(), scan.map(|(scan, _)| scan.clone()));
        let agenda = blocking(move || desk.agenda(assignment, options.as_ref())).await?;
        // Calls under way can't be taken back, so under a limit they amount to a tenth of it, or to one call.
        let largest = agenda.sittings.iter().map(Sitting::tokens).max().unwrap_or(0) + agenda.system.len() as u64;
        let pace = scan.map_or(u64::MAX, |(scan, _)| scan.max_tokens / 10 / largest);
        let permits = |count: u64| Semaphore::new(count.clamp(1, u16::MAX.into()) as usize);
        let packs_at_once = permits(pace.min(reviewer.settings.parallel.get() as u64));
        Ok(Self { reviewer, agenda: Arc::new(agenda), scan, packs_at_once, passes_at_once: permits(pace) })
    }

    async fn verdict(&self) -> Result<Verdict, Stop> {
        let Agenda { sittings, assignment, .. } = &*self.agenda;
        self.reviewer.watcher.expect(sittings.iter().map(|sitting| sitting.passes.len()).sum());
        let outcomes = try_join_all((0..sittings.len()).map(|pack| self.sit(pack))).await?;

        let mut raised = merge::without_dismissed(self.anchor(&outcomes).await?, &assignment.dismissed);
        if self.scan.is_none_or(|(scan, _)| scan.merge) {
            raised = merge::merged(raised);
        }
        raised.retain(|raised| raised.what.severity.blocks() || assignment.depth == Depth::Full);
        let checked = self.fact_checked(raised).await?;
        let mut findings = merge::with_open_blockers(checked, self.open_blockers(&outcomes).into_iter());
        findings.extend_from_slice(&self.agenda.secrets);
        merge::sort(&mut findings);

        let coverage = self.coverage(&outcomes);
        let summary = self.summary(&outcomes, &findings, &coverage).await;
        Ok(Verdict::new(summary, findings, self.reviewer.agent.model().clone(), coverage))
    }

    /// The first lens goes alone until the model answers. The provider's cache then serves the others.
    async fn sit(&self, pack: usize) -> Result<Vec<Outcome>, Stop> {
        let _turn = self.packs_at_once.acquire().await;
        let Some((first, rest)) = self.agenda.sittings[pack].passes.split_first() else { return Ok(Vec::new()) };
        let answered = CancellationToken::new();
        let mut leading = Box::pin(self.pass(pack, first, answered.clone()));
        let others = || join_all(rest.iter().map(|pass| self.pass(pack, pass, CancellationToken::new())));
        let (first, rest) = match answered.run_until_cancelled(&mut leading).await {
            None => join(leading, others()).await,
            Some(first @ Ok(Ok(_))) => (first, others().await),
            // The others would meet the same refusal, and the pack's files have failed either way.
            Some(failed) => (failed, Vec::new()),
        };
        std::iter::once(first).chain(rest).collect()
    }

    async fn pass(&self, pack: usize, pass: &Pass, answered: CancellationToken) -> Result<Outcome, Stop> {
        let _turn = self.passes_at_once.acquire().await;
        let Reviewer { repo, shell, watcher, .. } = *self.reviewer;
        let conversation = Conversation {
            name: self.name(&pass.lens, pack),
            system: &self.agenda.system,
            material: self.agenda.sittings[pack].brief(),
            question: pass.concern.clone(),
            ending: TurnEnd::Call("report"),
            answered,
        };
        let journal = self.scan.map(|(_, journal)| (journal, self.key(&conversation)));
        if let Some((journal, key)) = &journal
            && let Some(report) = journal.recall(key)?.and_then(|kept| serde_json::from_str(&kept).ok())
        {
            watcher.ended(&conversation.name);
            return Ok(Ok(report));
        }
        let mut tools = LensTools { repo, agenda: &self.agenda, shell, may_withdraw: pass.may_withdraw, report: None };
        let ended = self.survive(self.reviewer.converse(conversation, &mut tools).await)?;
        let outcome = ended.and_then(|_| tools.report.ok_or_else(|| "The model sent no report.".to_owned()));
        if let (Some((journal, key)), Ok(report)) = (&journal, &outcome) {
            journal.keep(key, &serde_json::to_string(report).map_err(Error::bug)?)?;
        }
        Ok(outcome)
    }

    /// Sorts the stops that end the review from those that only end a conversation.
    fn survive(&self, ended: Result<String, Stop>) -> Result<Result<String, String>, Stop> {
        match ended {
            Err(stop @ (Stop::Budget(_) | Stop::Quota { .. })) if self.scan.is_none() => Err(stop),
            other => Ok(other.map_err(|stop| text::one_line(&stop.to_string()))),
        }
    }

    fn name(&self, step: &str, pack: usize) -> String {
        if self.agenda.sittings.len() == 1 { step.to_owned() } else { format!("{step}, pack {}", pack + 1) }
    }

    fn key(&self, Conversation { system, material, question, .. }: &Conversation<'_>) -> String {
        hex::encode(Sha256::digest([*system, material, question].join("\0")))
    }

    async fn anchor(&self, outcomes: &[Vec<Outcome>]) -> Result<Vec<Raised<Finding>>> {
        let mut claims = Vec::new();
        for (pack, (sitting, outcomes)) in self.agenda.sittings.iter().zip(outcomes).enumerate() {
            for (pass, report) in sitting.passes.iter().zip(outcomes) {
                let findings = report.iter().flat_map(|report| &report.findings);
                claims.extend(findings.map(|claim| Raised { what: (claim.clone(), pass.lens.clone()), pack }));
            }
        }
        let (repo, agenda) = (self.reviewer.repo.clone(), Arc::clone(&self.agenda));
        blocking(move || merge::anchored(&ObjectReader::open(&repo)?, &agenda, claims)).await
    }

    /// A diff can't disprove a finding about a file that is not in it, so such a finding stands.
    async fn fact_checked(&self, raised: Vec<Raised<Finding>>) -> Result<Vec<Finding>, Stop> {
        let (mut by_pack, mut unchecked) = (BTreeMap::<usize, Vec<Finding>>::new(), Vec::new());
        for Raised { what: finding, pack } in raised {
            let is_shown = self.agenda.sittings[pack].paths.contains(&finding.path);
            if is_shown { by_pack.entry(pack).or_default() } else { &mut unchecked }.push(finding);
        }
        self.reviewer.watcher.expect(by_pack.len());
        let checked = try_join_all(by_pack.into_iter().map(|(pack, findings)| self.fact_check(pack, findings))).await?;
        Ok(checked.into_iter().flatten().chain(unchecked).collect())
    }

    /// It can only remove findings, so if it fails they all stand.
    async fn fact_check(&self, pack: usize, findings: Vec<Finding>) -> Result<Vec<Finding>, Stop> {
        let _turn = self.packs_at_once.acquire().await;
        let conversation = Conversation {
            name: self.name("fact check", pack),
            system: prompt::FACT_CHECK,
            material: format!("# The diff\n\n{}", self.agenda.sittings[pack].diff),
            question: format!("# The findings\n\n{}", prompt::numbered(&findings)),
            ending: TurnEnd::Call("discard"),
            answered: CancellationToken::new(),
        };
        let mut tools = FactCheckTools { shown: findings.len(), discarded: Vec::new() };
        if self.survive(self.reviewer.converse(conversation, &mut tools).await)?.is_err() {
            return Ok(findings);
        }
        Ok(findings
            .into_iter()
            .zip(1..)
            .filter(|(_, number)| !tools.discarded.contains(number))
            .map(|(kept, _)| kept)
            .collect())
    }

    /// Silence is not withdrawal.
    fn open_blockers(&self, outcomes: &[Vec<Outcome>]) -> Vec<Finding> {
        let earlier = &self.agenda.earlier_blockers;
        let ids: Vec<_> = earlier.iter().map(|prior| prior.finding.id.as_str()).collect();
        let references = outcomes.iter().flatten().flatten().flat_map(|report| report.withdrawn.iter().flatten());
        let withdrawn: BTreeSet<_> = references.filter_map(|reference| reference.position(&ids)).collect();
        let open =
            earlier.iter().enumerate().filter(|(position, prior)| prior.is_open && !withdrawn.contains(position));
        open.map(|(_, prior)| prior.finding.clone()).collect()
    }

    /// A file counts as reviewed only if every lens has read every piece of it.
    fn coverage(&self, outcomes: &[Vec<Outcome>]) -> Coverage {
        let mut failures: BTreeMap<&str, &str> = BTreeMap::new();
        for (sitting, outcomes) in self.agenda.sittings.iter().zip(outcomes) {
            if let Some(reason) = outcomes.iter().find_map(|outcome| outcome.as_ref().err()) {
                for path in &sitting.paths {
                    failures.entry(path).or_insert(reason);
                }
            }
        }
        let mut coverage = self.agenda.coverage.clone();
        for path in self.agenda.files.iter().map(|file| &file.path) {
            match failures.get(path.as_str()) {
                Some(reason) => coverage.failed.push(Unread::new(path, *reason)),
                None => coverage.reviewed.push(path.clone()),
            }
        }
        coverage.reviewed.sort();
        coverage
    }

    /// The words of the lens that saw the most, or of one lens for each pack.
    async fn summary(&self, outcomes: &[Vec<Outcome>], findings: &[Finding], coverage: &Coverage) -> String {
        let mut notes: Vec<&str> = Vec::new();
        for (sitting, outcomes) in self.agenda.sittings.iter().zip(outcomes) {
            let note = outcomes.iter().flatten().map(|report| report.summary.trim()).find(|note| !note.is_empty());
            match note {
                Some(note) if sitting.is_whole_change => notes = vec![note],
                Some(note) if !notes.contains(&note) => notes.push(note),
                _ => {}
            }
        }
        if notes.is_empty() {
            return self.summary_without_notes(coverage);
        }
        let notes = notes.join("\n");
        let wants_more = self.scan.is_some_and(|(scan, _)| scan.summary) && coverage.failed.is_empty();
        let summary = if wants_more { self.sum_up_scan(&notes, findings).await } else { None };
        text::clip(&summary.unwrap_or(notes), MAX_SUMMARY).into_owned()
    }

    fn summary_without_notes(&self, coverage: &Coverage) -> String {
        match &self.agenda.assignment.earlier {
            _ if !coverage.failed.is_empty() => "The review is incomplete.".into(),
            Some(earlier) if !coverage.reviewed.is_empty() => earlier.verdict.summary.clone(),
            _ if !coverage.reviewed.is_empty() => "The reviewer gave no summary.".into(),
            _ if !coverage.skipped.is_empty() => "Every file was skipped, so no model has read this change.".into(),
            _ => "There is nothing to review.".into(),
        }
    }

    async fn sum_up_scan(&self, notes: &str, findings: &[Finding]) -> Option<String> {
        self.reviewer.watcher.expect(1);
        let conversation = Conversation {
            name: "summary".into(),
            system: prompt::SCAN_SUMMARY,
            material: format!("# The reviewers' notes\n\n{}", text::clip(notes, MAX_SUMMARY_INPUT / 4)),
            question: format!(
                "# The {} findings\n\n{}",
                findings.len(),
                text::clip(&prompt::numbered(findings), MAX_SUMMARY_INPUT)
            ),
            ending: TurnEnd::Reply,
            answered: CancellationToken::new(),
        };
        self.reviewer.converse(conversation, &mut NoTools).await.ok().filter(|summary| !summary.trim().is_empty())
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}

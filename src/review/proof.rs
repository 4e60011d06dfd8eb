//! Runs the commands that are to prove blockers: when they are reported, and again in each later round.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use super::anchor::squeeze;
use super::context::Shell;
use super::identity::is_dismissed;
use super::report::ReportedFinding;
use super::request::ReviewRequest;
use super::round::EarlierFinding;
use crate::sandbox::{CommandEnd, CommandOutput, ShellCommand};
use crate::secrets::{MASK_START, Masker};
use crate::text;
use crate::workflow::verdict::{Dismissed, Finding, Proof};

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// A proof is kept in the log and in a PR's review, so both of its parts are short.
const MAX_COMMAND: usize = 4_000;
const MAX_OUTPUT: usize = 1_500;
/// How often one conversation is sent back with the results of its proofs.
const MAX_ANSWERS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Failed,
    Passed,
    /// It did not run, or not to its end.
    Broken,
}

struct Run {
    ending: Ending,
    /// Not yet masked.
    output: String,
}

impl Run {
    /// With a mask in the place of a value, it is no longer the command that showed the fault.
    async fn of(command: &str, shell: &dyn Shell) -> Self {
        if command.contains(MASK_START) {
            return Self { ending: Ending::Broken, output: HOLDS_A_SECRET.into() };
        }
        let command = ShellCommand { timeout: TIME_LIMIT, ..command.into() };
        let CommandOutput { end, output } = match shell.run_in_clean_checkout(&command).await {
            Ok(ran) => ran,
            Err(why) => return Self { ending: Ending::Broken, output: format!("{why}\n[not run]") },
        };
        let (ending, note) = match end {
            CommandEnd::Exited(0) => (Ending::Passed, "exit status 0".into()),
            // The shell could not find the program, or could not start it.
            CommandEnd::Exited(status @ (126 | 127)) => (Ending::Broken, format!("exit status {status}")),
            CommandEnd::Exited(status) => (Ending::Failed, format!("exit status {status}")),
            CommandEnd::Stalled | CommandEnd::TimedOut => (Ending::Broken, "timed out".into()),
            CommandEnd::Lost => (Ending::Broken, "not run to its end".into()),
        };
        Self { ending, output: format!("{}\n[{note}]", output.trim_end()) }
    }

    /// Masked before it is cut, so that no half of a secret is left.
    fn shown(&self, masker: &Masker) -> String {
        text::clip(&masker.mask_text(self.output.trim_start_matches('\n')), MAX_OUTPUT).into()
    }
}

/// The proofs of one conversation.
#[derive(Default)]
pub struct Prover {
    /// By command. The reviewer has seen each of those that failed.
    runs: BTreeMap<String, Run>,
    /// The blockers whose proofs showed nothing, as the reviewer was told.
    doubted: Vec<ReportedFinding>,
    /// The messages of those that first came with no proof.
    never_tried: BTreeSet<String>,
    answers: usize,
}

impl Prover {
    /// Marks each blocker as proven or unsure. Returns what the reviewer has to see before its report counts.
    pub async fn judge(
        &mut self,
        findings: &mut [ReportedFinding],
        shell: &dyn Shell,
        masker: &Masker,
    ) -> Result<Option<String>, String> {
        if findings.iter().flat_map(|finding| &finding.proof).any(|command| command.len() > MAX_COMMAND) {
            return Err(format!("A proof is over the limit of {MAX_COMMAND} bytes. Send the whole report again."));
        }
        let (mut news, mut doubted) = (String::new(), Vec::new());
        for (finding, number) in findings.iter_mut().zip(1_u32..).filter(|(finding, _)| finding.severity.blocks()) {
            let was_doubted = self.was_doubted(finding);
            let Some(command) = finding.proof.clone().filter(|command| !command.trim().is_empty()) else {
                self.never_tried.extend((!was_doubted).then(|| finding.message.clone()));
                finding.unsure = finding.unsure.max(Some(was_doubted));
                continue;
            };
            // No proof counts unless the reviewer can still be shown its output.
            let is_new = !self.runs.contains_key(&command) && self.answers < MAX_ANSWERS;
            if is_new {
                self.runs.insert(command.clone(), Run::of(&masker.mask_text(&command), shell).await);
            }
            let Some(run) = self.runs.get(&command) else {
                finding.unsure = finding.unsure.max(Some(was_doubted));
                continue;
            };
            let proof = Proof { command, output: run.shown(masker), not_run: None };
            let output = text::fenced(&proof.output);
            if run.ending == Ending::Failed {
                news.extend(is_new.then(|| format!("The proof of finding {number} failed:\n{output}\n\n")));
                finding.proven = Some(proof);
                continue;
            }
            finding.unsure = Some(true);
            if is_new && !was_doubted {
                let _ = write!(news, "The proof of finding {number} shows nothing:\n{output}\n\n");
            }
            doubted.push(finding.clone());
        }
        self.doubted.extend(doubted);
        self.answers += usize::from(!news.is_empty());
        Ok((!news.is_empty()).then(|| news + ADVICE))
    }

    /// A report that is sent again may reword a finding, or quote it differently.
    fn was_doubted(&self, finding: &ReportedFinding) -> bool {
        let is_reworded = |one: &ReportedFinding| {
            let (then, now) = (squeeze(&one.quote), squeeze(&finding.quote));
            (then.contains(&now) || now.contains(&then)) && !self.never_tried.contains(&finding.message)
        };
        self.doubted.iter().any(|one| one.path == finding.path && (one.message == finding.message || is_reworded(one)))
    }
}

const HOLDS_A_SECRET: &str = "The command holds what looks like a secret, or a mask, so it can't be kept for later \
    rounds. Build that value at run time, from shorter pieces.\n[not run]";

const ADVICE: &str = "Your report does not count yet. Send all of it again. Where a proof failed because of the fault, \
    keep the finding and its proof as they are. Where it failed for another reason, or shows nothing, mend the proof or \
    take the finding back. A blocker whose proof still shows nothing will count as unsure.";

/// How the proofs of the last round's blockers fare on the new commit, by their commands.
#[derive(Default)]
pub struct Reruns(BTreeMap<String, Run>);

impl Reruns {
    pub async fn of(request: &ReviewRequest, dismissed: &Dismissed, shell: Option<&dyn Shell>) -> Self {
        let (Some(shell), Some(earlier)) = (shell, &request.earlier) else { return Self::default() };
        let blockers = earlier.verdict.blockers.iter().chain(&earlier.verdict.withdrawn);
        let proofs = blockers.filter(|one| !is_dismissed(dismissed, one)).filter_map(|one| one.proof.as_ref());
        let mut runs = BTreeMap::new();
        for command in BTreeSet::from_iter(proofs.map(|proof| &proof.command)) {
            runs.insert(command.clone(), Run::of(command, shell).await);
        }
        Self(runs)
    }

    /// Only a pass closes a proven blocker, and only a real run replaces the output that proved it.
    pub fn apply(&self, EarlierFinding { finding, is_open }: &mut EarlierFinding, masker: &Masker) {
        if let Some(proof) = &mut finding.proof
            && let Some(run) = self.0.get(&proof.command)
        {
            *is_open = run.ending != Ending::Passed;
            match run.ending {
                Ending::Broken => proof.not_run = Some(run.shown(masker)),
                Ending::Failed | Ending::Passed => (proof.output, proof.not_run) = (run.shown(masker), None),
            }
        }
    }

    /// The blockers that earlier rounds took back, and whose proofs still don't pass.
    pub fn withdrawn(&self, request: &ReviewRequest, dismissed: &Dismissed, masker: &Masker) -> Vec<Finding> {
        let rerun = |finding: &Finding| {
            let mut one = EarlierFinding { finding: finding.clone(), is_open: !is_dismissed(dismissed, finding) };
            self.apply(&mut one, masker);
            one.is_open.then_some(one.finding)
        };
        request.earlier.iter().flat_map(|earlier| &earlier.verdict.withdrawn).filter_map(rerun).collect()
    }
}

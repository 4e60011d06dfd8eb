//! What a later round takes over from the last one: the files that need no second look, and the open findings.

use std::collections::{BTreeMap, BTreeSet};

use super::anchor::QuoteIndex;
use super::content::{Choice, by_content};
use super::diff::{CONTEXT_LINES, FileDiff};
use super::request::ReviewRequest;
use super::{identity, join, secrets};
use crate::error::Result;
use crate::git::change::{Delta, LineKind, ObjectReader};
use crate::secrets::Masker;
use crate::workflow::Commit;
use crate::workflow::verdict::{Dismissed, Finding, Rounds, Side};

/// Shorter code, such as `return None`, turns up in other files by chance.
const DISTINCTIVE_BYTES: usize = 20;

pub type Deltas = BTreeMap<String, Delta>;

pub fn by_path(deltas: Vec<Delta>) -> Deltas {
    deltas.into_iter().map(|delta| (delta.path().to_owned(), delta)).collect()
}

/// How much of a file's change is still to be read.
pub enum Unseen {
    All,
    Only(Delta),
    Nothing,
}

/// A finding of the last round, at its present line.
#[derive(Clone, Debug)]
pub struct EarlierFinding {
    pub finding: Finding,
    /// Its code is still there, or its proof has yet to pass.
    pub is_open: bool,
}

/// In a first round it has read nothing, and has no findings.
pub struct LastRound<'a> {
    objects: &'a ObjectReader,
    masker: &'a Masker,
    request: &'a ReviewRequest,
    now: &'a Deltas,
    /// The part of the earlier change that was read.
    reviewed: Deltas,
    /// The earlier head, and what has changed since by old path. `None` if a forced push has lost that head.
    since: Option<(&'a Commit, Deltas)>,
}

impl<'a> LastRound<'a> {
    pub fn load(
        objects: &'a ObjectReader,
        masker: &'a Masker,
        request: &'a ReviewRequest,
        now: &'a Deltas,
    ) -> Result<Self> {
        let mut round = Self { objects, masker, request, now, reviewed: Deltas::new(), since: None };
        if let Some(Rounds { from, head, verdict, .. }) = &request.earlier
            && request.repo.resolve(from.as_str())?.and(request.repo.resolve(head.as_str())?).is_some()
        {
            let read: BTreeSet<_> = verdict.coverage.reviewed.iter().collect();
            round.reviewed = by_path(objects.deltas(from, head)?);
            round.reviewed.retain(|path, _| read.contains(path));
            let since = objects.deltas(head, &request.to)?.into_iter();
            let since = since.filter_map(|delta| Some((delta.old.as_ref()?.path.clone(), delta)));
            round.since = Some((head, since.collect()));
        }
        Ok(round)
    }

    pub fn unseen(&self, now: &Delta) -> Result<Unseen> {
        let Some(then) = self.reviewed.get(now.path()) else { return Ok(Unseen::All) };
        Ok(if then == now {
            Unseen::Nothing
        } else if then.old == now.old {
            Unseen::Only(Delta { old: then.new.clone(), new: now.new.clone() })
        } else if self.objects.edit(then, CONTEXT_LINES)? == self.objects.edit(now, CONTEXT_LINES)? {
            // The same lines in another place are another change, so the lines around them count too.
            Unseen::Nothing
        } else {
            // The base has changed this file too, and its lines must not pass for the author's.
            Unseen::All
        })
    }

    /// The changes that the author has taken back. They are news, though they no longer differ from the base.
    pub fn undone(&self) -> Result<Vec<Delta>> {
        let mut undone = Vec::new();
        for (path, then) in self.reviewed.iter().filter(|(path, _)| !self.now.contains_key(*path)) {
            let first_path = then.old.as_ref().map_or(path, |old| &old.path);
            if self.objects.version(&self.request.to, first_path)? == then.old && !self.now.contains_key(first_path) {
                undone.push(Delta { old: then.new.clone(), new: then.old.clone() });
            }
        }
        Ok(undone)
    }

    /// Each place of the blockers, and then the places of the suggestions whose code is still there.
    pub fn findings(&self, dismissed: &Dismissed) -> Result<Vec<EarlierFinding>> {
        let follow = |finding: Finding| {
            // A review that an earlier release stored may quote a secret.
            let finding = &Finding { quote: self.masker.mask_text(&finding.quote), ..finding };
            let moved = self.follow(finding)?;
            Ok(EarlierFinding { is_open: moved.is_some(), finding: moved.unwrap_or_else(|| finding.clone()) })
        };
        let all = self.request.earlier.iter().flat_map(|earlier| earlier.verdict.findings());
        let due = all.filter(|one| !secrets::is_from_scanner(one) && !identity::is_dismissed(dismissed, one));
        let mut findings = due.cloned().flat_map(join::places).map(follow).collect::<Result<Vec<_>>>()?;
        self.follow_into_other_files(&mut findings)?;
        for lost in findings.iter_mut().filter(|one| !one.is_open && one.finding.proof.is_some()) {
            let renamed = self.since.as_ref().and_then(|(_, since)| since.get(&lost.finding.path));
            lost.finding.path = renamed.map_or(&*lost.finding.path, Delta::path).to_owned();
            (lost.finding.line, lost.is_open) = (None, true);
        }
        findings.retain(|one| one.is_open || one.finding.severity.blocks());
        Ok(findings)
    }

    /// Code that is cut from one file and pasted into another has not changed.
    fn follow_into_other_files(&self, findings: &mut [EarlierFinding]) -> Result<()> {
        let is_lost = |EarlierFinding { finding, is_open }: &EarlierFinding| {
            !is_open && finding.side == Side::New && finding.quote.trim().len() >= DISTINCTIVE_BYTES
        };
        for (path, now) in self.now {
            if !findings.iter().any(is_lost) {
                break;
            }
            let old = self.since.as_ref().map_or(Ok(None), |(head, _)| self.objects.version(head, path))?;
            if old == now.new {
                continue;
            }
            let since = Delta { old, new: now.new.clone() };
            let Choice::Read(diff) = by_content(self.objects, self.masker, &since)? else { continue };
            let index = QuoteIndex::new(&diff);
            for EarlierFinding { finding, is_open } in findings.iter_mut().filter(|one| is_lost(one)) {
                if let Some(line) = index.changed_line_with(&finding.quote, Side::New, None) {
                    (finding.path, finding.line, *is_open) = (path.clone(), Some(line), true);
                }
            }
        }
        Ok(())
    }

    /// The finding where its code now stands, or `None` if that code has changed.
    fn follow(&self, finding: &Finding) -> Result<Option<Finding>> {
        let load = |delta: &Delta| FileDiff::load(self.objects, self.masker, delta);
        let search =
            |diff: &FileDiff| QuoteIndex::new(diff).changed_line_with(&finding.quote, finding.side, finding.line);
        let since = match &self.since {
            Some((_, since)) if !since.contains_key(&finding.path) && finding.side == Side::New => {
                return Ok(Some(finding.clone()));
            }
            Some((_, since)) => since.get(&finding.path),
            None => None,
        };
        let path = since.map_or(finding.path.as_str(), Delta::path);
        let moved = |line| Finding { path: path.into(), line, ..finding.clone() };
        let line = match (finding.line, finding.side, since) {
            // With no line, no edit can be told to be its mend. It ends with its file, or when it is withdrawn.
            (None, _, _) => return Ok(since.is_none_or(|since| since.new.is_some()).then(|| moved(None))),
            (_, Side::Old, _) => self.now.get(path).map(load).transpose()?.as_ref().and_then(search),
            (Some(line), Side::New, Some(since)) => {
                let diff = load(since)?;
                shifted(&diff, line, &finding.quote).or_else(|| search(&diff))
            }
            (_, Side::New, None) => {
                search(&load(&Delta { old: None, new: self.objects.version(&self.request.to, path)? })?)
            }
        };
        Ok(line.is_some().then(|| moved(line)))
    }
}

/// The new number of an old line, if the code that starts there is untouched but for blank lines.
fn shifted(diff: &FileDiff, line: u32, code: &str) -> Option<u32> {
    let end = line + code.lines().count().max(1) as u32;
    let mut new_line = line;
    for changed in diff.lines() {
        match changed.mark {
            LineKind::Added if changed.old <= line => new_line += 1,
            LineKind::Removed if changed.old < line => new_line -= 1,
            LineKind::Added | LineKind::Removed if changed.old < end && !changed.bytes.trim_ascii().is_empty() => {
                return None;
            }
            _ => {}
        }
    }
    Some(new_line)
}

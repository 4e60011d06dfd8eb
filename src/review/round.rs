//! What a later round takes over from the last one: the files that need no second look, and the open blockers.

use std::collections::{BTreeMap, BTreeSet};

use super::anchor::Index;
use super::content::{Choice, by_content};
use super::diff::{CONTEXT_LINES, FileDiff};
use super::{Assignment, Earlier, secrets};
use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{Delta, LineKind, ObjectReader};
use crate::secrets::Masker;
use crate::workflow::Commit;
use crate::workflow::verdict::{Finding, Side};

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

/// A blocker of the last round, at its present line.
#[derive(Clone, Debug)]
pub struct Prior {
    pub finding: Finding,
    /// Its code is still there.
    pub is_open: bool,
}

pub struct LastRound<'a> {
    changes: &'a ObjectReader,
    masker: &'a Masker,
    earlier: &'a Earlier,
    to: &'a Commit,
    now: &'a Deltas,
    /// The part of the earlier change that was read.
    reviewed: Deltas,
    /// From the earlier head to this one, by old path. `None` if a forced push has lost that head.
    since: Option<Deltas>,
}

impl<'a> LastRound<'a> {
    pub fn load(
        repo: &Repo,
        changes: &'a ObjectReader,
        masker: &'a Masker,
        assignment: &'a Assignment,
        now: &'a Deltas,
    ) -> Result<Option<Self>> {
        let Some(earlier) = &assignment.earlier else { return Ok(None) };
        let mut round =
            Self { changes, masker, earlier, to: &assignment.to, now, reviewed: Deltas::new(), since: None };
        if repo.resolve(earlier.from.as_str())?.and(repo.resolve(earlier.head.as_str())?).is_some() {
            let read: BTreeSet<_> = earlier.verdict.coverage.reviewed.iter().collect();
            round.reviewed = by_path(changes.deltas(&earlier.from, &earlier.head)?);
            round.reviewed.retain(|path, _| read.contains(path));
            let since = changes.deltas(&earlier.head, &assignment.to)?.into_iter();
            round.since = Some(since.filter_map(|delta| Some((delta.old.as_ref()?.path.clone(), delta))).collect());
        }
        Ok(Some(round))
    }

    pub fn unseen(&self, now: &Delta) -> Result<Unseen> {
        let Some(then) = self.reviewed.get(now.path()) else { return Ok(Unseen::All) };
        Ok(if then == now {
            Unseen::Nothing
        } else if then.old == now.old {
            Unseen::Only(Delta { old: then.new.clone(), new: now.new.clone() })
        } else if self.changes.edit(then, CONTEXT_LINES)? == self.changes.edit(now, CONTEXT_LINES)? {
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
            if self.changes.version(self.to, first_path)? == then.old && !self.now.contains_key(first_path) {
                undone.push(Delta { old: then.new.clone(), new: then.old.clone() });
            }
        }
        Ok(undone)
    }

    pub fn blockers(&self) -> Result<Vec<Prior>> {
        let follow = |blocker: &Finding| {
            // A review that an earlier release stored may quote a secret.
            let blocker = &Finding { quote: self.masker.mask_text(&blocker.quote), ..blocker.clone() };
            let moved = self.follow(blocker)?;
            Ok(Prior { is_open: moved.is_some(), finding: moved.unwrap_or_else(|| blocker.clone()) })
        };
        let of_lenses = self.earlier.verdict.blockers.iter().filter(|blocker| !secrets::is_from_scanner(blocker));
        let mut blockers = of_lenses.map(follow).collect::<Result<Vec<_>>>()?;
        self.follow_into_other_files(&mut blockers)?;
        Ok(blockers)
    }

    /// Code that is cut from one file and pasted into another has not changed.
    fn follow_into_other_files(&self, blockers: &mut [Prior]) -> Result<()> {
        let is_lost = |Prior { finding, is_open }: &Prior| {
            !is_open && finding.side == Side::New && finding.quote.trim().len() >= DISTINCTIVE_BYTES
        };
        for (path, now) in self.now {
            if !blockers.iter().any(is_lost) {
                break;
            }
            let old = self.since.as_ref().map_or(Ok(None), |_| self.changes.version(&self.earlier.head, path))?;
            if old == now.new {
                continue;
            }
            let Choice::Read(diff) = by_content(self.changes, self.masker, &Delta { old, new: now.new.clone() })?
            else {
                continue;
            };
            let index = Index::new(&diff);
            for Prior { finding, is_open } in blockers.iter_mut().filter(|prior| is_lost(prior)) {
                if let Some(line) = index.changed_line_with(&finding.quote, Side::New, None) {
                    (finding.path, finding.line, *is_open) = (path.clone(), Some(line), true);
                }
            }
        }
        Ok(())
    }

    /// The blocker where its code now stands, or `None` if that code has changed.
    fn follow(&self, blocker: &Finding) -> Result<Option<Finding>> {
        let moved = |path: &str, line: Option<u32>| {
            line.map(|line| Finding { path: path.into(), line: Some(line), ..blocker.clone() })
        };
        let search = |diff: &FileDiff| Index::new(diff).changed_line_with(&blocker.quote, blocker.side, blocker.line);
        let since = match &self.since {
            Some(since) if !since.contains_key(&blocker.path) && blocker.side == Side::New => {
                return Ok(Some(blocker.clone()));
            }
            Some(since) => since.get(&blocker.path),
            None => None,
        };
        let path = since.map_or(blocker.path.as_str(), Delta::path);
        Ok(match (blocker.line, blocker.side, since) {
            // With no line, no edit can be told to be its mend. It ends with its file, or when it is withdrawn.
            (None, _, _) => {
                since.is_none_or(|since| since.new.is_some()).then(|| Finding { path: path.into(), ..blocker.clone() })
            }
            (Some(_), Side::Old, _) => match self.now.get(path) {
                Some(delta) => moved(path, search(&FileDiff::load(self.changes, self.masker, delta)?)),
                None => None,
            },
            (Some(line), Side::New, Some(since)) => {
                let diff = FileDiff::load(self.changes, self.masker, since)?;
                moved(path, shifted(&diff, line, &blocker.quote).or_else(|| search(&diff)))
            }
            (Some(_), Side::New, None) => {
                let whole = Delta { old: None, new: self.changes.version(self.to, path)? };
                moved(path, search(&FileDiff::load(self.changes, self.masker, &whole)?))
            }
        })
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

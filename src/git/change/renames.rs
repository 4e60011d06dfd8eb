//! Finds renames where libgit2 alone would not do: among very many files, and among large binary ones.

use std::collections::{BTreeMap, HashMap};

use git2::{DiffFindOptions, DiffOptions};

use super::{Delta, FileVersion, MAX_SEARCHED_FILES, ObjectReader, listed, with_renames};
use crate::error::Result;
use crate::git::FileKind;
use crate::workflow::Commit;

impl ObjectReader {
    /// Unlike `deltas`, this finds renames in a change of any size: a stored digest must not depend on a limit.
    pub(super) fn all_deltas(&self, from: &Commit, to: &Commit) -> Result<Vec<Delta>> {
        self.with_all_renames(from, to, self.diff(from, to, DiffOptions::new().include_typechange(true))?)
    }

    pub(super) fn with_all_renames(&self, from: &Commit, to: &Commit, diff: git2::Diff<'_>) -> Result<Vec<Delta>> {
        let (mut deltas, others) = self.large_binaries_apart(listed(&diff))?;
        if deltas.is_empty() {
            return Ok(listed(&with_renames(diff)?));
        }
        // To compare them would load them, so only equal ones are renames.
        pair(&mut deltas, |file| file.id);
        deltas.retain(|delta| delta.old.is_some() || delta.new.is_some());
        if !others.is_empty() {
            deltas.extend(listed(&with_renames(self.diff_of(from, to, &others)?)?));
        }
        deltas.sort_by(|one, other| one.path().cmp(other.path()));
        Ok(deltas)
    }

    /// The large binary files that a search for renames would load, and all the others.
    pub(super) fn large_binaries_apart(&self, deltas: Vec<Delta>) -> Result<(Vec<Delta>, Vec<Delta>)> {
        let is_searched = deltas.iter().any(|one| one.old.is_none()) && deltas.iter().any(|one| one.new.is_none());
        let (mut large, mut others) = (Vec::new(), Vec::new());
        for delta in deltas {
            let is_large = is_searched && has_no_pair(&delta) && self.has_large_binary(&delta)?;
            if is_large { large.push(delta) } else { others.push(delta) }
        }
        Ok((large, others))
    }

    /// As git does, it pairs equal files and then those with the same name, so that few are left to compare.
    pub(super) fn with_many_renames(&self, from: &Commit, to: &Commit, mut deltas: Vec<Delta>) -> Result<Vec<Delta>> {
        pair(&mut deltas, |file| file.id);
        let deepest = deltas.iter().map(|delta| delta.path().split('/').count()).max().unwrap_or(0);
        for depth in 1..=deepest {
            let ending = |file: &FileVersion| Vec::from_iter(file.path.rsplit('/').take(depth)).join("/");
            for (old, new) in groups(&deltas, ending) {
                if let ([old], [new]) = (&old[..], &new[..])
                    && self.are_alike(&deltas[*old], &deltas[*new])?
                {
                    deltas[*new].old = deltas[*old].old.take();
                }
            }
        }
        let old_paths = self.renames_among(from, to, &deltas)?;
        let old_path = |file: &FileVersion| old_paths.get(&file.path).unwrap_or(&file.path).clone();
        pair(&mut deltas, old_path);
        deltas.retain(|delta| delta.old.is_some() || delta.new.is_some());
        Ok(deltas)
    }

    /// Whether the lines that they share are at least half of the larger.
    fn are_alike(&self, deleted: &Delta, added: &Delta) -> Result<bool> {
        if self.has_large_binary(deleted)? || self.has_large_binary(added)? {
            return Ok(false);
        }
        let (old, new) = (self.bytes(deleted.old.as_ref())?, self.bytes(added.new.as_ref())?);
        let mut unmatched = HashMap::<_, usize>::new();
        old.split_inclusive(|byte| *byte == b'\n').for_each(|line| *unmatched.entry(line).or_default() += 1);
        let mut shared = 0;
        for line in new.split_inclusive(|byte| *byte == b'\n') {
            if let Some(left @ 1..) = unmatched.get_mut(line) {
                *left -= 1;
                shared += line.len();
            }
        }
        Ok(shared * 2 >= old.len().max(new.len()))
    }

    /// The old path of each file that libgit2 takes for renamed, among those that have no pair yet.
    fn renames_among(&self, from: &Commit, to: &Commit, deltas: &[Delta]) -> Result<HashMap<String, String>> {
        let (_, single) = self.large_binaries_apart(deltas.iter().filter(|one| has_no_pair(one)).cloned().collect())?;
        if single.is_empty() {
            return Ok(HashMap::new());
        }
        let mut diff = self.diff_of(from, to, &single)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true).rename_limit(MAX_SEARCHED_FILES)))?;
        Ok(listed(&diff).into_iter().filter_map(|Delta { old, new }| Some((new?.path, old?.path))).collect())
    }

    /// Of these files alone. There must be some.
    fn diff_of(&self, from: &Commit, to: &Commit, deltas: &[Delta]) -> Result<git2::Diff<'_>> {
        let mut options = DiffOptions::new();
        for delta in deltas {
            options.pathspec(delta.path())?;
        }
        self.diff(from, to, options.disable_pathspec_match(true).include_typechange(true))
    }
}

fn has_no_pair(delta: &Delta) -> bool {
    delta.old.is_some() != delta.new.is_some()
}

/// Makes renames of the deleted and the added files that have the same key, in their order.
fn pair<K: Ord>(deltas: &mut [Delta], key: impl Fn(&FileVersion) -> K) {
    for (old, new) in groups(deltas, key).into_iter().flat_map(|(old, new)| old.into_iter().zip(new)) {
        deltas[new].old = deltas[old].old.take();
    }
}

/// The positions of the deleted and of the added files, for each key. Links and submodules are never renames.
fn groups<K: Ord>(deltas: &[Delta], key: impl Fn(&FileVersion) -> K) -> Vec<(Vec<usize>, Vec<usize>)> {
    let mut groups = BTreeMap::<K, (Vec<_>, Vec<_>)>::new();
    let is_plain = |file: &FileVersion| file.kind().is_blob() && file.kind() != FileKind::Link;
    for (position, delta) in deltas.iter().enumerate() {
        match (&delta.old, &delta.new) {
            (Some(old), None) if is_plain(old) => groups.entry(key(old)).or_default().0.push(position),
            (None, Some(new)) if is_plain(new) => groups.entry(key(new)).or_default().1.push(position),
            _ => {}
        }
    }
    groups.into_values().collect()
}

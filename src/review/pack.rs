//! Ranks the files, and fills packs with their pieces.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::diff::FileDiff;
use super::{Batch, kind, piece};
use crate::git::change::LineKind;

const PLAN_LINES: usize = 50;

/// A file that is to be read.
pub struct File {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub pieces: Vec<String>,
    tier: Tier,
}

/// Sorts in the order of reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Risky,
    Code,
    DocumentOrTest,
}

impl File {
    pub fn new(diff: &FileDiff, limit: usize, risky_words: &[String]) -> Self {
        let path = diff.path.clone();
        let tier = if kind::is_document(&path) || kind::is_test(&path) {
            Tier::DocumentOrTest
        } else if kind::is_risky(&path, risky_words) {
            Tier::Risky
        } else {
            Tier::Code
        };
        let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
        Self { path, added, removed, pieces: piece::split(diff, limit), tier }
    }

    pub fn changed_lines(&self) -> usize {
        self.added + self.removed
    }

    pub fn needs_a_plan(&self) -> bool {
        self.changed_lines() >= PLAN_LINES
    }

    pub fn bytes(&self) -> usize {
        self.pieces.iter().map(String::len).sum()
    }

    pub fn is_document_or_test(&self) -> bool {
        self.tier == Tier::DocumentOrTest
    }
}

/// What one conversation is shown.
#[derive(Default)]
pub struct Pack<'a> {
    pub files: Vec<&'a File>,
    pub diff: String,
}

/// Packs of at most `limit` bytes, the most pressing first. Related files stay together if they fit in one.
pub fn fill(files: &[File], batch: Batch, limit: usize) -> Vec<Pack<'_>> {
    let (mut packs, mut pack) = (Vec::new(), Pack::default());
    for family in ranked_families(files, batch) {
        let size: usize = family.iter().map(|file| file.bytes()).sum();
        let mut needed = if size <= limit { size } else { 0 };
        for (file, piece) in family.into_iter().flat_map(|file| file.pieces.iter().map(move |piece| (file, piece))) {
            if !pack.diff.is_empty() && pack.diff.len() + needed.max(piece.len()) > limit {
                packs.push(std::mem::take(&mut pack));
            }
            needed = 0;
            pack.diff.push_str(piece);
            if pack.files.last().is_none_or(|last| last.path != file.path) {
                pack.files.push(file);
            }
        }
    }
    packs.extend(Some(pack).filter(|pack| !pack.diff.is_empty()));
    packs
}

/// All the files in one pack of about `limit` bytes. If they don't fit, each gets a fair share for its changed lines.
pub fn overview(files: &[File], limit: usize) -> Pack<'_> {
    let mut by_size: Vec<_> = files.iter().collect();
    if files.iter().map(File::bytes).sum::<usize>() <= limit {
        return Pack { diff: files.iter().flat_map(|file| &file.pieces).map(String::as_str).collect(), files: by_size };
    }
    by_size.sort_by_key(|file| file.bytes());
    let (mut room, mut shown) = (limit, BTreeMap::new());
    for (done, file) in by_size.iter().enumerate() {
        let condensed = piece::condense(&file.pieces, room / (files.len() - done));
        if let Some(left) = room.checked_sub(condensed.len()) {
            room = left;
            shown.insert(&file.path, condensed);
        }
    }
    let unlisted = files.len() - shown.len();
    let mut diff =
        String::from("This change is large, so unchanged lines are left out and long diffs are shortened.\n");
    diff.extend(shown.into_values().chain((unlisted > 0).then(|| format!("[{unlisted} more files]\n"))));
    Pack { files: by_size, diff }
}

/// Each family is a group of related files. Families of one folder, or one language, follow each other.
fn ranked_families(files: &[File], batch: Batch) -> Vec<Vec<&File>> {
    let mut families: BTreeMap<_, Vec<&File>> = BTreeMap::new();
    for file in files {
        let language = (batch == Batch::Language).then(|| kind::language(&file.path));
        families.entry((language, kind::subject(&file.path))).or_default().push(file);
    }
    let mut shelves: BTreeMap<_, Vec<Vec<&File>>> = BTreeMap::new();
    for mut family in families.into_values() {
        family.sort_by_key(|file| rank([file]));
        let lead = family[0];
        let shelf = match batch {
            Batch::Directory => kind::folder(&lead.path),
            Batch::Language => kind::language(&lead.path).unwrap_or_default(),
        };
        shelves.entry((lead.tier, shelf)).or_default().push(family);
    }
    let mut shelves: Vec<_> = shelves.into_values().collect();
    shelves.sort_by_cached_key(|shelf| rank(shelf.iter().flatten()));
    for shelf in &mut shelves {
        shelf.sort_by_cached_key(|family| rank(family));
    }
    shelves.into_iter().flatten().collect()
}

/// The riskiest first, and then the largest change.
fn rank<'a>(files: impl IntoIterator<Item = &'a &'a File>) -> Option<(Tier, Reverse<usize>)> {
    files.into_iter().map(|file| (file.tier, Reverse(file.changed_lines()))).min()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file(path: &str, old: &str, new: &str, limit: usize) -> File {
        File::new(&FileDiff::between(path, old, new).unwrap(), limit, &["Ledger".into()])
    }

    fn paths<'a>(packs: &[Pack<'a>]) -> Vec<Vec<&'a str>> {
        packs.iter().map(|pack| pack.files.iter().map(|file| file.path.as_str()).collect()).collect()
    }

    #[test]
    fn risky_paths_and_large_changes_go_first_with_their_relatives() {
        let sizes = [
            ("README.md", 90),
            ("a/small.py", 70),
            ("b/big.py", 80),
            ("c/ledger.py", 40),
            ("tests/test_ledger.py", 40),
        ];
        let files = sizes.map(|(path, lines)| file(path, "", &"some = 1\n".repeat(lines), 1300));
        let expected =
            [vec!["c/ledger.py", "tests/test_ledger.py"], vec!["b/big.py"], vec!["a/small.py"], vec!["README.md"]];
        assert_eq!(paths(&fill(&files, Batch::Directory, 1300)), expected);
    }

    #[test]
    fn a_batch_keeps_to_a_folder_or_to_a_language() {
        let files =
            ["a/one.go", "a/two.py", "b/three.go", "b/four.py"].map(|path| file(path, "", &"x\n".repeat(120), 900));
        assert_eq!(
            paths(&fill(&files, Batch::Directory, 900)),
            [["a/one.go", "a/two.py"], ["b/four.py", "b/three.go"]]
        );
        assert_eq!(paths(&fill(&files, Batch::Language, 900)), [["a/one.go", "b/three.go"], ["b/four.py", "a/two.py"]]);
    }

    #[test]
    fn an_overview_names_every_file_and_says_what_it_left_out() {
        let files = [file("big.py", "", &"big = 1\n".repeat(900), 2000), file("small.py", "", "small = 1\n", 2000)];
        let shown = overview(&files, 1000).diff;
        assert!(shown.len() < 1200 && shown.contains("+small = 1\n") && shown.contains("more lines: call `diff`]"));
    }

    /// Each added line that the packs show, by path and number, read back as a model would.
    fn added_lines(packs: &[Pack<'_>]) -> BTreeMap<(String, u32), String> {
        let (mut found, mut path, mut number) = (BTreeMap::<_, String>::new(), "", 0);
        for line in packs.iter().flat_map(|pack| pack.diff.lines()) {
            match line.split_at(1) {
                ("#", title) => path = title[2..].split(',').next().unwrap(),
                ("@", header) => number = header.split(['+', ' ']).nth(3).unwrap().parse().unwrap(),
                ("+", content) => found.entry((path.to_owned(), number)).or_default().push_str(content),
                _ => {}
            }
            number += u32::from(line.starts_with(['+', ' ']));
        }
        found
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 128, ..ProptestConfig::default() })]

        #[test]
        fn every_added_line_is_in_a_pack_under_its_own_number(
            edits in prop::collection::btree_map(
                "(auth/|tests/|src/)?[a-c]\\.(py|md)",
                prop::collection::vec((0..6u8, prop_oneof![30 => "[-+#@ a-cé账]{0,30}", 1 => "[a账]{400,900}"]), 0..80),
                1..6,
            ),
            limit in 600..3000usize,
        ) {
            let diffs: Vec<_> = edits.iter().map(|(path, lines)| {
                let side = |lacks| lines.iter().filter(|(fate, _)| *fate != lacks).map(|(_, line)| format!("{line}\n")).collect::<String>();
                FileDiff::between(path, &side(0), &side(1)).unwrap()
            }).collect();
            let files: Vec<_> = diffs.iter().map(|diff| File::new(diff, limit, &[])).collect();
            let packs = fill(&files, Batch::Directory, limit);

            let mut expected = BTreeMap::new();
            for diff in &diffs {
                for line in diff.lines().filter(|line| line.mark == LineKind::Added) {
                    let content = diff.new.lines().nth(line.new as usize - 1).unwrap();
                    expected.insert((diff.path.clone(), line.new), content.to_owned());
                }
            }
            prop_assert_eq!(added_lines(&packs), expected);
            prop_assert!(packs.iter().all(|pack| pack.diff.len() <= limit));
            prop_assert!(edits.keys().all(|path| paths(&packs).concat().contains(&path.as_str())));
        }
    }
}

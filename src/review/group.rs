//! Ranks the files, and fills groups with their parts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::diff::FileDiff;
use super::request::BatchBy;
use super::rules::Rule;
use super::{parts, paths, risk};
use crate::git::change::LineKind;

/// A file that is to be read.
#[derive(serde::Serialize)]
pub struct File {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub rules: Vec<Rule>,
    #[serde(skip)]
    pub parts: Vec<String>,
    #[serde(skip)]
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
        let tier = if paths::is_document(&path) || paths::is_test(&path) {
            Tier::DocumentOrTest
        } else if paths::is_risky(&path, risky_words) || risk::has_risky_lines(diff) {
            Tier::Risky
        } else {
            Tier::Code
        };
        let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
        Self { path, added, removed, rules: Vec::new(), parts: parts::split(diff, limit), tier }
    }

    pub fn changed_lines(&self) -> usize {
        self.added + self.removed
    }

    pub fn is_risky(&self) -> bool {
        self.tier == Tier::Risky
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(String::len).sum()
    }

    pub fn is_document_or_test(&self) -> bool {
        self.tier == Tier::DocumentOrTest
    }
}

/// What one conversation is shown.
#[derive(Default)]
pub struct FileGroup<'a> {
    pub files: Vec<&'a File>,
    pub diff: String,
}

/// Groups of at most `limit` bytes, the most pressing first. Related files stay together if they fit in one.
pub fn fill(files: &[File], batch: BatchBy, limit: usize) -> Vec<FileGroup<'_>> {
    let (mut groups, mut group) = (Vec::new(), FileGroup::default());
    for family in ranked_families(files, batch) {
        let size: usize = family.iter().map(|file| file.bytes()).sum();
        let mut needed = if size <= limit { size } else { 0 };
        for (file, part) in family.into_iter().flat_map(|file| file.parts.iter().map(move |part| (file, part))) {
            if !group.diff.is_empty() && group.diff.len() + needed.max(part.len()) > limit {
                groups.push(std::mem::take(&mut group));
            }
            needed = 0;
            group.diff.push_str(part);
            if group.files.last().is_none_or(|last| last.path != file.path) {
                group.files.push(file);
            }
        }
    }
    groups.extend(Some(group).filter(|group| !group.diff.is_empty()));
    groups
}

/// All the files in one group of about `limit` bytes. If they don't fit, each gets a fair share for its changed lines.
pub fn overview(files: &[File], limit: usize) -> FileGroup<'_> {
    let mut by_size: Vec<_> = files.iter().collect();
    if files.iter().map(File::bytes).sum::<usize>() <= limit {
        return FileGroup {
            diff: files.iter().flat_map(|file| &file.parts).map(String::as_str).collect(),
            files: by_size,
        };
    }
    by_size.sort_by_key(|file| file.bytes());
    let (mut room, mut shown) = (limit, BTreeMap::new());
    for (done, file) in by_size.iter().enumerate() {
        let condensed = parts::condense(&file.parts, room / (files.len() - done));
        if let Some(left) = room.checked_sub(condensed.len()) {
            room = left;
            shown.insert(&file.path, condensed);
        }
    }
    let unlisted = files.len() - shown.len();
    let mut diff =
        String::from("This change is large, so unchanged lines are left out and long diffs are shortened.\n");
    diff.extend(shown.into_values().chain((unlisted > 0).then(|| format!("[{unlisted} more files]\n"))));
    FileGroup { files: by_size, diff }
}

/// Each family is a set of related files. Families of one folder, or one language, follow each other.
fn ranked_families(files: &[File], batch: BatchBy) -> Vec<Vec<&File>> {
    let mut families: BTreeMap<_, Vec<&File>> = BTreeMap::new();
    for file in files {
        let language = (batch == BatchBy::Language).then(|| paths::language(&file.path));
        families.entry((language, paths::subject(&file.path))).or_default().push(file);
    }
    let mut sections: BTreeMap<_, Vec<Vec<&File>>> = BTreeMap::new();
    for mut family in families.into_values() {
        family.sort_by_key(|file| rank([file]));
        let lead = family[0];
        let section = match batch {
            BatchBy::Directory => paths::folder(&lead.path),
            BatchBy::Language => paths::language(&lead.path).unwrap_or_default(),
        };
        sections.entry((lead.tier, section)).or_default().push(family);
    }
    let mut sections: Vec<_> = sections.into_values().collect();
    sections.sort_by_cached_key(|section| rank(section.iter().flatten()));
    for section in &mut sections {
        section.sort_by_cached_key(|family| rank(family));
    }
    sections.into_iter().flatten().collect()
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

    fn grouped_paths<'a>(groups: &[FileGroup<'a>]) -> Vec<Vec<&'a str>> {
        groups.iter().map(|group| group.files.iter().map(|file| file.path.as_str()).collect()).collect()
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
        assert_eq!(grouped_paths(&fill(&files, BatchBy::Directory, 1300)), expected);
    }

    #[test]
    fn a_batch_keeps_to_a_folder_or_to_a_language() {
        let files =
            ["a/one.go", "a/two.py", "b/three.go", "b/four.py"].map(|path| file(path, "", &"x\n".repeat(120), 900));
        assert_eq!(
            grouped_paths(&fill(&files, BatchBy::Directory, 900)),
            [["a/one.go", "a/two.py"], ["b/four.py", "b/three.go"]]
        );
        assert_eq!(
            grouped_paths(&fill(&files, BatchBy::Language, 900)),
            [["a/one.go", "b/three.go"], ["b/four.py", "a/two.py"]]
        );
    }

    #[test]
    fn an_overview_names_every_file_and_says_what_it_left_out() {
        let files = [file("big.py", "", &"big = 1\n".repeat(900), 2000), file("small.py", "", "small = 1\n", 2000)];
        let shown = overview(&files, 1000).diff;
        assert!(shown.len() < 1200 && shown.contains("+small = 1\n") && shown.contains("more lines: call `diff`]"));
    }

    /// Each added line that the groups show, by path and number, read back as a model would.
    fn added_lines(groups: &[FileGroup<'_>]) -> BTreeMap<(String, u32), String> {
        let (mut found, mut path, mut number) = (BTreeMap::<_, String>::new(), "", 0);
        for line in groups.iter().flat_map(|group| group.diff.lines()) {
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
        fn every_added_line_is_in_a_group_under_its_own_number(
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
            let groups = fill(&files, BatchBy::Directory, limit);

            let mut expected = BTreeMap::new();
            for diff in &diffs {
                for line in diff.lines().filter(|line| line.mark == LineKind::Added) {
                    let content = diff.new.lines().nth(line.new as usize - 1).unwrap();
                    expected.insert((diff.path.clone(), line.new), content.to_owned());
                }
            }
            prop_assert_eq!(added_lines(&groups), expected);
            prop_assert!(groups.iter().all(|group| group.diff.len() <= limit));
            prop_assert!(edits.keys().all(|path| grouped_paths(&groups).concat().contains(&path.as_str())));
        }
    }
}

//! What a repository tells the agents that work on it: each folder's `AGENTS.md` and `CLAUDE.md`, with their imports.
//!
//! They are read from one commit, and never from files that an agent could have changed. What is not shown is named.

mod imports;
mod reader;
mod standing;
mod unread;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use self::reader::Reader;
pub use self::standing::standing;
pub use self::unread::{Touched, Unread};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::text;
use crate::workflow::Commit;

/// Of the nested folders' instructions in a system prompt.
const INLINE_BYTES: usize = 16_000;
/// Of a list of files that are not shown.
const LIST_BYTES: usize = 4_000;
const PATHS_PER_FETCH: usize = 1_000;

const NEAREST_WINS: &str = "Each holds for its folder and all below it. Where two disagree, the nearer one wins.";

/// One commit's instructions.
#[derive(Debug, Default)]
pub struct Instructions {
    /// By the folder that each governs, with its closing slash. The top folder is `""`.
    sections: BTreeMap<String, Section>,
    /// Each path that was looked at, whether or not a file is there.
    sources: BTreeSet<String>,
    /// The files whose contents git lacks, as a partial clone may.
    missing: BTreeSet<String>,
}

/// One folder's instructions.
#[derive(Debug)]
struct Section {
    /// The files that it starts from.
    names: Vec<String>,
    /// As a model is shown it, with a heading for each file.
    text: String,
}

impl Instructions {
    pub async fn load(repo: &Repo, commit: &Commit) -> Result<Self> {
        let mut fetched = BTreeSet::new();
        loop {
            let at = (repo.clone(), commit.clone());
            let found = tokio::task::spawn_blocking(move || Self::read(&at.0, &at.1)).await.map_err(Error::bug)??;
            // Only a file's contents say what it imports, so a partial clone takes a fetch for each hop.
            if found.missing.is_subset(&fetched) || !repo.is_partial_clone()? {
                return Ok(found);
            }
            let patterns = Vec::from_iter(found.missing.iter().map(|path| format!(":(top,literal){path}")));
            for some in Vec::from_iter(patterns.iter().map(String::as_str)).chunks(PATHS_PER_FETCH) {
                repo.fetch_contents(&repo.empty_root()?, commit, some).await?;
            }
            fetched.extend(found.missing);
        }
    }

    /// Blocks on I/O, and fetches nothing.
    pub fn read(repo: &Repo, commit: &Commit) -> Result<Self> {
        Reader::new(repo, commit)?.read()
    }

    /// Whether a change to the file at this path would change them.
    pub fn depend_on(&self, path: &str) -> bool {
        self.sources.contains(path)
    }

    /// Those of the top folder.
    pub fn top(&self) -> Option<&str> {
        self.sections.get("").map(|section| section.text.trim_end())
    }

    /// The nested ones that govern these files, in about `room` bytes. Those that govern the most files go first.
    pub fn covering<'a>(&self, paths: impl IntoIterator<Item = &'a str>, room: usize) -> Option<String> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for folder in paths.into_iter().flat_map(folders_above).filter(|folder| self.sections.contains_key(*folder)) {
            *counts.entry(folder).or_default() += 1;
        }
        let mut folders = Vec::from_iter(counts.keys().copied());
        folders.sort_by_key(|folder| Reverse(counts[folder]));
        let Fitted { text, left, .. } = self.fit(folders, room);
        let rest = self.list("These hold too, and did not fit. Read those that bear on a finding", &left);
        (!counts.is_empty()).then(|| format!("{NEAREST_WINS}\n\n{text}{rest}").trim_end().to_owned())
    }

    /// The end of a system prompt, with the top folder's and as many nested ones as fit. The others are left unread.
    pub fn for_prompt(mut self, result_bytes: usize) -> (String, Unread) {
        if self.sections.is_empty() {
            return (String::new(), Unread { instructions: self, result_bytes });
        }
        let top = self.sections.remove("").map(|section| section.text).unwrap_or_default();
        let mut folders = Vec::from_iter(self.sections.keys().map(String::as_str));
        folders.sort_by_key(|folder| folder.matches('/').count());
        let Fitted { text, shown, left } = self.fit(folders, INLINE_BYTES);
        let rest = self.list("The engine adds each of these to a tool's result when you first touch its folder", &left);
        self.sections.retain(|folder, _| !shown.contains(folder));
        let prompt = format!("\n\n# The repository's instructions\n\n{NEAREST_WINS}\n\n{top}{text}{rest}");
        (prompt.trim_end().to_owned(), Unread { instructions: self, result_bytes })
    }

    /// Takes each folder in turn, whole or not at all.
    fn fit<'a>(&self, folders: impl IntoIterator<Item = &'a str>, mut room: usize) -> Fitted {
        let (mut shown, mut left) = (BTreeSet::new(), Vec::new());
        for folder in folders {
            match room.checked_sub(self.sections[folder].text.len()) {
                Some(rest) => {
                    room = rest;
                    shown.insert(folder.to_owned());
                }
                None => left.push(folder.to_owned()),
            }
        }
        Fitted { text: shown.iter().map(|folder| self.sections[folder].text.as_str()).collect(), shown, left }
    }

    /// Names the folders' files, and counts those past the limit.
    fn list(&self, lead: &str, folders: &[String]) -> String {
        let names = Vec::from_iter(folders.iter().flat_map(|folder| &self.sections[folder].names));
        let mut listed = String::new();
        for (done, name) in names.iter().enumerate() {
            if listed.len() > LIST_BYTES {
                return format!("{lead}:{listed}\n- and {} more, in other folders", names.len() - done);
            }
            listed += &format!("\n- {}", text::one_line(name));
        }
        if names.is_empty() { listed } else { format!("{lead}:{listed}") }
    }
}

struct Fitted {
    /// A folder comes before those below it.
    text: String,
    shown: BTreeSet<String>,
    left: Vec<String>,
}

/// `a/` and `a/b/`, for `a/b/c`.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..=at])
}

/// Where a relative path leads from a folder. `None` if it is absolute, or leaves the repository.
fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn a_path_never_leads_out_of_the_repository(parts in prop::collection::vec("a|\\.|\\.\\.", 1..6)) {
            let mut depths = parts.iter().scan(1, |depth, part| {
                *depth += i32::from(part == "a") - i32::from(part == "..");
                Some(*depth)
            });
            let joined = join("docs/", &parts.join("/"));
            prop_assert_eq!(joined.is_some(), depths.all(|depth| depth >= 0));
            prop_assert!(joined.iter().all(|path| !path.contains('.') && !path.starts_with('/')));
        }
    }
}

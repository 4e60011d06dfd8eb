//! What a repository tells the agents that work on it.

use std::path::{Component, Path, PathBuf};

use crate::error::Result;
use crate::git::change::ObjectReader;
use crate::git::{FileKind, Repo};
use crate::text;
use crate::workflow::Commit;

const MAX_BYTES: usize = 32_000;
const MAX_LINKS: usize = 8;

/// The commit's `AGENTS.md`, or else its `CLAUDE.md`.
pub fn instructions(repo: &Repo, commit: &Commit) -> Result<Option<String>> {
    let objects = ObjectReader::open(repo)?;
    for name in ["AGENTS.md", "CLAUDE.md"] {
        let bytes = read_through_links(&objects, commit, name)?;
        let content = text::decode(&bytes).replace("\r\n", "\n");
        if !content.trim().is_empty() {
            return Ok(Some(text::clip(content.trim(), MAX_BYTES).into_owned()));
        }
    }
    Ok(None)
}

/// Empty if there is no such file, or if a link leads out of the repository.
fn read_through_links(objects: &ObjectReader, commit: &Commit, name: &str) -> Result<Vec<u8>> {
    let mut path = PathBuf::from(name);
    for _ in 0..MAX_LINKS {
        let version = objects.version(commit, &path.to_string_lossy())?;
        let bytes = objects.bytes(version.as_ref())?;
        if version.is_none_or(|version| version.kind() != FileKind::Link) {
            return Ok(bytes);
        }
        let Some(target) = follow(&path, text::decode(&bytes).as_ref().as_ref()) else { break };
        path = target;
    }
    Ok(Vec::new())
}

fn follow(link: &Path, target: &Path) -> Option<PathBuf> {
    let mut path = link.parent()?.to_owned();
    for part in target.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir => path.pop().then_some(())?,
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn a_link_never_leads_out_of_the_repository(parts in prop::collection::vec("a|\\.|\\.\\.", 1..6)) {
            let mut depths = parts.iter().scan(1, |depth, part| {
                *depth += i32::from(part == "a") - i32::from(part == "..");
                Some(*depth)
            });
            let followed = follow(Path::new("docs/link"), parts.join("/").as_ref());
            prop_assert_eq!(followed.is_some(), depths.all(|depth| depth >= 0));
            prop_assert!(followed.iter().flat_map(|path| path.components()).all(|part| matches!(part, Component::Normal(_))));
        }
    }
}

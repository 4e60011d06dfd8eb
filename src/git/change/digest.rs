//! Names a change by what it does. The log stores these names, so the same change must always get the same one.

use git2::DiffOptions;
use sha2::{Digest, Sha256};

use super::{Changes, Content, Edit, Mark, listed, with_renames};
use crate::error::Result;
use crate::git::Repo;
use crate::workflow::Commit;

impl Repo {
    pub fn change_digest(&self, from: &Commit, to: &Commit) -> Result<String> {
        let (changes, mut hasher) = (Changes::open(self)?, Sha256::new());
        // With its length before it, no part can pass for the start of the next.
        let mut add = |kind: u8, part: &[u8]| {
            hasher.update([kind]);
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        };
        // Unlike `deltas`, this finds renames in a change of any size: a stored name must not depend on a limit.
        for delta in listed(&with_renames(changes.diff(from, to, DiffOptions::new().include_typechange(true))?)?) {
            let Edit { paths, modes, content } = changes.edit(&delta, 0)?;
            paths.iter().for_each(|path| add(b'p', path.as_deref().unwrap_or_default().as_bytes()));
            modes.iter().flatten().for_each(|mode| add(b'm', &mode.map_or(0, u32::from).to_le_bytes()));
            match content {
                Content::Lines(lines) => {
                    lines.iter().for_each(|(mark, line)| add(if *mark == Mark::Added { b'+' } else { b'-' }, line))
                }
                Content::Binary(ids) => {
                    ids.iter().for_each(|id| add(b'b', id.as_ref().map_or(&[], git2::Oid::as_bytes)))
                }
            }
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

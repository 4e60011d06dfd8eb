//! Keeps a mask from taking a key's place in the user's repository.
//!
//! A call that holds a mask is refused, but a script, or an agent that edits files by itself, can still write one.

use crate::error::{Cause, Result, TaskError};
use crate::git::Repo;
use crate::git::change::ObjectReader;
use crate::secrets::HeldKeys;
use crate::text;
use crate::workflow::Commit;

const LARGEST_SEARCHED: usize = 16 << 20;

/// What to tell the developer, if the change adds a mask to a file.
pub(super) fn objection(repo: &Repo, held: &HeldKeys, start: &Commit, head: &Commit) -> Result<Option<Cause>> {
    let changes = ObjectReader::open(repo)?;
    for delta in changes.deltas(start, head)? {
        let (old, new) = (delta.old.as_ref(), delta.new.as_ref());
        if changes.size(old)?.max(changes.size(new)?) > LARGEST_SEARCHED {
            continue;
        }
        let (old, new) = (changes.bytes(old)?, changes.bytes(new)?);
        let (old, new) = (text::decode(&old), text::decode(&new));
        if let Some(mask) = held.masks().find(|mask| new.contains(mask) && !old.contains(mask)) {
            let (path, mask, start) = (delta.path().to_owned(), mask.to_string(), start.to_string());
            return Ok(Some(TaskError::MaskInFile { path, mask, start }.into()));
        }
    }
    Ok(None)
}

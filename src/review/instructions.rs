//! The top folder's instructions alone.

use crate::error::Result;
use crate::git::Repo;
use crate::instructions::Instructions;
use crate::workflow::Commit;

pub fn instructions(repo: &Repo, commit: &Commit) -> Result<Option<String>> {
    Ok(Instructions::read(repo, commit)?.top().map(str::to_owned))
}

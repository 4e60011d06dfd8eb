//! The PM's `read`, `grep` and `glob`, which see the base.

use crate::agent::ToolResult;
use crate::error::Error;
use crate::files::{CommitFiles, Query};
use crate::roles::RepoContext;
use crate::workflow::{Commit, Message};

pub(super) async fn answer(
    context: &RepoContext,
    _message: &Message,
    base: &Commit,
    query: Query,
) -> Result<ToolResult, String> {
    let (repo, base) = (context.repo.clone(), base.clone());
    let answer = move || query.answer(&CommitFiles::open(&repo, &base).map_err(|error| error.to_string())?);
    tokio::task::spawn_blocking(answer).await.map_err(|panic| Error::bug(panic).to_string())?.map(ToolResult::Output)
}

//! The PM's `read`, `grep` and `glob`, which see the base and the conversation's attachments.

use crate::agent::ToolResult;
use crate::attachments::{Attachments, WithAttachments};
use crate::error::Error;
use crate::files::{CommitFiles, Query};
use crate::roles::RepoContext;
use crate::workflow::{Commit, Message};

pub(super) async fn answer(
    context: &RepoContext,
    message: &Message,
    base: &Commit,
    query: Query,
) -> Result<ToolResult, String> {
    let (repo, base) = (context.repo.clone(), base.clone());
    let (attachments, held) = (message.conversation.attachments.clone(), context.keys.held().await.clone());
    let answer = move || {
        let files = &CommitFiles::open(&repo, &base).map_err(|error| error.to_string())?;
        query.answer(&WithAttachments { files, store: Attachments::of(&repo), attachments: &attachments, held: &held })
    };
    tokio::task::spawn_blocking(answer).await.map_err(|panic| Error::bug(panic).to_string())?.map(ToolResult::from)
}

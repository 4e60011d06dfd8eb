//! The PM: reads the base, talks with the user, and hands out work.

mod note;
mod reading;
mod tools;

use super::context::JobContext;
use super::transcript::TranscriptRecorder;
use super::{RepoContext, Supervisor};
use crate::agent::{Entry, Stop, Turn, TurnEnd};
use crate::attachments::{Attachments, Shown};
use crate::error::{Error, Result, TaskError};
use crate::instructions::Instructions;
use crate::policy::Principal;
use crate::workflow::{Message, Reply, Source};
use tools::Tools;

/// Of a message's attached texts together.
const QUOTED_BYTES: u64 = 24_000;
const ATTACHED: &str = "[The user attached these files] A task that gets them has them at the same paths.";
const CUT_SHORT: &str =
    "Your last turn was stopped before its end. Go on with it only if this message asks for that.\n";

pub async fn reply(context: &RepoContext, supervisor: &dyn Supervisor, message: &Message) -> Result<Reply> {
    let cx = JobContext::new(context, supervisor, Principal::Pm { user_turn: message.source == Source::User }, None);
    let failed = |inner: Error| Error::from(TaskError::PmFailed { inner: inner.clone() }).of_kind(inner.kind);
    converse(&cx, message).await.map_err(|stop| failed(stop.into()))
}

async fn converse(cx: &JobContext<'_>, message: &Message) -> Result<Reply, Stop> {
    let context = cx.shared;
    let (agent, base) = (context.pm()?, context.base_commit().await?);
    let recorder = TranscriptRecorder { cx, conversation: message.conversation.name() };
    let mut history = recorder.history()?;
    // The number is how a turn that a crash cut short is recognised, so this start never changes.
    let marker = format!("[Message {},", message.seq);
    let heading = match &message.source {
        Source::Schedule(label) => format!("{marker} from the schedule \"{label}\" and not from the user]"),
        Source::User | Source::Compaction => format!("{marker} from the user]"),
    };
    let was_begun = history.iter().any(|entry| matches!(entry, Entry::Input { text, .. } if text.starts_with(&marker)));
    // The model would otherwise take up the earlier message too.
    let is_cut_short = match history.last() {
        Some(Entry::Reply { calls, .. }) => !calls.is_empty(),
        Some(Entry::Summary { .. }) | None => false,
        Some(_) => true,
    };
    let cut_short = if is_cut_short { CUT_SHORT } else { "" };
    let (instructions, unread) = Instructions::load(&context.repo, &base).await?.for_prompt(agent.result_bytes());
    let (standing, note) = (cx.standing_instructions()?, note::note(cx, &base)?);
    let (store, room) = (Attachments::of(&context.repo), QUOTED_BYTES.min(agent.context_tokens()) as usize);
    let Shown { text: attached, images } =
        store.show(ATTACHED, &message.attachments, room, agent.keys().held().await).await?;
    let mut tools = Tools::new(cx, message, base, unread);
    let turn = Turn {
        system: &format!("{}{instructions}{standing}", include_str!("../../../roles/pm.md").trim_end()),
        input: (!was_begun)
            .then(|| format!("{heading}\n{}{attached}\n\n[The engine's note]\n{cut_short}{note}", message.text)),
        images,
        tools: &mut tools,
        ending: TurnEnd::Reply,
        gate: &cx.gate,
        observer: &recorder,
        stall: context.limits.stall.duration(),
    };
    let text = if message.source == Source::Compaction {
        agent.compact(&mut history, Turn { input: None, ..turn }).await.map(|_| String::new())?
    } else {
        agent.run(&mut history, turn).await?
    };
    Ok(Reply { text, proposal: tools.proposal() })
}

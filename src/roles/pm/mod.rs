//! The PM: reads the base, talks with the user, and hands out work.

mod tools;

use super::context::JobContext;
use super::transcript::TranscriptRecorder;
use super::{RepoContext, Supervisor};
use crate::agent::{Entry, ModelProfile, Stop, Turn, TurnEnd, team};
use crate::error::{Error, Result, TaskError};
use crate::language::Language;
use crate::policy::{Action, Principal, Role};
use crate::workflow::{Message, Reply, Source, Task};
use crate::{messages, review, text};
use tools::Tools;

/// One conversation, which goes on from run to run.
const CONVERSATION: &str = "pm";
const TASKS_LISTED: usize = 50;

pub async fn reply(context: &RepoContext, supervisor: &dyn Supervisor, message: &Message) -> Result<Reply> {
    let cx = JobContext::new(context, supervisor, Principal::Pm { user_turn: message.source == Source::User }, None);
    let failed = |inner: Error| Error::from(TaskError::PmFailed { inner: inner.clone() }).of_kind(inner.kind);
    converse(&cx, message).await.map_err(|stop| failed(stop.into()))
}

async fn converse(cx: &JobContext<'_>, message: &Message) -> Result<Reply, Stop> {
    let context = cx.shared;
    let (agent, base) = (context.pm()?, context.base_commit().await?);
    let recorder = TranscriptRecorder { cx, conversation: CONVERSATION.into() };
    let mut history = recorder.history()?;
    // The number is how a turn that a crash cut short is recognised, so this start never changes.
    let marker = format!("[Message {},", message.seq);
    let heading = match &message.source {
        Source::Schedule(label) => format!("{marker} from the schedule \"{label}\" and not from the user]"),
        Source::User | Source::Compaction => format!("{marker} from the user]"),
    };
    let was_begun = history.iter().any(|entry| matches!(entry, Entry::Input { text, .. } if text.starts_with(&marker)));
    let instructions = review::instructions(&context.repo, &base)?;
    let instructions =
        instructions.map(|text| format!("\n# The repository's instructions\n\n{text}")).unwrap_or_default();
    let mut tools = Tools::new(cx, message, base);
    let turn = Turn {
        system: &format!("{}{instructions}", include_str!("../../../roles/pm.md")),
        input: (!was_begun)
            .then(|| format!("{heading}\n{}\n\n[The engine's note]\n{}\n{}", message.text, overview(cx), agents(cx))),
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

fn overview(cx: &JobContext<'_>) -> String {
    let tasks = cx.supervisor.live_tasks();
    let mut lines: Vec<_> = tasks.iter().take(TASKS_LISTED).map(headline).collect();
    match tasks.len() {
        0 => lines.push("No task is open.".into()),
        count if count > TASKS_LISTED => lines.push(format!("{} more are open.", count - TASKS_LISTED)),
        _ => {}
    }
    lines.join("\n")
}

/// It is in the note, so that the prompt and the tools stay the same when the settings change.
fn agents(cx: &JobContext<'_>) -> String {
    let config = &cx.shared.config;
    let may_choose_any = cx.gate.check(Action::ChooseAgent).is_ok();
    let choices = config.agents.iter().filter_map(|(name, agent)| {
        let is_in_pool = config.roles.developers.contains(name);
        let has_reviewer = !team::reviewers(config, std::slice::from_ref(&agent.model)).is_empty();
        let usual = if is_in_pool { ", a usual developer" } else { "" };
        let profile = ModelProfile::of(config, name).ok().filter(|_| has_reviewer && (is_in_pool || may_choose_any))?;
        let effort = profile.effort(Role::Developer).map(|effort| format!(", effort {}", effort.as_str()));
        let price = profile.price().map(|price| format!(", {price}"));
        Some(format!("`{name}` ({}{}{usual})", agent.model, String::from_iter(effort.into_iter().chain(price))))
    });
    format!("The agents that a task can name: {}.", Language::English.list(choices))
}

fn headline(task: &Task) -> String {
    let cause = messages::blockage(task, Language::English)
        .map(|blockage| format!(" {}", text::excerpt(&blockage.cause, 600)))
        .unwrap_or_default();
    format!("{} ({}) is {}.{cause}", task.id, task.spec.title, task.status())
}

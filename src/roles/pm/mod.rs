//! The PM: reads the base, talks with the user, and hands out work.

mod tools;

use super::desk::{self, Desk};
use super::{Journal, Workshop};
use crate::agent::{Ending, Entry, Profile, Stop, Turn, team};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::policy::{Action, Role, Seat};
use crate::workflow::{Message, Reply, Source, Task};
use crate::{review, text};
use tools::Tools;

/// One conversation, which goes on from run to run.
const CONVERSATION: &str = "pm";
const TASKS_LISTED: usize = 50;

pub async fn reply(workshop: &Workshop, journal: &dyn Journal, message: &Message) -> Result<Reply> {
    let desk = Desk::new(workshop, journal, Seat::Pm { user_turn: message.source == Source::User }, None);
    let unanswered = |error: Error| {
        Error::wrong(&error.cause, format!("{} The PM has not answered, so then say it again.", error.next()))
            .of_kind(error.kind)
    };
    converse(&desk, message).await.map_err(desk::error_of).map_err(unanswered)
}

async fn converse(desk: &Desk<'_>, message: &Message) -> Result<Reply, Stop> {
    let workshop = desk.workshop;
    let (agent, base) = (workshop.pm()?, workshop.base_commit().await?);
    let scribe = desk.scribe(CONVERSATION);
    let mut history = scribe.history()?;
    let heading = match &message.source {
        Source::Schedule(label) => {
            format!("[Message {}, from the schedule \"{label}\" and not from the user]", message.seq)
        }
        Source::User | Source::Upkeep => format!("[Message {}, from the user]", message.seq),
    };
    let was_begun =
        history.iter().any(|entry| matches!(entry, Entry::Input { text, .. } if text.starts_with(&heading)));
    let instructions = review::instructions(&workshop.repo, &base)?;
    let instructions =
        instructions.map(|text| format!("\n# The repository's instructions\n\n{text}")).unwrap_or_default();
    let mut tools = Tools::new(desk, message, base);
    let turn = Turn {
        system: &format!("{}{instructions}", include_str!("../../../roles/pm.md")),
        input: (!was_begun).then(|| {
            format!("{heading}\n{}\n\n[The engine's note]\n{}\n{}", message.text, overview(desk), agents(desk))
        }),
        tools: &mut tools,
        ending: Ending::Reply,
        gate: &desk.gate,
        observer: &scribe,
        stall: workshop.limits.stall.duration(),
    };
    let text = if message.source == Source::Upkeep {
        agent.compact(&mut history, Turn { input: None, ..turn }).await.map(|_| String::new())?
    } else {
        agent.run(&mut history, turn).await?
    };
    Ok(Reply { text, proposal: tools.proposal() })
}

fn overview(desk: &Desk<'_>) -> String {
    let tasks = desk.journal.live_tasks();
    let mut lines: Vec<_> = tasks.iter().take(TASKS_LISTED).map(headline).collect();
    match tasks.len() {
        0 => lines.push("No task is open.".into()),
        count if count > TASKS_LISTED => lines.push(format!("{} more are open.", count - TASKS_LISTED)),
        _ => {}
    }
    lines.join("\n")
}

/// It is in the note, so that the prompt and the tools stay the same when the settings change.
fn agents(desk: &Desk<'_>) -> String {
    let config = &desk.workshop.config;
    let may_choose_any = desk.gate.check(Action::ChooseAgent).is_ok();
    let choices = config.agents.iter().filter_map(|(name, agent)| {
        let is_in_pool = config.roles.developers.contains(name);
        let has_reviewer = !team::reviewers(config, std::slice::from_ref(&agent.model)).is_empty();
        let usual = if is_in_pool { ", a usual developer" } else { "" };
        let profile = Profile::of(config, name).ok().filter(|_| has_reviewer && (is_in_pool || may_choose_any))?;
        let effort = profile.effort(Role::Developer).map(|effort| format!(", effort {}", effort.as_str()));
        let price = profile.price().map(|price| format!(", {price}"));
        Some(format!("`{name}` ({}{}{usual})", agent.model, String::from_iter(effort.into_iter().chain(price))))
    });
    format!("The agents that a task can name: {}.", Language::English.list(choices))
}

fn headline(task: &Task) -> String {
    let cause = task
        .blockage(Language::English)
        .map(|(cause, _)| format!(" {}", text::one_line(&text::clip(&cause, 600))))
        .unwrap_or_default();
    format!("{} ({}) is {}.{cause}", task.id, task.title, task.status())
}

//! Events, in words.

use super::{local_time, quoted};
use crate::text;
use crate::workflow::{Block, Carried, Event, PullEvent, Record};

/// The line for someone who watches the work, if the event is worth one.
pub fn news(record: &Record) -> Option<String> {
    match &record.event {
        Event::Replied { text } if text.trim().is_empty() => None,
        Event::Replied { text } => Some(format!("PM\n{}", quoted(text))),
        // A command's own refusal is its error, and the report at the end has the question.
        Event::Refused { .. } if record.task.is_none() => None,
        Event::Tidied { kept } if kept.is_empty() => None,
        Event::Pull { event: PullEvent::Noticed { .. } | PullEvent::Seen { .. } | PullEvent::Posted, .. }
        | Event::ScheduleFired { missed: false, .. }
        | Event::SweepAsked
        | Event::Said { .. }
        | Event::MergeProposed { .. }
        | Event::Spent { .. }
        | Event::BaseChosen { .. }
        | Event::Based { .. }
        | Event::WorktreeSet { .. }
        | Event::CheckFailed { .. }
        | Event::Intended { .. }
        | Event::ReviewPosted
        | Event::Resumed { .. }
        | Event::Consented { .. } => None,
        event => Some(record.task.map_or_else(|| describe(event), |task| format!("{task}  {}", describe(event)))),
    }
}

pub fn log_line(record: &Record) -> String {
    let task = record.task.map(|task| task.to_string()).unwrap_or_default();
    format!("{}  {:<9}  {task:<11}  {}", local_time(record.at), record.actor.to_string(), describe(&record.event))
}

fn describe(event: &Event) -> String {
    let list = |items: &mut dyn Iterator<Item = &String>| {
        items.map(|item| text::one_line(item)).collect::<Vec<_>>().join(", ")
    };
    let commands = |commands: &[String]| if commands.is_empty() { "none".into() } else { commands.join("\n") };
    match event {
        Event::Said { text, .. } => format!("said\n{}", quoted(text)),
        Event::Replied { text } => format!("replied\n{}", quoted(text)),
        Event::ReplyFailed { error } => format!("could not reply\n{}", quoted(&error.to_string())),
        Event::MergeProposed { head } => format!("asked whether to merge {}", head.short()),
        Event::Denied { attempt } => format!("the gate refused `{}`", text::one_line(&text::clip(attempt, 100))),
        Event::Refused { error } | Event::MergeRefused { error } => format!("refused\n{}", quoted(&error.to_string())),
        Event::Warned { error } => format!("warning\n{}", quoted(&error.to_string())),
        Event::Spent { model, usage, .. } => {
            format!("{} read {} tokens and wrote {}", text::one_line(&model.0), usage.input_tokens, usage.output_tokens)
        }
        Event::BaseChosen { branch } => format!("the base is {branch}"),
        Event::RecipeInferred { setup, checks } => format!(
            "What .pm/config.toml leaves out was inferred from the base.\n  setup\n{}\n  checks\n{}",
            quoted(&commands(setup)),
            quoted(&commands(checks))
        ),
        Event::HostsOpened { hosts } => format!("The sandbox may reach {}", list(&mut hosts.iter())),
        Event::ScheduleAdded { schedule } => {
            format!(
                "The schedule `{}` is set: {}. It fires while the chat or `rolegate serve` is up.",
                schedule.label, schedule.when
            )
        }
        Event::SchedulePaused { label, paused } => {
            format!("The schedule `{label}` is {}.", if *paused { "paused" } else { "resumed" })
        }
        Event::ScheduleRemoved { label } => format!("The schedule `{label}` is removed."),
        Event::ScheduleFired { label, missed: true } => {
            format!("The schedule `{label}` missed its time by over six hours.")
        }
        Event::ScheduleFired { label, .. } => format!("The schedule `{label}` fired."),
        Event::Reminded { tasks } => {
            let tasks: Vec<_> = tasks.iter().map(|(task, status)| format!("{task} is still {status}")).collect();
            format!("It has been quiet. {}.", tasks.join(", "))
        }
        Event::SweepAsked => "asked for a review of the open PRs".into(),
        Event::Swept { changed } => format!("Open PRs with something new: {changed}"),
        Event::Pull { pull, event } => format!("{pull}  {}", describe_pull(event)),
        Event::Created { title, .. } => format!("created: {title}"),
        Event::Based { footing } => format!("starts from {}", footing.start.short()),
        Event::HandedOut { model, .. } => format!("handed to {model}"),
        Event::TakenBack => "taken back, for a fresh start".into(),
        Event::WorktreeSet { path, commit } => format!("{} is at {}", path.display(), commit.short()),
        Event::HostsRefused { hosts } => {
            format!("the sandbox refused {}. To open the way, use `rolegate allow`", list(&mut hosts.iter()))
        }
        Event::Submitted { head, .. } => format!("submitted {}", head.short()),
        Event::SentBack { feedback } => format!("sent back: {}", text::one_line(&feedback.headline())),
        Event::ChecksPassed { waived, .. } if !waived.is_empty() => {
            format!("checks done, waiving {}", list(&mut waived.iter()))
        }
        Event::ChecksPassed { tested: true, .. } => "checks passed".into(),
        Event::ChecksPassed { .. } => "untested: the repository has no checks".into(),
        Event::CheckFailed { command, .. } => format!("`{}` failed", text::one_line(command)),
        Event::Intended { effect } => format!("about to do: {effect}"),
        Event::Published { head, pr, .. } => {
            format!(
                "PR {} is at {}{}",
                pr.number,
                head.short(),
                pr.url.as_ref().map(|url| format!(", {url}")).unwrap_or_default()
            )
        }
        Event::Reviewed { review } => {
            format!("reviewed by {}: {}", review.author(), super::report::verdict(&review.verdict))
        }
        Event::ReviewPosted => "review posted".into(),
        Event::Moved { head, by_hand: true, .. } => {
            format!("someone else moved the branch, and the head is now {}", head.short())
        }
        Event::Moved { head, carried: Carried::Nothing, .. } => {
            format!("moved onto a new base as {}, with changes", head.short())
        }
        Event::Moved { head, .. } => format!("moved onto a new base as {}, with the same diff", head.short()),
        Event::Commented { author, text, .. } => {
            format!("{} wrote on the PR\n{}", text::one_line(author), quoted(&text::clip(text, 2_000)))
        }
        Event::Blocked { block: Block::Proposed { by } } => format!("proposed by the developer of {by}"),
        Event::Blocked { block: Block::Question { .. } } => "has a question for you".into(),
        Event::Blocked { .. } => "blocked".into(),
        Event::Paused { cause, until } => format!("paused until {}\n{}", local_time(*until), quoted(cause)),
        Event::Resumed { .. } => "resumed".into(),
        Event::Unchained { from } => {
            format!("no longer comes after {}", from.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        }
        Event::Allowed { .. } => "allowed to be pushed as it is".into(),
        Event::Consented { consent } => {
            format!(
                "{} gave the word for {}: {}",
                consent.approver.name,
                consent.head.short(),
                text::one_line(&consent.words)
            )
        }
        Event::MergeWaits { on, until } => format!("waits for {on}, until {} at most", local_time(*until)),
        Event::Merged { commit, by_hand } => format!("merged{} as {commit}", if *by_hand { " by hand" } else { "" }),
        Event::Cancelled { on_forge } => {
            format!("cancelled{}", if *on_forge { ", since its PR was closed" } else { "" })
        }
        Event::Tidied { kept } if kept.is_empty() => "cleaned up".into(),
        Event::Tidied { kept } => format!("cleaned up. What did not land is kept as {}", kept.join(", ")),
    }
}

fn describe_pull(event: &PullEvent) -> String {
    match event {
        PullEvent::Noticed { delivery: Some(_) } => "a webhook came".into(),
        PullEvent::Noticed { delivery: None } => "a poll found news".into(),
        PullEvent::Seen { sighting, .. } => format!("{} at {}", sighting.standing, sighting.head.short()),
        PullEvent::Reviewed { review } => {
            format!(
                "{} reviewed by {}: {}",
                review.head.short(),
                review.author(),
                super::report::verdict(&review.verdict)
            )
        }
        PullEvent::Posted => "review posted".into(),
        PullEvent::Paused { until } => {
            format!("the provider's quota is spent, so it waits until {}", local_time(*until))
        }
        PullEvent::Failed { error, .. } => format!("failed\n{}", quoted(&error.to_string())),
    }
}

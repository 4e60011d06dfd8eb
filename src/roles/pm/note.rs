//! The engine's note at the end of each message. What varies is here, so that a provider's cache keeps the prompt.

use std::sync::LazyLock;

use regex::Regex;

use crate::agent::{ModelProfile, team};
use crate::config::RepoPath;
use crate::error::Result;
use crate::language::Language;
use crate::policy::{Action, Role};
use crate::roles::RepoContext;
use crate::roles::context::JobContext;
use crate::workflow::{Commit, Task};
use crate::{messages, text};

const TASKS_LISTED: usize = 50;
const ENDED_LISTED: usize = 3;
const SUBJECTS_LISTED: usize = 10;
const MAX_SUBJECT: usize = 160;

pub fn note(cx: &JobContext<'_>, base: &Commit) -> Result<String> {
    let parts = [overview(cx)?, agents(cx), settings(cx.shared)].into_iter().chain(subjects(cx.shared, base)?);
    Ok(Vec::from_iter(parts).join("\n"))
}

pub fn overview(cx: &JobContext<'_>) -> Result<String> {
    let tasks = cx.supervisor.live_tasks();
    let mut lines: Vec<_> = tasks.iter().take(TASKS_LISTED).map(headline).collect();
    match tasks.len() {
        0 => lines.push("No task is open.".into()),
        count if count > TASKS_LISTED => lines.push(format!("{} more are open.", count - TASKS_LISTED)),
        _ => {}
    }
    let ended = Vec::from_iter(cx.supervisor.ended_tasks(ENDED_LISTED)?.iter().map(headline));
    lines.extend((!ended.is_empty()).then(|| format!("These ended last, the newest first:\n{}", ended.join("\n"))));
    Ok(lines.join("\n"))
}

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

pub fn headline(task: &Task) -> String {
    let cause = messages::blockage(task, Language::English)
        .map(|blockage| format!(" {}", text::excerpt(&blockage.cause, 600)))
        .unwrap_or_default();
    let edited = if task.spec.edited.is_empty() { "" } else { " It has edits by hand." };
    let notes = messages::forge::notes(task, None, Language::English).into_iter();
    let forge = String::from_iter(notes.map(|(_, note)| format!(" {}.", text::excerpt(&note, 600))));
    format!("{} ({}) is {}.{edited}{cause}{forge}", task.id, task.spec.title, task.status())
}

/// A table that is in use is named as the user spelt it, since a second spelling would be an error.
fn settings(RepoContext { repo, folders, config, settings, .. }: &RepoContext) -> String {
    // A linked worktree may be removed, and its table would then cover nothing.
    let main_checkout = repo.common_dir().parent().filter(|_| repo.common_dir().ends_with(".git"));
    let table = config.table_in_use().cloned().unwrap_or_else(|| RepoPath::of(main_checkout.unwrap_or(repo.root())));
    let state = if config.table_in_use().is_some() { "has a table there already" } else { "has no table there yet" };
    let pattern =
        settings.pr_title.as_ref().map(|pattern| format!("\nA title lands as `{}`.", text::one_line(pattern)));
    let (file, table, pattern) = (folders.config_file(), table.table(), pattern.unwrap_or_default());
    format!("The user's settings are in {}. This repository {state}: [{table}.sandbox].{pattern}", file.display())
}

fn subjects(context: &RepoContext, base: &Commit) -> Result<Option<String>> {
    let subjects = context.repo.recent_subjects(base, SUBJECTS_LISTED)?;
    let titles = Vec::from_iter(subjects.iter().map(|subject| text::excerpt(&title_in(subject), MAX_SUBJECT)));
    Ok((!titles.is_empty()).then(|| format!("The base's recent subjects:\n{}", text::fenced(&titles.join("\n")))))
}

/// Without the task's id and the PR's number, which the engine and the forge add to a title.
fn title_in(subject: &str) -> String {
    static AFFIXES: LazyLock<Regex> = LazyLock::new(|| {
        let (id, number) = (r"[\[(]?PM-task-[0-9]+[\])]?", r"\([#!][0-9]+\)");
        Regex::new(&format!("^{id}[ :-]*|([ :-]*({id}|{number}))+$")).expect("the pattern is valid")
    });
    AFFIXES.replace_all(subject.trim(), "").into_owned()
}

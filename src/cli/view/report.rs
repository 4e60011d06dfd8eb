//! How things stand, in the engine's own words. No model has a say in these facts.

use std::collections::BTreeMap;

use jiff::ZonedDateTime;

use super::{count, indented, local_time, quoted, table};
use crate::error::Result;
use crate::git::Repo;
use crate::supervisor::{Project, Until};
use crate::text;
use crate::workflow::verdict::Verdict;
use crate::workflow::{Actor, State, Status, Task, Usage};

/// With more ready tasks than this, each gets a line and not a card.
const CARDS: usize = 5;
const FILES_SHOWN: usize = 12;

pub fn status(project: &Project, state: &State) -> Result<String> {
    let tasks: Vec<_> = state.tasks.values().collect();
    if tasks.is_empty() {
        return Ok("There are no tasks yet. Tell the PM what you want with `rolegate say TEXT`.".into());
    }
    let iteration = |tasks: &[&Task]| {
        let row =
            |task: &&Task| vec![task.id.to_string(), task.status().to_string(), task.title.clone(), spend(&task.spend)];
        format!(
            "{}  {}\n{}",
            tasks[0].iteration.id(),
            tasks[0].iteration.title,
            indented(&table(&Vec::from_iter(tasks.iter().map(row))))
        )
    };
    let mut parts = vec![
        tasks
            .chunk_by(|one, next| one.iteration.number == next.iteration.number)
            .map(iteration)
            .collect::<Vec<_>>()
            .join("\n"),
    ];
    if state.board.charged_on(ZonedDateTime::now().date()) > 0 {
        parts.push(format!("Today: {}", spend(&state.board.day_spend)));
    }
    parts.extend(waiting(project, state)?);
    Ok(parts.join("\n\n"))
}

pub fn after_work(project: &Project, state: &State, until: Until) -> Result<String> {
    let parts = match (until, state.due().count()) {
        (Until::Merged, 0) => Vec::new(),
        (Until::Merged, _) => vec!["There is more to do. `rolegate run` goes on with it.".into()],
        _ => waiting(project, state)?,
    };
    Ok(parts.iter().map(|part| format!("\n{part}")).collect::<Vec<_>>().join("\n"))
}

/// All that waits for the user, with the engine's question last.
fn waiting(project: &Project, state: &State) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    let ready: Vec<_> = state.live_tasks().filter(|task| task.status() == Status::Ready).collect();
    if ready.len() > CARDS {
        let rows: Vec<_> =
            ready.iter().map(|task| vec![task.id.to_string(), task.title.clone(), checks(task).into()]).collect();
        parts.push(format!(
            "{} tasks are ready. Say `merge all`, or name some.\n{}",
            ready.len(),
            indented(&table(&rows))
        ));
    } else {
        parts.extend(ready.iter().map(|task| card(&project.repo, task)).collect::<Result<Vec<_>>>()?);
    }
    for task in state.live_tasks() {
        parts.extend(
            task.waiting_for().map(|cause| format!("{} is blocked: {}\n{}", task.id, task.title, quoted(&cause))),
        );
        parts.extend(
            task.pause
                .as_ref()
                .map(|(cause, until)| format!("{} is paused until {}\n{}", task.id, local_time(*until), quoted(cause))),
        );
    }
    let limit = project.user_config()?.limits.tightened(project.settings()?.limits).day_tokens.get();
    if state.board.charged_on(ZonedDateTime::now().date()) >= limit {
        parts.push(format!(
            "The limit `day_tokens` ({}) is spent, so no model is called until midnight.\n\
             To go on sooner, raise it under [limits] and run `rolegate run`.",
            count(limit)
        ));
    }
    if let Some((task, head)) = &state.board.question {
        parts.push(format!("Merge {task} at {}? Say `yes` to merge it. Anything else does not.", head.short()));
    }
    Ok(parts)
}

/// All that the decision to merge needs.
fn card(repo: &Repo, task: &Task) -> Result<String> {
    let (Some(footing), Some(head), Some(review)) = (&task.footing, task.head_commit(), task.review()) else {
        return Ok(String::new());
    };
    let files = repo.changed_files(&footing.start, head)?;
    let mut rows: Vec<(&str, String)> = Vec::new();
    let changes = files
        .iter()
        .take(FILES_SHOWN)
        .map(|file| format!("{} +{} -{}", text::one_line(&file.path), file.added, file.removed));
    let more = files.len().checked_sub(FILES_SHOWN + 1).map(|more| format!("and {} more", more + 1));
    rows.extend(changes.chain(more).enumerate().map(|(index, line)| (if index == 0 { "files" } else { "" }, line)));
    rows.push(("checks", checks(task).into()));
    rows.push(("review", verdict(&review.verdict)));
    rows.push((
        "models",
        format!(
            "{} wrote it, {} reviewed it",
            Vec::from_iter(task.writers.iter().map(ToString::to_string)).join(", "),
            review.author()
        ),
    ));
    rows.push(("cost", spend(&task.spend)));
    rows.push((
        "commit",
        format!(
            "{} on {}",
            head.short(),
            task.pr.as_ref().and_then(|pr| pr.url.clone()).unwrap_or_else(|| task.branch())
        ),
    ));
    let rows: Vec<_> = rows.into_iter().map(|(label, value)| vec![label.to_owned(), value]).collect();
    let (id, summary) = (task.id, quoted(&text::clip(&task.description.summary, 1_000)));
    Ok(format!(
        "{id} is ready: {}\n{summary}\n{}\n  Say `merge {n}`, or read it first with `rolegate diff {n}`.",
        task.title,
        indented(&table(&rows)),
        n = id.0
    ))
}

fn checks(task: &Task) -> &'static str {
    if task.head.as_ref().is_some_and(|head| head.tested == Some(true)) {
        "passed"
    } else {
        "none, so the change is untested"
    }
}

pub fn verdict(verdict: &Verdict) -> String {
    let coverage = &verdict.coverage;
    let counts = [
        (verdict.blockers.len(), "blocker"),
        (verdict.suggestions.len(), "suggestion"),
        (coverage.skipped.len(), "skipped file"),
        (coverage.failed.len(), "unread file"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts: String =
        counts.map(|(count, what)| format!(", {count} {what}{}", if count == 1 { "" } else { "s" })).collect();
    let unread = if coverage.reviewed.is_empty() { ". The reviewer read nothing" } else { "" };
    format!("{}{counts}{unread}", verdict.verdict)
}

/// As the budgets count it.
fn spend(by_role: &BTreeMap<Actor, Usage>) -> String {
    if by_role.is_empty() {
        return String::new();
    }
    let roles: Vec<_> = by_role.iter().map(|(role, usage)| format!("{role} {}", count(usage.charged()))).collect();
    format!("{} tokens ({})", count(by_role.values().copied().sum::<Usage>().charged()), roles.join(", "))
}

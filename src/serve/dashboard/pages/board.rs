//! The board, and the list of all tasks.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::{Page, PageRequest};
use crate::error::Result;
use crate::language::Language::English;
use crate::messages;
use crate::serve::dashboard::html::tasks::{self, task_row};
use crate::serve::dashboard::html::{counted, empty, sentences, spend};
use crate::store::Scope;
use crate::workflow::{Status, Task};

const FINISHED_SHOWN: u32 = 20;
const TASKS_PER_PAGE: usize = 100;

pub(super) fn board(request: &PageRequest<'_>) -> Result<Page> {
    let state = request.store.state(Scope::Unfinished { and_newest: FINISHED_SHOWN })?;
    let (waiting, mut others): (Vec<_>, Vec<_>) = state.tasks.values().partition(|task| task.waits_for_user());
    let open = state.live_tasks().count();
    // If there is no room for all, what is at work goes before what is queued, and that before what has ended.
    others.sort_by_key(|task| (!task.is_open(), task.status() == Status::Queued, Reverse(task.id)));
    others.truncate(TASKS_PER_PAGE);
    others.sort_by_key(|task| newest_iteration_first(task));
    let spent = request.store.spent_today()?;
    let body = html! {
        div #board data-live {
            div.heading {
                h1 { "Board" }
                p.meta { span { (counted(open, "open task")) } span { "Today: " (spend(spent)) } }
            }
            @if let Err(budget) = request.project.limits()?.check_day(spent) {
                p.notice.warn { (sentences(&messages::day_spent(budget, English))) }
            }
            @if state.tasks.is_empty() {
                (empty(html! { "There are no tasks yet. " a href="chat" { "Tell the PM what you want." } }))
            } @else {
                @if waiting.is_empty() { (empty("Nothing waits for you.")) }
                (tasks::waiting(&state, |_| html! {}).0)
                (iterations(&others))
                p.more { a href="tasks" { "All tasks" } }
            }
        }
    };
    let title = if waiting.is_empty() { "Board".into() } else { format!("({}) Board", waiting.len()) };
    Ok(Page { title, section: "Board", body })
}

pub(super) fn all_tasks(request: &PageRequest<'_>) -> Result<Page> {
    let (state, search) = (request.store.state(Scope::All)?, request.parameter::<String>("q").unwrap_or_default());
    let mut found: Vec<_> = state.tasks.values().filter(|task| matches(task, &search)).collect();
    found.sort_by_key(|task| newest_iteration_first(task));
    let (shown, pager) = request.paged(found.len(), TASKS_PER_PAGE);
    let body = html! {
        div.heading {
            h1 { "Tasks" }
            form role="search" action="tasks" {
                input type="search" name="q" value=(search) aria-label="Search" placeholder="Title, number or state";
            }
        }
        div #tasks data-live {
            @if found.is_empty() { (empty("No task was found.")) }
            (iterations(&found[shown]))
            (pager)
        }
    };
    Ok(Page { title: "Tasks".into(), section: "Tasks", body })
}

fn iterations(tasks: &[&Task]) -> Markup {
    html! {
        @for (iteration, tasks) in messages::by_iteration(tasks) {
            section.card {
                header { h2 { (iteration.title) } span.meta { (iteration.id()) } }
                ul { @for task in tasks { (task_row(task)) } }
            }
        }
    }
}

fn newest_iteration_first(task: &Task) -> (Reverse<u32>, u32) {
    (Reverse(task.spec.iteration.number), task.id.0)
}

fn matches(task: &Task, search: &str) -> bool {
    let (iteration, waiting) = (&task.spec.iteration, if task.waits_for_user() { "waiting" } else { "" });
    let words =
        format!("{} {} {} {waiting} {} {}", task.id, task.spec.title, task.status(), iteration.id(), iteration.title);
    let words = words.to_lowercase();
    search.to_lowercase().split_whitespace().all(|word| words.contains(word))
}

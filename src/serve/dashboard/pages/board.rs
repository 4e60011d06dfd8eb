//! The board, and the list of all tasks.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::{Page, PageRequest, section_name, spending};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages;
use crate::serve::dashboard::html::empty;
use crate::serve::dashboard::html::tasks::{self, task_row};
use crate::store::Scope;
use crate::workflow::{Status, Task, TaskId};

const FINISHED_SHOWN: u32 = 20;
const TASKS_PER_PAGE: usize = 100;

pub(super) fn board(request: &PageRequest<'_>) -> Result<Page> {
    let state = request.store.state(Scope::Unfinished { and_newest: FINISHED_SHOWN })?;
    let (open, mut ended): (Vec<_>, Vec<_>) = state.tasks.values().partition(|task| task.is_open());
    let (waiting, others): (Vec<&Task>, Vec<_>) = open.iter().partition(|task| task.waits_for_user());
    let (queued, working): (Vec<_>, Vec<_>) = others.into_iter().partition(|task| task.status() == Status::Queued);
    ended.sort_by_key(|task| Reverse(task.since));
    ended.truncate(FINISHED_SHOWN as usize);
    let mut rest = Vec::from_iter(ended.into_iter().chain(queued).take(TASKS_PER_PAGE));
    rest.sort_by_key(|task| newest_iteration_first(task));
    let (count, name) = (open.len(), section_name("Board"));
    let plural = messages::plural(count);
    let body = html! {
        div #board data-live {
            div.heading { h1 { (name) } p.meta { (say!("{count} open task{plural}", "{count} 个未结束的任务")) } }
            (spending::today(request)?)
            @if state.tasks.is_empty() {
                (empty(html! {
                    (say!("There are no tasks yet. ", "还没有任务。"))
                    a href="chat" { (say!("Tell the PM what you want.", "告诉 PM 你想要什么。")) }
                }))
            } @else {
                @if waiting.is_empty() { (empty(say!("Nothing waits for you.", "没有等你处理的事。"))) }
                (tasks::waiting(&state, |_| html! {}))
                (tasks::under_way(&working, TASKS_PER_PAGE))
                (iterations(&rest))
                p.more { a href="tasks" { (say!("All tasks", "全部任务")) } }
            }
        }
    };
    let title = if waiting.is_empty() { name } else { format!("({}) {name}", waiting.len()) };
    Ok(Page { title, section: "Board", body })
}

pub(super) fn all_tasks(request: &PageRequest<'_>) -> Result<Page> {
    let (state, search) = (request.store.state(Scope::All)?, request.parameter::<String>("q").unwrap_or_default());
    let words = Vec::from_iter(search.split_whitespace().map(str::to_lowercase));
    let mut found: Vec<_> = state.tasks.values().filter(|task| matches(task, &words)).collect();
    found.sort_by_key(|task| (!words.iter().any(|word| names(word, task.id)), newest_iteration_first(task)));
    let (shown, pager) = request.paged(found.len(), TASKS_PER_PAGE);
    let body = html! {
        div.heading {
            h1 { (section_name("Tasks")) }
            form role="search" action="tasks" {
                input type="search" name="q" value=(search) aria-label=(say!("Search", "搜索"))
                    placeholder=(say!("Title, number or state", "标题、编号或状态"));
            }
        }
        div #tasks data-live {
            @if found.is_empty() { (empty(say!("No task was found.", "没有找到任务。"))) }
            (iterations(&found[shown]))
            (pager)
        }
    };
    Ok(Page::of_section("Tasks", body))
}

fn iterations(tasks: &[&Task]) -> Markup {
    html! {
        @for (iteration, tasks) in messages::by_iteration(tasks) {
            section.card {
                @let is_repeated = matches!(tasks, [only] if only.spec.title == iteration.title);
                header { @if !is_repeated { h2 { (iteration.title) } } span.meta { (iteration.id()) } }
                ul { @for task in tasks { (task_row(task)) } }
            }
        }
    }
}

fn newest_iteration_first(task: &Task) -> (Reverse<u32>, u32) {
    (Reverse(task.spec.iteration.number), task.id.0)
}

fn matches(task: &Task, words: &[String]) -> bool {
    let (id, title, iteration, group) = (task.id, &task.spec.title, &task.spec.iteration, tasks::group(task));
    let (status, badge) = (messages::status(task.status(), language()), messages::badge(task, language()));
    let states = [&task.status().to_string(), &status, &badge, group.unwrap_or_default()];
    let known = format!("{id} {title} {} {} {}", states.join(" "), iteration.id(), iteration.title).to_lowercase();
    words.iter().all(|word| names(word, id) || known.contains(word))
}

/// Such as `3`, `#3` or `PM-task-003`.
fn names(word: &str, id: TaskId) -> bool {
    word.strip_prefix('#').unwrap_or(word).parse().is_ok_and(|named: TaskId| named == id)
}

//! A task's pages, and the heading and tabs that they share.

pub mod decision;
mod diff;
pub(super) mod files;
mod finding;
pub(super) mod overview;
pub(super) mod timeline;

use maud::{Markup, html};

use super::{Page, PageRequest, transcript};
use crate::error::Result;
use crate::serve::dashboard::html::{commit, is_web_link, status, task_link, task_url, time};
use crate::workflow::{Commit, Task};

const TABS: [(&str, &str); 4] =
    [("Overview", ""), ("Files", "/files"), ("Timeline", "/timeline"), ("Transcripts", "/transcripts")];

pub(super) fn transcripts(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    Ok(with_tabs(request, &task, "Transcripts", transcript::of(request, Some(task.id))?))
}

/// It carries the commit that this page shows, so that the next page can tell if it shows another.
fn tab_url(task: &Task, tab: &str) -> String {
    format!("{}{tab}?seen={}", task_url(task.id), task.head_commit().map_or("", Commit::short))
}

fn with_tabs(request: &PageRequest<'_>, task: &Task, tab: &str, content: Markup) -> Page {
    let seen = request.parameter::<String>("seen").unwrap_or_default();
    let newer = task.head_commit().filter(|head| task.is_open() && !head.as_str().starts_with(&seen));
    let body = html! {
        div #task data-live data-pin=(decision::pin(task)) {
            h1 { (task.spec.title) " " span.id { (task.id) } }
            p.meta.facts {
                (status(task.status()))
                span { (time(task.since)) }
                @if let Some(head) = task.head_commit() { span { "commit " (commit(head)) } }
                @if task.has_branch() { span { code { (task.branch()) } } }
                @if let Some(pr) = task.pr() {
                    @if let Some(url) = pr.url.as_ref().filter(|url| is_web_link(url)) {
                        span { a href=(url) { "PR " (pr.number) } }
                    }
                }
                @for first in &task.spec.after { span { "after " (task_link(*first)) } }
            }
            nav.tabs aria-label="Task" {
                @for (name, path) in TABS {
                    a href=(tab_url(task, path)) aria-current=[(name == tab).then_some("page")] { (name) }
                }
            }
            @if let Some(head) = newer {
                p #newer .notice.warn {
                    "You were looking at " code { (seen) } ". This page shows the newer " (commit(head)) "."
                }
            }
        }
        (content)
    };
    Page { title: format!("{} · {}", task.spec.title, task.id), section: "Tasks", body }
}

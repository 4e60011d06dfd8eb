//! A task's pages, and the heading and tabs that they share.

pub mod decision;
mod diff;
pub mod edits;
pub(super) mod files;
mod finding;
mod merging;
pub(super) mod overview;
pub(super) mod timeline;
mod trial;

use maud::{Markup, html};

use super::{Page, PageRequest, transcript};
use crate::config::say;
use crate::error::Result;
use crate::serve::dashboard::html::{commit, is_web_link, status, task_link, task_url, time};
use crate::workflow::{Commit, Task};

/// Each one's name in English and in Chinese, and its path.
const TABS: [(&str, &str, &str); 4] = [
    ("Overview", "概览", ""),
    ("Files", "文件", "/files"),
    ("Timeline", "时间线", "/timeline"),
    ("Transcripts", "对话记录", "/transcripts"),
];

pub(super) fn transcripts(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    Ok(with_tabs(request, &task, "Transcripts", transcript::of(request, Some(task.id))?))
}

/// It carries the commit that this page shows, for a browser that does not remember which one it last showed.
fn tab_url(task: &Task, tab: &str) -> String {
    format!("{}{tab}?seen={}", task_url(task.id), task.head_commit().map_or("", Commit::short))
}

fn with_tabs(request: &PageRequest<'_>, task: &Task, tab: &str, content: Markup) -> Page {
    let body = html! {
        div #task data-live {
            // Above the heading, so that its button never takes the place of Merge, nor Merge its place.
            (moved_head(request, task))
            h1 { (task.spec.title) " " span.id { (task.id) } }
            p.meta.facts {
                (status(task))
                span { (time(task.since)) }
                @if let Some(head) = task.head_commit() { span { (say!("commit ", "提交 ")) (commit(head)) } }
                @if task.has_branch() { span { code { (task.branch()) } } }
                @if let Some(pr) = task.pr() {
                    @if let Some(url) = pr.url.as_ref().filter(|url| is_web_link(url)) {
                        span { a href=(url) { "PR " (pr.number) } }
                    }
                }
                @for first in &task.spec.after { span { (say!("after ", "依赖 ")) (task_link(*first)) } }
            }
            nav.tabs aria-label=(say!("Task", "任务")) {
                @for (name, chinese, path) in TABS {
                    a href=(tab_url(task, path)) aria-current=[(name == tab).then_some("page")] {
                        (say!("{name}", "{chinese}"))
                    }
                }
            }
        }
        (content)
    };
    Page { title: format!("{} · {}", task.spec.title, task.id), section: "Tasks", body }
}

/// Only the browser knows which commit it last showed, so the script fills this in and shows it.
fn moved_head(request: &PageRequest<'_>, task: &Task) -> Markup {
    // A merge moves a head by itself, and the word still holds.
    let Some(head) = task.head_commit().filter(|_| task.is_open() && task.consent().is_none()) else { return html! {} };
    let is_id = |seen: &String| !seen.is_empty() && seen.bytes().all(|byte| byte.is_ascii_hexdigit());
    let linked_from = request.parameter("seen").filter(is_id);
    let linked_from = linked_from.and_then(|seen| request.project.repo.resolve(&seen).ok().flatten());
    html! {
        div #moved .notice.warn.with-buttons role="status" hidden
            data-task={ (task.id.0) "-" (task.work.key.created.as_millisecond()) }
            data-head=(head) data-linked-from=[linked_from] {
            p.grow {
                strong {
                    (say!("The commit changed from ", "提交已从 ")) code data-client {}
                    (say!(" to ", " 变为 ")) (commit(head)) (say!(". ", "。"))
                }
                (say!("This page shows the newer one.", "此页面显示的是较新的提交。"))
            }
            a.button href={ (task_url(task.id)) "/files" } { (say!("See what differs", "查看差异")) }
            button type="button" { (say!("I have seen it", "我已看过")) }
        }
    }
}

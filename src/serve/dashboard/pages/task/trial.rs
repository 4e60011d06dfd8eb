//! Trying a task's change from its page.

use maud::{Markup, html};

use super::PageRequest;
use super::decision::button;
use crate::config::{language, say};
use crate::messages;
use crate::roles::TrialStatus;
use crate::sandbox::ForwardedPort;
use crate::serve::dashboard::html::{commit, error, output, sentences};
use crate::workflow::Task;

pub(super) fn start_button(request: &PageRequest<'_>, task: &Task) -> Markup {
    let has_files = task.is_open() && (task.head().is_some() || task.work.worktree.is_some());
    let is_tried = request.dashboard.trials.status(task.id).is_some();
    html! { @if has_files && !is_tried { (button(task, "try", say!("Try", "试用"))) } }
}

pub(super) fn panel(request: &PageRequest<'_>, task: &Task) -> Markup {
    let status = request.dashboard.trials.status(task.id).filter(|_| task.is_open());
    html! { div #trial data-live { @if let Some(status) = status { (card(task, &status)) } } }
}

fn card(task: &Task, status: &TrialStatus) -> Markup {
    let (heading, stop) = match status.failure {
        Some(_) => (say!("The trial failed", "试用失败"), say!("Close", "关闭")),
        None => (say!("Trying it", "正在试用"), say!("Stop", "停止")),
    };
    html! {
        section.card {
            header.with-buttons {
                h2 { (heading) }
                span.meta.grow {
                    @if let Some(head) = &status.head {
                        (commit(head))
                        @if task.head_commit() != Some(head) { span.tag.warn { (say!("an older commit", "较旧的提交")) } }
                    }
                }
                (button(task, "try", say!("Start again", "重新开始")))
                (button(task, "stop_trying", stop))
            }
            div.pad {
                @if !status.unsubmitted.is_empty() {
                    p.notice.warn {
                        (say!("Not yet checked or reviewed: ", "尚未检查和评审："))
                        (messages::files(&status.unsubmitted, language()))
                    }
                }
                @if let Some(failure) = &status.failure {
                    (error(failure))
                } @else {
                    @for port in status.ports.values() { (address(*port)) }
                }
                @for host in &status.refused_hosts { p { (sentences(&messages::refused_in_trial(Some(task.id), host, language()))) } }
                @if !status.last_lines.is_empty() { (output(&Vec::from(status.last_lines.clone()).join("\n"))) }
            }
        }
    }
}

/// The page is an agent's code. It gets neither this address nor this window.
fn address(port @ ForwardedPort { inside, outside, .. }: ForwardedPort) -> Markup {
    html! {
        p.pair {
            @if let Some(url) = port.page() {
                a href=(url) target="_blank" rel="noopener noreferrer" { (url) }
                span.meta { (say!("port {inside}", "端口 {inside}")) }
            } @else {
                code { "localhost:" (outside) }
                span.meta { (say!("a service's port {inside}", "服务的端口 {inside}")) }
            }
        }
    }
}

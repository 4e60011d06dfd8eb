//! Which two commits the tab compares, and the notices that say so.

use maud::{Markup, html};
use tokio::runtime::Handle;

use super::unfinished;
use crate::config::{language, say};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::messages::{buttons, plural};
use crate::roles::Unsubmitted;
use crate::serve::dashboard::html::{error, sentences};
use crate::serve::dashboard::pages::PageRequest;
use crate::serve::dashboard::pages::task::{edits, merging, tab_url};
use crate::workflow::{Commit, Event, Record, Task};

pub struct Comparison {
    pub from: Commit,
    pub to: Commit,
    pub scope: Scope,
}

pub enum Scope {
    /// What a merge lands.
    Whole,
    /// From an earlier head, put on today's base. The files in `conflicts` have markers there.
    Since {
        earlier: Commit,
        conflicts: Vec<String>,
    },
    Unfinished,
}

/// A head that the task has had. Its own change is what differs from `start`.
struct Version<'a> {
    start: &'a Commit,
    head: &'a Commit,
}

/// There is nothing to compare until something is changed. What can't be shown gives way to the whole change.
pub fn choose(request: &PageRequest<'_>, task: &Task) -> Result<(Markup, Option<Comparison>)> {
    let records = request.store.records_of(task.id)?;
    let versions = versions(&records);
    let whole = task.range().map(|(from, to)| Comparison { from: from.clone(), to: to.clone(), scope: Scope::Whole });
    let mut failure = None;
    if let Some((asked, whole)) = request.parameter::<String>("since").zip(whole.as_ref()) {
        let compare = |version| Ok((since_notice(task, version), Some(since(&request.project.repo, version, whole)?)));
        match find(&versions, &asked, task).and_then(compare) {
            Ok(chosen) => return Ok(chosen),
            Err(why) => failure = Some(why),
        }
    }
    let work = unfinished::of(request, task).unwrap_or_else(|why| {
        failure.get_or_insert(why);
        None
    });
    let asks_for_head = ["whole", "since", "finding"].iter().any(|name| request.parameter::<String>(name).is_some());
    // What stands below a merge button is what it merges.
    let prefers_head = merging::is_offered(task) && request.parameter::<String>("unfinished").is_none();
    let shows_head = whole.is_some() && (asks_for_head || prefers_head || work.is_none());
    let notices = html! {
        @if let Some(why) = &failure { (error(why)) }
        @if let Some(work) = &work { (unfinished_notice(task, work, shows_head)) }
        @if shows_head && task.is_open() { (offers(task, &versions)) }
    };
    let work = work.map(|work| Comparison { from: work.start, to: work.files, scope: Scope::Unfinished });
    Ok((notices, if shows_head { whole } else { work }))
}

/// Oldest first.
fn versions(records: &[Record]) -> Vec<Version<'_>> {
    let (mut start, mut versions) = (None, Vec::<Version>::new());
    for record in records {
        match &record.event {
            Event::Based { position } => start = Some(&position.start),
            Event::Submitted { head, .. } | Event::Moved { head, .. } => {
                versions.retain(|earlier| earlier.head != head);
                versions.extend(start.map(|start| Version { start, head }));
            }
            _ => {}
        }
    }
    versions
}

/// By its whole id, or by as much of it as a page shows.
fn find<'a>(versions: &'a [Version<'a>], asked: &str, task: &Task) -> Result<&'a Version<'a>> {
    let is_asked =
        |Version { head, .. }: &&Version| asked.starts_with(head.short()) && head.as_str().starts_with(asked);
    versions.iter().find(is_asked).ok_or_else(|| {
        Error::wrong(
            say!("{id} has never had that commit as its head.", "该提交从未是 {id} 的最新提交。", id = task.id),
            say!("This page shows the whole change.", "本页显示的是完整改动。"),
        )
    })
}

/// The earlier change is put on today's base first, so that what the base brought in is on both sides.
fn since(repo: &Repo, earlier: &Version<'_>, whole: &Comparison) -> Result<Comparison> {
    let (from, conflicts) = if *earlier.start == whole.from {
        (earlier.head.clone(), Vec::new())
    } else {
        let replayed = Handle::current().block_on(repo.replay(earlier.start, earlier.head, &whole.from))?;
        (repo.scratch_commit(&replayed.tree, &[&whole.from], "An earlier head")?, replayed.conflicts)
    };
    Ok(Comparison { from, to: whole.to.clone(), scope: Scope::Since { earlier: earlier.head.clone(), conflicts } })
}

fn whole_url(task: &Task) -> String {
    tab_url(task, "/files") + "&whole=on"
}

fn since_notice(task: &Task, earlier: &Version<'_>) -> Markup {
    let (old, head) = (earlier.head.short(), task.head_commit());
    let count = task.review().map_or(0, |review| review.verdict.findings().count());
    let s = plural(count);
    html! {
        p #since .notice.info data-head=[head] {
            strong { (sentences(&say!("This is only what changed since `{old}`.", "这里只有 `{old}` 之后的变化。"))) } " "
            (say!(
                "It leaves out what came from the base. Merge covers the whole change.",
                "来自基础分支的内容不在其中。合并针对的是完整改动。"
            )) " "
            a href=(whole_url(task)) {
                @if count == 0 {
                    (say!("Show the whole change", "查看完整改动"))
                } @else {
                    (say!("Show the whole change, with {count} finding{s}", "查看完整改动及 {count} 条评审意见"))
                }
            }
        }
    }
}

fn unfinished_notice(task: &Task, work: &Unsubmitted, shows_head: bool) -> Markup {
    let (is_edited, description) = (!work.edited.is_empty(), buttons::unsubmitted_work(task, &work.edited, language()));
    html! {
        div #unfinished .notice.warn.with-buttons {
            p.grow {
                @if is_edited || !shows_head { strong { (description) } " " }
                @if shows_head {
                    (say!("There is newer work, which this commit does not have.", "还有此提交不包含的新改动。")) " "
                    a href={ (tab_url(task, "/files")) "&unfinished=on" } {
                        (say!("Show the unfinished work", "查看未完成的工作"))
                    }
                } @else {
                    (say!(
                        "Below are its files as they are now, which nothing has checked or reviewed.",
                        "下面是文件的当前内容，尚未经过检查和评审。"
                    ))
                    @if let Some(head) = task.head_commit().map(Commit::short) {
                        " " a href=(whole_url(task)) {
                            (sentences(&say!("Show the submitted `{head}`", "查看已提交的 `{head}`")))
                        }
                    }
                }
            }
            @if is_edited { (edits::take_in(task)) }
        }
    }
}

/// Only the browser knows which head it last looked at, so the script shows one of these.
fn offers(task: &Task, versions: &[Version<'_>]) -> Markup {
    html! {
        div data-head=[task.head_commit()] {
            @for Version { head, .. } in versions.iter().filter(|version| Some(version.head) != task.head_commit()) {
                @let old = head.short();
                p.notice.info data-since=(head) hidden {
                    (sentences(&say!("Before this commit, you last looked at `{old}`.", "在此提交之前，你上次看的是 `{old}`。"))) " "
                    a href={ (tab_url(task, "/files")) "&since=" (old) } {
                        (say!("Show only what changed since", "只看此后的变化"))
                    }
                }
            }
        }
    }
}

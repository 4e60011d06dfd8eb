//! The Files tab: a diff with the findings on their lines. It comes plain, and the script then asks for it in colour.

mod comments;
mod comparison;
mod table;
mod unfinished;

use std::time::{Duration, Instant};

use indicatif::HumanCount;
use maud::{Markup, html};

use super::decision::{revision_form, status_panel};
use super::diff::{self, File, Outline, Piece};
use super::{Page, PageRequest, finding, with_tabs};
use crate::config::say;
use crate::error::Result;
use crate::messages::plural;
use crate::serve::dashboard::html::{empty, error};
use crate::workflow::{Commit, Task};
use comparison::{Comparison, Scope};

/// What is left of a page after this long stays plain.
const COLOURING_TIME: Duration = Duration::from_secs(5);
const FILES_LISTED: usize = 500;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    let (notices, comparison) = comparison::choose(request, &task)?;
    let shows_head = !matches!(comparison, Some(Comparison { scope: Scope::Unfinished, .. }));
    let change = match comparison {
        Some(comparison) => change(request, &task, &comparison).unwrap_or_else(|why| error(&why)),
        None => empty(say!("Nothing has been changed yet.", "还没有任何改动。")),
    };
    let content = html! {
        (status_panel(request, &task, shows_head)?)
        div #comparison data-live { (notices) }
        div #change data-live { (change) }
        (comments::list(&task))
        (revision_form(&task))
    };
    Ok(with_tabs(request, &task, "Files", content))
}

pub(super) fn files_changed(files: usize) -> String {
    let (count, s) = (HumanCount(files as u64), plural(files));
    say!("{count} file{s} changed", "改动了 {count} 个文件")
}

/// What stands beside a file's path.
pub(super) fn notes_and_sizes(Outline { notes, added, removed, .. }: &Outline) -> Markup {
    html! { @for note in notes { span.tag { (note) } } (sizes(*added, *removed)) }
}

/// Where no line changes, the file's notes say what does.
fn sizes(added: usize, removed: usize) -> Markup {
    let [plus, minus] = [added, removed].map(|lines| HumanCount(lines as u64));
    html! { @if added + removed > 0 { span.sizes { span.plus { "+" (plus) } " " span.minus { "−" (minus) } } } }
}

fn change(request: &PageRequest<'_>, task: &Task, comparison: &Comparison) -> Result<Markup> {
    // Their lines are those of the whole change.
    let review = task.review().filter(|_| matches!(comparison.scope, Scope::Whole));
    let findings = Vec::from_iter(review.into_iter().flat_map(|review| review.verdict.findings()));
    let mut files = diff::load(request.project, &comparison.from, &comparison.to, &findings)?;
    let conflicts = if let Scope::Since { conflicts, .. } = &comparison.scope { &conflicts[..] } else { &[] };
    if files.is_empty() && matches!(comparison.scope, Scope::Since { .. }) {
        let same = || empty(say!("The task's own change is the same.", "任务自身的改动没有变化。"));
        return Ok(if conflicts.is_empty() { same() } else { conflict_list(conflicts) });
    }
    for file in files.iter_mut().filter(|file| conflicts.contains(&file.outline.path)) {
        file.outline.notes.push(say!("settles a conflict with the base", "解决了与基础分支的冲突"));
    }
    let pages = diff::pages(&files);
    let asked = request.parameter::<String>("finding");
    let has_asked = |piece: &Piece| table::findings_in(piece).any(|(_, one)| Some(&one.id) == asked.as_ref());
    let default = pages.iter().position(|page| page.iter().any(has_asked)).unwrap_or(0);
    let seen = task.head_commit().map_or("", Commit::short);
    let (index, pager) = request.pager(pages.len(), default, &[("seen", seen)]);
    let deadline = request.parameter::<String>("colour").map(|_| Instant::now() + COLOURING_TIME);
    let is_open = task.is_open() && !task.is_proposal();
    let elsewhere = findings.iter().filter(|one| index == 0 && files.iter().all(|file| file.outline.path != one.path));
    let [old_place, new_place] = comments::places(task, comparison);
    Ok(html! {
        (conflict_list(conflicts))
        (file_list(request, seen, &files, &pages))
        @for one in elsewhere { (finding::with_its_code(one, None)) }
        @if is_open { (comments::hint()) }
        (pager)
        div data-plain=(comparison.to) data-old-place=(old_place) data-new-place=(new_place) {
            @for one in &pages[index] { (table::piece(one, deadline, is_open)) }
        }
        (pager)
    })
}

/// A conflict that was settled by keeping one side whole may leave no difference to show.
fn conflict_list(paths: &[String]) -> Markup {
    html! {
        @if !paths.is_empty() {
            p #conflicts .notice.warn {
                (say!(
                    "These files conflicted with the base. The whole change shows what a merge does to them:",
                    "这些文件曾与基础分支冲突。合并对它们的影响请见完整改动："
                ))
                @for path in paths { " " code { (path) } }
            }
        }
    }
}

fn file_list(request: &PageRequest<'_>, seen: &str, files: &[File<'_>], pages: &[Vec<Piece>]) -> Markup {
    let total = |lines: fn(&Outline) -> usize| files.iter().map(|file| lines(&file.outline)).sum();
    let pieces = pages.iter().zip(1usize..).flat_map(|(pieces, page)| pieces.iter().map(move |piece| (piece, page)));
    let firsts = pieces.filter(|(piece, _)| piece.rows.start == 0).take(FILES_LISTED);
    html! {
        details #file-list .file-list {
            summary { (files_changed(files.len())) " " (sizes(total(|file| file.added), total(|file| file.removed))) }
            @for (Piece { file, index, .. }, page) in firsts {
                @let url = request.url(&[("page", &page.to_string()), ("seen", seen)]);
                @let (count, s) = (file.findings.len(), plural(file.findings.len()));
                p.outline {
                    a href={ (url) "#file-" (index) } { code { (file.outline.path) } }
                    @if count > 0 { span.tag.warn { (say!("{count} finding{s}", "{count} 条意见")) } }
                    (notes_and_sizes(&file.outline))
                }
            }
            @if files.len() > FILES_LISTED {
                @let more = files.len() - FILES_LISTED;
                p.meta { (say!("and {more} more, on the later pages", "另有 {more} 个，见后面的页")) }
            }
        }
    }
}

//! The diff, with the findings on their lines. It comes plain first, and the script then asks for it in colour.

use std::time::{Duration, Instant};

use indicatif::HumanCount;
use maud::{Markup, html};

use super::decision::{revision_form, status_panel};
use super::diff::{self, File, Piece, Row};
use super::{Page, PageRequest, finding, with_tabs};
use crate::error::Result;
use crate::git::change::Line;
use crate::git::change::LineKind::{Added, Context, Removed};
use crate::serve::dashboard::html::highlight::Highlighter;
use crate::serve::dashboard::html::{counted, empty, error};
use crate::text;
use crate::workflow::verdict::Finding;
use crate::workflow::{Commit, Task};

/// What is left of a page after this long stays plain.
const COLOURING_TIME: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 10_000;
const FILES_LISTED: usize = 500;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    let change = match task.range() {
        Some((start, head)) => change(request, &task, start, head).unwrap_or_else(|why| error(&why)),
        None => empty("There is no commit yet."),
    };
    let content = html! { (status_panel(request, &task)?) div #change data-live { (change) } (revision_form(&task)) };
    Ok(with_tabs(request, &task, "Files", content))
}

pub(super) fn sizes(added: usize, removed: usize) -> Markup {
    let [added, removed] = [added, removed].map(|lines| HumanCount(lines as u64));
    html! { span.sizes { span.plus { "+" (added) } " " span.minus { "−" (removed) } } }
}

fn change(request: &PageRequest<'_>, task: &Task, start: &Commit, head: &Commit) -> Result<Markup> {
    let findings: Vec<&Finding> = task.review().into_iter().flat_map(|review| review.verdict.findings()).collect();
    let files = diff::load(request.project, start, head, &findings)?;
    let pages = diff::pages(&files);
    let asked = request.parameter::<String>("finding");
    let has_asked = |piece: &Piece| findings_in(piece).any(|(_, one)| Some(&one.id) == asked.as_ref());
    let default = pages.iter().position(|page| page.iter().any(has_asked)).unwrap_or(0);
    let (index, pager) = request.pager(pages.len(), default, &[("seen", head.short())]);
    let deadline = request.parameter::<String>("colour").map(|_| Instant::now() + COLOURING_TIME);
    let elsewhere = findings.iter().filter(|one| index == 0 && files.iter().all(|file| file.path != one.path));
    Ok(html! {
        (file_list(request, head, &files, &pages))
        @for one in elsewhere { (finding::with_its_code(one, None)) }
        (pager)
        div data-plain=(head) { @for one in &pages[index] { (piece(one, deadline)) } }
        (pager)
    })
}

fn file_list(request: &PageRequest<'_>, head: &Commit, files: &[File<'_>], pages: &[Vec<Piece>]) -> Markup {
    let [added, removed] = [Added, Removed].map(|mark| files.iter().map(|file| file.count(mark)).sum());
    let pieces = pages.iter().zip(1usize..).flat_map(|(pieces, page)| pieces.iter().map(move |piece| (piece, page)));
    let firsts = pieces.filter(|(piece, _)| piece.rows.start == 0).take(FILES_LISTED);
    html! {
        details #file-list .file-list {
            summary { (counted(files.len(), "file")) " changed " (sizes(added, removed)) }
            @for (Piece { file, index, .. }, page) in firsts {
                @let url = request.url(&[("page", &page.to_string()), ("seen", head.short())]);
                p.pair {
                    a.grow href={ (url) "#file-" (index) } { code { (file.path) } }
                    @if !file.findings.is_empty() { span.tag.warn { (counted(file.findings.len(), "finding")) } }
                    (sizes(file.count(Added), file.count(Removed)))
                }
            }
            @if files.len() > FILES_LISTED {
                p.meta { "and " (files.len() - FILES_LISTED) " more, on the later pages" }
            }
        }
    }
}

/// A finding with no row goes at the top of its file.
fn findings_in<'a>(Piece { file, rows, .. }: &'a Piece<'a>) -> impl Iterator<Item = &'a (Option<usize>, &'a Finding)> {
    file.findings.iter().filter(|(row, _)| row.map_or(rows.start == 0, |row| rows.contains(&row)))
}

fn piece(piece @ Piece { file, .. }: &Piece<'_>, deadline: Option<Instant>) -> Markup {
    let at = |row: Option<usize>| findings_in(piece).filter(move |one| one.0 == row).map(|one| one.1);
    let fresh = deadline.and_then(|deadline| Highlighter::for_file(&file.path, deadline));
    let is_top = |row: &Row| matches!(row, Row::Code(line) if line.old <= 1 && line.new <= 1);
    let mut sides = [fresh.clone(), fresh.clone()];
    html! {
        details.file id={ "file-" (piece.index) } open {
            summary {
                code { (file.path) }
                @for note in &file.notes { span.tag { (note) } }
                @if piece.rows.start > 0 { span.tag { "continued" } }
                (sizes(file.count(Added), file.count(Removed)))
            }
            @for one in at(None) { (finding::with_its_code(one, None)) }
            table.diff {
                colgroup { col.number; col.number; col; }
                @for index in piece.rows.clone() {
                    @match &file.rows[index] {
                        Row::Heading(heading) => {
                            @let () = sides.fill(fresh.clone());
                            @if !file.rows.get(index + 1).is_some_and(is_top) {
                                tr.hunk { td colspan="2" { "⋯" } td { (heading) } }
                            }
                        }
                        Row::Code(line) => (row(line, &mut sides)),
                    }
                    @for one in at(Some(index)) { tr.remark { td colspan="3" { (finding::card(one, None)) } } }
                }
            }
        }
    }
}

/// The old and the new side are two texts, so a string that opens in one doesn't colour the other.
fn row(line: &Line, [old_side, new_side]: &mut [Option<Highlighter>; 2]) -> Markup {
    let whole = text::decode(&line.bytes);
    let code = whole.strip_suffix("\r\n").or(whole.strip_suffix('\n')).unwrap_or(&whole);
    let (class, old, new) = match line.mark {
        Added => ("added", None, Some(line.new)),
        Removed => ("removed", Some(line.old), None),
        Context => ("same", Some(line.old), Some(line.new)),
    };
    let (before, after) =
        (old.and_then(|_| old_side.as_mut()?.line(code)), new.and_then(|_| new_side.as_mut()?.line(code)));
    html! {
        tr class=(class) {
            td { @if let Some(old) = old { (old) } }
            td { @if let Some(new) = new { (new) } }
            td.code {
                @if let Some(coloured) = after.or(before) { (coloured) } @else { (text::clip(code, LONGEST_LINE)) }
                @if code.len() == whole.len() { " " span.tag { "no line end" } }
            }
        }
    }
}

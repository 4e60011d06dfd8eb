//! The diff, with the findings on their lines. It comes plain first, and the script then asks for it in colour.

use std::time::{Duration, Instant};

use maud::{Markup, html};

use super::diff::{self, File, Piece, Row};
use super::{Page, Visit, decision, finding, framed};
use crate::error::Result;
use crate::git::change::{Line, LineKind};
use crate::serve::dashboard::html::highlight::Highlighter;
use crate::serve::dashboard::html::{counted, empty, error, number};
use crate::text;
use crate::workflow::verdict::Finding;
use crate::workflow::{Commit, Task};

/// What is left of a page after this long stays plain.
const COLOURING: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 10_000;
const FILES_LISTED: usize = 500;

pub(in super::super) fn page(visit: &Visit<'_>) -> Result<Page> {
    let task = visit.task()?;
    let change = match task.range() {
        Some((start, head)) => change(visit, &task, start, head).unwrap_or_else(|why| error(&why)),
        None => empty(html! { "There is no commit yet." }),
    };
    let content =
        html! { (decision::standing(visit, &task)?) div #change data-live { (change) } (decision::steering(&task)) };
    Ok(framed(visit, &task, "Files", content))
}

pub(super) fn sizes(added: usize, removed: usize) -> Markup {
    html! { span.sizes { span.plus { "+" (number(added as u64)) } " " span.minus { "−" (number(removed as u64)) } } }
}

fn change(visit: &Visit<'_>, task: &Task, start: &Commit, head: &Commit) -> Result<Markup> {
    let findings: Vec<&Finding> = task.review().into_iter().flat_map(|review| review.verdict.findings()).collect();
    let files = diff::load(visit.project(), start, head, &findings)?;
    let pages = diff::pages(&files);
    let asked = visit.parameter::<String>("finding");
    let has_asked = |piece: &Piece| findings_in(&files, piece).any(|(_, one)| Some(&one.id) == asked.as_ref());
    let usual = pages.iter().position(|page| page.iter().any(has_asked)).unwrap_or(0);
    let (index, pager) = visit.pager(pages.len(), usual, &[("seen", head.short())]);
    let deadline = visit.parameter::<String>("colour").map(|_| Instant::now() + COLOURING);
    let elsewhere = findings.iter().filter(|one| index == 0 && files.iter().all(|file| file.path != one.path));
    Ok(html! {
        (contents(visit, head, &files, &pages))
        @for one in elsewhere { (finding::with_its_code(one, None)) }
        (pager)
        div data-plain=(head) { @for one in &pages[index] { (piece(&files, one, deadline)) } }
        (pager)
    })
}

fn contents(visit: &Visit<'_>, head: &Commit, files: &[File<'_>], pages: &[Vec<Piece>]) -> Markup {
    let total = |mark| files.iter().map(|file| file.count(mark)).sum();
    let pieces = pages.iter().zip(1usize..).flat_map(|(pieces, page)| pieces.iter().map(move |piece| (piece, page)));
    html! {
        details #contents .contents {
            summary { (counted(files.len(), "file")) " changed " (sizes(total(LineKind::Added), total(LineKind::Removed))) }
            @for (piece, page) in pieces.filter(|(piece, _)| piece.rows.start == 0).take(FILES_LISTED) {
                @let file = &files[piece.file];
                @let url = visit.url(&[("page", &page.to_string()), ("seen", head.short())]);
                p.pair {
                    a.grow href={ (url) "#file-" (piece.file) } { code { (file.path) } }
                    @if !file.findings.is_empty() { span.tag.warn { (counted(file.findings.len(), "finding")) } }
                    (sizes(file.count(LineKind::Added), file.count(LineKind::Removed)))
                }
            }
            @if files.len() > FILES_LISTED {
                p.meta { "and " (files.len() - FILES_LISTED) " more, on the later pages" }
            }
        }
    }
}

/// A finding with no row goes at the top of its file.
fn findings_in<'a>(files: &'a [File<'a>], piece: &'a Piece) -> impl Iterator<Item = &'a (Option<usize>, &'a Finding)> {
    files[piece.file]
        .findings
        .iter()
        .filter(|(row, _)| row.map_or(piece.rows.start == 0, |row| piece.rows.contains(&row)))
}

fn piece(files: &[File<'_>], piece: &Piece, deadline: Option<Instant>) -> Markup {
    let file = &files[piece.file];
    let at = |row: Option<usize>| findings_in(files, piece).filter(move |one| one.0 == row).map(|one| one.1);
    let mut painter = Painter::new(deadline.and_then(|deadline| Highlighter::for_file(&file.path, deadline)));
    html! {
        details.file id={ "file-" (piece.file) } open {
            summary {
                code { (file.path) }
                @for note in &file.notes { span.tag { (note) } }
                @if piece.rows.start > 0 { span.tag { "continued" } }
                (sizes(file.count(LineKind::Added), file.count(LineKind::Removed)))
            }
            @for one in at(None) { (finding::with_its_code(one, None)) }
            table.diff {
                colgroup { col.number; col.number; col; }
                @for index in piece.rows.clone() {
                    @match &file.rows[index] {
                        Row::Heading(heading) => {
                            @let () = painter.restart();
                            @if !file.rows.get(index + 1).is_some_and(Row::is_top_of_file) {
                                tr.hunk { td colspan="2" { "⋯" } td { (heading) } }
                            }
                        }
                        Row::Code(line) => (row(line, &mut painter)),
                    }
                    @for one in at(Some(index)) { tr.remark { td colspan="3" { (finding::on_its_line(one)) } } }
                }
            }
        }
    }
}

fn row(line: &Line, painter: &mut Painter) -> Markup {
    let whole = text::decode(&line.bytes);
    let code = whole.strip_suffix("\r\n").or(whole.strip_suffix('\n')).unwrap_or(&whole);
    let (class, old, new) = match line.mark {
        LineKind::Added => ("added", None, Some(line.new)),
        LineKind::Removed => ("removed", Some(line.old), None),
        LineKind::Context => ("same", Some(line.old), Some(line.new)),
    };
    html! {
        tr class=(class) {
            td { @if let Some(old) = old { (old) } }
            td { @if let Some(new) = new { (new) } }
            td.code {
                @if let Some(coloured) = painter.paint(line.mark, code) {
                    (coloured)
                } @else {
                    (text::clip(code, LONGEST_LINE))
                }
                @if code.len() == whole.len() { " " span.tag { "no line end" } }
            }
        }
    }
}

/// The old and the new side are two texts, so a string that opens in one doesn't colour the other.
struct Painter {
    fresh: Option<Highlighter>,
    old: Option<Highlighter>,
    new: Option<Highlighter>,
}

impl Painter {
    fn new(fresh: Option<Highlighter>) -> Self {
        Self { old: fresh.clone(), new: fresh.clone(), fresh }
    }

    fn restart(&mut self) {
        *self = Self::new(self.fresh.take());
    }

    fn paint(&mut self, mark: LineKind, code: &str) -> Option<Markup> {
        let old = self.old.as_mut().filter(|_| mark != LineKind::Added).and_then(|side| side.line(code));
        self.new.as_mut().filter(|_| mark != LineKind::Removed).and_then(|side| side.line(code)).or(old)
    }
}

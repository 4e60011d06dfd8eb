//! One file's lines, as a table.

use std::time::Instant;

use maud::{Markup, html};

use super::notes_and_sizes;
use crate::config::say;
use crate::git::change::LineKind::{Added, Context, Removed};
use crate::git::change::{FileVersion, Line};
use crate::serve::dashboard::html::highlight::Highlighter;
use crate::serve::dashboard::pages::task::diff::{Piece, Row};
use crate::serve::dashboard::pages::task::finding;
use crate::text;
use crate::workflow::verdict::Finding;

const LONGEST_LINE: usize = 10_000;

/// A finding with no row goes at the top of its file.
pub fn findings_in<'a>(
    Piece { file, rows, .. }: &'a Piece<'a>,
) -> impl Iterator<Item = &'a (Option<usize>, &'a Finding)> {
    file.findings.iter().filter(|(row, _)| row.map_or(rows.start == 0, |row| rows.contains(&row)))
}

/// It names each side's blob, since a line's number means the same only in the same content.
pub fn piece(piece @ Piece { file, .. }: &Piece<'_>, deadline: Option<Instant>, takes_comments: bool) -> Markup {
    let (old, new) = (file.delta.old.as_ref(), file.delta.new.as_ref());
    let at = |row: Option<usize>| findings_in(piece).filter(move |one| one.0 == row).map(|one| one.1);
    let fresh = deadline.and_then(|deadline| Highlighter::for_file(&file.outline.path, deadline));
    let is_top = |row: &Row| matches!(row, Row::Code(line) if line.old <= 1 && line.new <= 1);
    let mut sides = [fresh.clone(), fresh.clone()];
    html! {
        details.file id={ "file-" (piece.index) } open {
            summary {
                code { (file.outline.path) }
                @if piece.rows.start > 0 { span.tag { (say!("continued", "接上页")) } }
                (notes_and_sizes(&file.outline))
            }
            @for one in at(None) { (finding::with_its_code(one, None)) }
            table.diff data-old-path=[old.map(|old| &old.path)] data-old-blob=[old.map(FileVersion::id)]
                data-new-path=[new.map(|new| &new.path)] data-new-blob=[new.map(FileVersion::id)] {
                colgroup { col.number; col.number; col; }
                @for index in piece.rows.clone() {
                    @match &file.rows[index] {
                        Row::Heading(heading) => {
                            @let () = sides.fill(fresh.clone());
                            @if !file.rows.get(index + 1).is_some_and(is_top) {
                                tr.hunk { td colspan="2" { "⋯" } td { (heading) } }
                            }
                        }
                        Row::Code(line) => (row(line, &mut sides, takes_comments)),
                    }
                    @for one in at(Some(index)) { tr.remark { td colspan="3" { (finding::card(one, None)) } } }
                }
            }
        }
    }
}

/// The old and the new side are two texts, so a string that opens in one doesn't colour the other.
fn row(line: &Line, [old_side, new_side]: &mut [Option<Highlighter>; 2], takes_comments: bool) -> Markup {
    let whole = text::decode(&line.bytes);
    let code = whole.strip_suffix("\r\n").or(whole.strip_suffix('\n')).unwrap_or(&whole);
    let (class, old, new) = match line.mark {
        Added => ("added", None, Some(line.new)),
        Removed => ("removed", Some(line.old), None),
        Context => ("same", Some(line.old), Some(line.new)),
    };
    let (before, after) =
        (old.and_then(|_| old_side.as_mut()?.line(code)), new.and_then(|_| new_side.as_mut()?.line(code)));
    let number = |number: u32, is_button: bool| {
        html! { @if is_button { button type="button" tabindex="-1" { (number) } } @else { (number) } }
    };
    html! {
        tr class=(class) {
            td { @if let Some(old) = old { (number(old, takes_comments && new.is_none())) } }
            td { @if let Some(new) = new { (number(new, takes_comments)) } }
            td.code {
                @if let Some(coloured) = after.or(before) { (coloured) } @else { (text::clip(code, LONGEST_LINE)) }
                @if code.len() == whole.len() { span.tag { (say!("no line end", "末尾无换行")) } }
            }
        }
    }
}

//! A task's change as rows, with its secrets masked and each finding placed, cut into pages.

use std::ops::Range;

use crate::config::say;
use crate::error::Result;
use crate::git::FileKind;
use crate::git::change::{self, Delta, FileVersion, Hunk, Line, LineKind, ObjectReader};
use crate::review::masked_hunks;
use crate::secrets::Masker;
use crate::supervisor::Project;
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::{Finding, Side};

const ROWS_PER_PAGE: usize = 1_000;
/// What a file's heading costs, so that many tiny files fill a page too.
const ROWS_PER_HEADING: usize = 5;
const CONTEXT_LINES: u32 = 3;
const LARGEST_FILE: usize = 8 << 20;

pub(super) struct File<'a> {
    pub delta: Delta,
    pub outline: Outline,
    pub rows: Vec<Row>,
    /// Each with its row, if the diff shows its code.
    pub findings: Vec<(Option<usize>, &'a Finding)>,
}

/// What a list of files says of one.
pub(super) struct Outline {
    pub path: String,
    /// What the lines don't show.
    pub notes: Vec<String>,
    pub added: usize,
    pub removed: usize,
}

pub(super) enum Row {
    Heading(String),
    Code(Line),
}

/// As much of one file as is on one page.
pub(super) struct Piece<'a> {
    pub file: &'a File<'a>,
    /// The file's place in the change.
    pub index: usize,
    pub rows: Range<usize>,
}

pub(super) fn load<'a>(
    project: &Project,
    from: &Commit,
    to: &Commit,
    findings: &[&'a Finding],
) -> Result<Vec<File<'a>>> {
    let (changes, masker) = (ObjectReader::open(&project.repo)?, Masker::new(project.held_keys()));
    let load = |delta: &Delta| {
        let mut file = File::read(&changes, &masker, delta)?;
        let own = findings.iter().filter(|finding| finding.path == file.outline.path);
        file.findings = own.map(|finding| (file.row_of(finding), *finding)).collect();
        Ok(file)
    };
    changes.deltas(from, to)?.iter().map(load).collect()
}

/// The first `most` files of a change, and how many it has.
pub(super) fn outlines(project: &Project, from: &Commit, to: &Commit, most: usize) -> Result<(Vec<Outline>, usize)> {
    let changes = ObjectReader::open(&project.repo)?;
    let deltas = changes.deltas(from, to)?;
    let outline = |delta| Ok(read(&changes, delta, |old, new| change::hunks(old.as_bytes(), new.as_bytes(), 0))?.0);
    Ok((deltas.iter().take(most).map(outline).collect::<Result<_>>()?, deltas.len()))
}

/// A file is cut only if it is longer than a page.
pub(super) fn pages<'a>(files: &'a [File<'a>]) -> Vec<Vec<Piece<'a>>> {
    let (mut pages, mut page, mut used) = (Vec::new(), Vec::new(), 0);
    for (index, file) in files.iter().enumerate() {
        for start in (0..file.rows.len().max(1)).step_by(ROWS_PER_PAGE) {
            let rows = start..file.rows.len().min(start + ROWS_PER_PAGE);
            if used + rows.len() > ROWS_PER_PAGE && !page.is_empty() {
                pages.push(std::mem::take(&mut page));
                used = 0;
            }
            used += rows.len() + ROWS_PER_HEADING;
            page.push(Piece { file, index, rows });
        }
    }
    pages.push(page);
    pages
}

impl File<'_> {
    fn read(changes: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Self> {
        let (outline, hunks) = read(changes, delta, |old, new| {
            [old, new].iter().for_each(|text| masker.search_once(delta.path(), text));
            masked_hunks(masker, old, new, CONTEXT_LINES)
        })?;
        let rows = |hunk: Hunk| [Row::Heading(hunk.heading)].into_iter().chain(hunk.lines.into_iter().map(Row::Code));
        Ok(Self {
            delta: delta.clone(),
            outline,
            rows: hunks.into_iter().flat_map(rows).collect(),
            findings: Vec::new(),
        })
    }

    /// The nearest row with the quoted code, since a verdict outlasts a new base that shifts the lines.
    fn row_of(&self, finding: &Finding) -> Option<usize> {
        let (wanted, quoted) = (finding.line?, finding.quote.lines().next()?.trim());
        let distance = |row: &Row| {
            let Row::Code(line) = row else { return None };
            let (number, other_side) =
                if finding.side == Side::New { (line.new, LineKind::Removed) } else { (line.old, LineKind::Added) };
            (line.mark != other_side && text::decode(&line.bytes).trim() == quoted).then(|| number.abs_diff(wanted))
        };
        self.rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| Some((distance(row)?, index)))
            .min()
            .map(|(_, index)| index)
    }
}

/// `compare` gets the old and the new text, if the file is a text that can be shown.
fn read(
    changes: &ObjectReader,
    delta: &Delta,
    compare: impl FnOnce(&str, &str) -> Result<Vec<Hunk>>,
) -> Result<(Outline, Vec<Hunk>)> {
    let mut outline = Outline { path: delta.path().to_owned(), notes: notes(delta), added: 0, removed: 0 };
    if changes.size(delta.old.as_ref())?.max(changes.size(delta.new.as_ref())?) > LARGEST_FILE {
        outline.notes.push(say!(
            "over {most} MiB, so not shown",
            "超过 {most} MiB，不予显示",
            most = LARGEST_FILE >> 20
        ));
        return Ok((outline, Vec::new()));
    }
    let (old, new) = (changes.bytes(delta.old.as_ref())?, changes.bytes(delta.new.as_ref())?);
    let (old_text, new_text) = (text::decode(&old), text::decode(&new));
    if old_text.contains('\0') || new_text.contains('\0') {
        outline.notes.push(say!("binary, so not shown", "二进制文件，不予显示"));
        return Ok((outline, Vec::new()));
    }
    if old != new && old_text == new_text {
        outline.notes.push(say!("its bytes change, and its text does not", "字节有变化，文本没有"));
    }
    if !old.is_empty() && !new.is_empty() && old_text.contains("\r\n") != new_text.contains("\r\n") {
        outline.notes.push(say!("its line ends change", "换行符有变化"));
    }
    let hunks = compare(&old_text, &new_text)?;
    let count = |mark| hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.mark == mark).count();
    (outline.added, outline.removed) = (count(LineKind::Added), count(LineKind::Removed));
    Ok((outline, hunks))
}

fn notes(delta: &Delta) -> Vec<String> {
    let mode = |version: &FileVersion| match version.kind() {
        FileKind::Link => Some(say!("symbolic link", "符号链接")),
        FileKind::Submodule => Some(say!("submodule", "子模块")),
        FileKind::Executable => Some(say!("executable", "可执行文件")),
        _ => None,
    };
    let (old, new) = (delta.old.as_ref(), delta.new.as_ref());
    let fate = match (old, new) {
        (None, _) => Some(say!("new", "新增")),
        (_, None) => Some(say!("deleted", "已删除")),
        (Some(FileVersion { path, .. }), Some(new)) => {
            (*path != new.path).then(|| say!("renamed from {path}", "原名 {path}"))
        }
    };
    let lost = old.and_then(mode).filter(|kind| new.is_some_and(|new| mode(new).as_ref() != Some(kind)));
    let kinds = [lost.map(|kind| say!("no longer {kind}", "不再是{kind}")), new.and_then(mode)];
    fate.into_iter().chain(kinds.into_iter().flatten()).collect()
}

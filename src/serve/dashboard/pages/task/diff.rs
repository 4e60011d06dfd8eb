//! A task's change as rows, with its secrets masked and each finding placed, cut into pages.

use std::ops::Range;

use crate::error::Result;
use crate::git::FileKind;
use crate::git::change::{Delta, FileVersion, Line, LineKind, ObjectReader};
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
    pub path: String,
    /// What the lines don't show.
    pub notes: Vec<String>,
    pub rows: Vec<Row>,
    /// Each with its row, if the diff shows its code.
    pub findings: Vec<(Option<usize>, &'a Finding)>,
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
        let own = findings.iter().filter(|finding| finding.path == file.path);
        file.findings = own.map(|finding| (file.row_of(finding), *finding)).collect();
        Ok(file)
    };
    changes.deltas(from, to)?.iter().map(load).collect()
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
    pub fn count(&self, mark: LineKind) -> usize {
        self.rows.iter().filter(|row| matches!(row, Row::Code(line) if line.mark == mark)).count()
    }

    fn read(changes: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Self> {
        let mut file =
            Self { path: delta.path().to_owned(), notes: notes(delta), rows: Vec::new(), findings: Vec::new() };
        let (old, new) = (changes.bytes(delta.old.as_ref())?, changes.bytes(delta.new.as_ref())?);
        if old.len().max(new.len()) > LARGEST_FILE {
            file.notes.push(format!("over {} MiB, so not shown", LARGEST_FILE >> 20));
            return Ok(file);
        }
        let (old_text, new_text) = (text::decode(&old), text::decode(&new));
        if old_text.contains('\0') || new_text.contains('\0') {
            file.notes.push("binary, so not shown".into());
            return Ok(file);
        }
        if old != new && old_text == new_text {
            file.notes.push("its bytes change, and its text does not".into());
        }
        if !old.is_empty() && !new.is_empty() && old_text.contains("\r\n") != new_text.contains("\r\n") {
            file.notes.push("its line ends change".into());
        }
        [&old_text, &new_text].iter().for_each(|text| masker.search_once(&file.path, text));
        for hunk in masked_hunks(masker, &old_text, &new_text, CONTEXT_LINES)? {
            file.rows.push(Row::Heading(hunk.heading));
            file.rows.extend(hunk.lines.into_iter().map(Row::Code));
        }
        Ok(file)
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

fn notes(delta: &Delta) -> Vec<String> {
    let mode = |version: &FileVersion| match version.kind() {
        FileKind::Link => Some("symbolic link"),
        FileKind::Submodule => Some("submodule"),
        FileKind::Executable => Some("executable"),
        _ => None,
    };
    let (old, new) = (delta.old.as_ref(), delta.new.as_ref());
    let fate = match (old, new) {
        (None, _) => Some("new".into()),
        (_, None) => Some("deleted".into()),
        (Some(old), Some(new)) => (old.path != new.path).then(|| format!("was {}", old.path)),
    };
    let lost = old.and_then(mode).filter(|kind| new.is_some_and(|new| mode(new) != Some(kind)));
    let kinds = [lost.map(|kind| format!("no longer {kind}")), new.and_then(mode).map(str::to_owned)];
    fate.into_iter().chain(kinds.into_iter().flatten()).collect()
}

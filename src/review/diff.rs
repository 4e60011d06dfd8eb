//! One file's change, as text, with its secrets masked.

use std::borrow::Cow;

use crate::error::Result;
use crate::git::FileKind;
use crate::git::change::{self, Delta, Hunk, Line, LineKind, ObjectReader};
use crate::secrets::Masker;
use crate::text;

pub const CONTEXT_LINES: u32 = 3;

pub struct FileDiff {
    pub path: String,
    /// What the lines don't show, such as a rename or a new mode.
    pub notes: Vec<String>,
    pub old: String,
    pub new: String,
    pub hunks: Vec<Hunk>,
    /// The kind of embedded data that the hunks lack, if any.
    pub left_out: Option<&'static str>,
}

impl FileDiff {
    pub fn load(objects: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Self> {
        let (old, new) = (objects.bytes(delta.old.as_ref())?, objects.bytes(delta.new.as_ref())?);
        Self::of(masker, delta, &text::decode(&old), &text::decode(&new))
    }

    pub fn of(masker: &Masker, delta: &Delta, old: &str, new: &str) -> Result<Self> {
        for (version, text) in [(&delta.old, old), (&delta.new, new)] {
            version.iter().for_each(|version| masker.search_once(&version.path, text));
        }
        let mut notes = notes(delta);
        let line_ends = |text: &str| if text.contains("\r\n") { "CRLF" } else { "LF" };
        if !old.is_empty() && !new.is_empty() && line_ends(old) != line_ends(new) {
            notes.push(format!("line ends change from {} to {}", line_ends(old), line_ends(new)));
        }
        let diff = Self::masked(masker, delta.path(), old, new)?;
        if diff.hunks.is_empty() && notes.is_empty() {
            notes.push("only the encoding, line ends or bytes that are not UTF-8 change".into());
        }
        Ok(Self { notes, ..diff })
    }

    #[cfg(test)]
    pub fn between(path: &str, old: &str, new: &str) -> Result<Self> {
        Self::masked(&Masker::default(), path, old, new)
    }

    /// Line ends are made alike first, so that a change to all of them does not bury the real one.
    fn masked(masker: &Masker, path: &str, old: &str, new: &str) -> Result<Self> {
        let [old, new] = [old, new].map(|text| {
            let mut text = text.replace("\r\n", "\n");
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
            text
        });
        let hunks = masked_hunks(masker, &old, &new, CONTEXT_LINES)?;
        let [old, new] = [old, new].map(|text| masker.mask_known(&text).into_owned());
        Ok(Self { path: path.to_owned(), notes: Vec::new(), old, new, hunks, left_out: None })
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }

    pub fn count(&self, mark: LineKind) -> usize {
        self.lines().filter(|line| line.mark == mark).count()
    }
}

/// The hunks between two texts that the masker has learnt. A line on which only a secret changes still shows as changed.
pub fn masked_hunks(masker: &Masker, old: &str, new: &str, context: u32) -> Result<Vec<Hunk>> {
    let mut hunks = change::hunks(old.as_bytes(), new.as_bytes(), context)?;
    let (masked_old, masked_new) = (masker.mask_known(old), masker.mask_known(new));
    if matches!((&masked_old, &masked_new), (Cow::Borrowed(_), Cow::Borrowed(_))) {
        return Ok(hunks);
    }
    let [plain, old, new] = [old, &masked_old, &masked_new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    for hunk in &mut hunks {
        // git cuts a heading short, perhaps in the middle of a secret.
        let above = hunk.lines.first().map_or(0, |line| line.old as usize - 1).min(plain.len());
        let source = plain[..above].iter().rposition(|line| line.starts_with(&hunk.heading));
        if source.is_none_or(|at| plain[at] != old[at]) {
            hunk.heading.clear();
        }
        for line in &mut hunk.lines {
            let (side, number) = if line.mark == LineKind::Removed { (&old, line.old) } else { (&new, line.new) };
            line.bytes = side[number as usize - 1].into();
        }
    }
    Ok(hunks)
}

/// Whether nothing changes but the file's content.
pub fn is_plain_edit(delta: &Delta) -> bool {
    matches!((&delta.old, &delta.new), (Some(old), Some(new)) if old.path == new.path && old.kind() == new.kind())
}

fn notes(delta: &Delta) -> Vec<String> {
    match (&delta.old, &delta.new) {
        (None, Some(new)) => vec![format!("new {}", noun(new.kind()))],
        (Some(old), None) => vec![format!("deleted {}", noun(old.kind()))],
        (Some(old), Some(new)) => {
            let renamed = (old.path != new.path).then(|| format!("renamed from {}", shown_path(&old.path)));
            let mode = if old.kind() == new.kind() {
                (new.kind() == FileKind::Link).then(|| noun(new.kind()).to_owned())
            } else {
                Some(format!("{} becomes {}", noun(old.kind()), noun(new.kind())))
            };
            renamed.into_iter().chain(mode).collect()
        }
        (None, None) => Vec::new(),
    }
}

fn noun(kind: FileKind) -> &'static str {
    match kind {
        FileKind::Executable => "executable file",
        FileKind::Link => "symbolic link",
        FileKind::Submodule => "submodule",
        _ => "file",
    }
}

/// A path on one line, so that it can't pass for a part of the prompt.
pub fn shown_path(path: &str) -> String {
    path.replace('\n', "\\n").replace('\r', "\\r")
}

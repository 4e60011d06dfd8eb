//! The tools `write` and `edit`.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::nearest::nearest;
use super::rewrite::{rewrite, with_line_ends};
use super::source::{Directory, FileSource};
use super::{lines, path};

/// Of the places that match, and of the lines that nearly do.
const MAX_SHOWN: usize = 30;

/// Create a file, or replace all of it. Missing folders are made. A file keeps its encoding and its line ends.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Write {
    pub path: String,
    pub content: String,
    /// Only to give the whole file other line ends.
    #[serde(default)]
    pub line_ends: LineEnds,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineEnds {
    #[default]
    Keep,
    Lf,
    Crlf,
}

/// Replace a piece of a file. The file keeps its encoding and its line ends.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub path: String,
    /// The exact text, as `read` shows it but without line numbers. It must occur exactly once, unless `all` is set.
    pub old: String,
    pub new: String,
    /// Replace every match.
    #[serde(default)]
    pub all: bool,
}

impl Write {
    pub(super) fn apply(&self, files: &Directory) -> Result<String, String> {
        let Self { path, content, line_ends } = self;
        if path.ends_with('/') {
            return Err(format!("{path} names a folder. Give the file's name too."));
        }
        let file = path::resolve(files, path)?;
        let before = if files.0.join(&file).exists() { files.bytes(&file)? } else { Vec::new() };
        let document = decode(path, &before)?;
        let has_mark = !document.byte_order_mark().is_empty();
        let content =
            lines::restored(content.strip_prefix('\u{feff}').filter(|_| has_mark).unwrap_or(content), &document)?;
        let mut bytes = rewrite(&document, [(0..document.text().len(), &*content)])?;
        if *line_ends != LineEnds::Keep {
            bytes = with_line_ends(&decode(path, &bytes)?, *line_ends);
        }
        files.save(&file, &bytes)?;
        let is_kept = *line_ends == LineEnds::Keep && document.has_other_line_ends();
        let note = if is_kept { " Its line ends are not all LF, and were kept. `line_ends` changes them." } else { "" };
        Ok(format!("Wrote {} bytes to {path}.{note}", bytes.len()))
    }
}

impl Edit {
    pub(super) fn apply(&self, files: &Directory) -> Result<String, String> {
        let Self { path, old, new, all } = self;
        if old.is_empty() {
            return Err("`old` is empty. Give the text to replace, or use `write`.".into());
        }
        let file = path::resolve(files, path)?;
        let before = files.bytes(&file)?;
        let document = decode(path, &before)?;
        let (mut old, mut new) = (lines::restored(old, &document)?, lines::restored(new, &document)?);
        // `read` ends the last line too, whether the file does or not.
        let text = document.text();
        let shown = if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
        // Text that was copied from a command's output has the file's own line ends.
        if old.contains('\r') && !shown.contains(&old) {
            let line_end = if document.line_end_at(0) == "\r" { "\r" } else { "\r\n" };
            (old, new) = (old.replace(line_end, "\n"), new.replace(line_end, "\n"));
        }
        let starts = Vec::from_iter(shown.match_indices(&old).map(|(start, _)| start));
        let Some(&first) = starts.first() else {
            return Err(format!("`old` is not in {path}. {}", advice_on_miss(text, &old)));
        };
        let next = shown.ceil_char_boundary(first + 1);
        if !all && let Some(second) = shown[next..].find(&old) {
            // One match can overlap the next.
            let starts = if starts.len() > 1 { starts } else { vec![first, next + second] };
            let (count, lines) = (starts.len(), line_numbers(&shown, &starts));
            return Err(format!(
                "`old` is in {path} {count} times, at lines {lines}. Add lines around it to single one out, or set `all`."
            ));
        }
        let replacement = |&start: &usize| match start + old.len() {
            end if end > text.len() => (start..text.len(), new.strip_suffix('\n').unwrap_or(&new)),
            end => (start..end, &*new),
        };
        let bytes = rewrite(&document, starts.iter().map(replacement))?;
        if bytes == before {
            return Err(format!("That leaves {path} as it is. To change its line ends, use `write` with `line_ends`."));
        }
        files.save(&file, &bytes)?;
        Ok(match starts.len() {
            1 => format!("Edited {path}."),
            count => format!("Edited {path} in {count} places, at lines {}.", line_numbers(&shown, &starts)),
        })
    }
}

fn decode<'a>(path: &str, bytes: &'a [u8]) -> Result<Document<'a>, String> {
    Document::decode(bytes).ok_or_else(|| {
        format!("{path} is binary, or in an encoding that can't be kept. Change or remove it with `bash`.")
    })
}

fn line_numbers(text: &str, places: &[usize]) -> String {
    let (mut number, mut counted) = (1, 0);
    let numbers = places.iter().take(MAX_SHOWN).map(|&at| {
        number += text[counted..at].matches('\n').count();
        counted = at;
        number.to_string()
    });
    Vec::from_iter(numbers.chain((places.len() > MAX_SHOWN).then(|| "…".into()))).join(", ")
}

fn advice_on_miss(text: &str, old: &str) -> String {
    let Some(Range { start, end }) = nearest(text, old) else {
        return "Nothing there is like it. Read the file, and copy the text exactly.".into();
    };
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let (first, count) = (text[..start].matches('\n').count() + 1, text[start..end].matches('\n').count() + 1);
    let mut advice = "The nearest text is:\n".to_owned();
    for (line, number) in text[line_start..].split('\n').zip(first..).take(count.min(MAX_SHOWN)) {
        let at = if number == first { start - line_start } else { 0 };
        let _ = writeln!(advice, "{number}\t{}", lines::around(line, at));
    }
    if count > MAX_SHOWN {
        let _ = write!(advice, "[It goes on to line {}.]", first + count - 1);
    }
    advice
}

impl Directory {
    /// A file has this name until it is whole. A kill can leave one, so a sandbox's git ignores it.
    pub const DRAFT: &str = ".rolegate-draft";

    pub fn save(&self, path: &str, content: &[u8]) -> Result<(), String> {
        let file = self.0.join(path);
        // Opening a named pipe would wait for ever.
        if fs::metadata(&file).is_ok_and(|facts| !facts.is_file()) {
            return Err(format!("{path} is not a file."));
        }
        let saved = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| replace(&file, content));
        saved.map_err(|error| format!("Could not write {path}: {error}."))
    }
}

/// A full disk or a kill leaves the old content, and never a part of the new. Links and the mode stay.
fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    let mode = match File::options().write(true).open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?.metadata()?.permissions()),
    };
    // `open` has refused a loop of links.
    let mut file = file.to_owned();
    while let Ok(target) = file.read_link() {
        file.pop();
        file.push(target);
    }
    let draft = file.with_file_name(Directory::DRAFT);
    let _ = fs::remove_file(&draft);
    let written =
        fs::write(&draft, content).and_then(|()| mode.map_or(Ok(()), |mode| fs::set_permissions(&draft, mode)));
    written.and_then(|()| fs::rename(&draft, file)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

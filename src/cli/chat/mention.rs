//! Files that a line names: as `@path`, or by being dropped into the terminal.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::text;

const CHOICES_OFFERED: usize = 200;
/// What may follow a path in a sentence.
const CLOSING: [char; 7] = ['.', ',', ';', ':', '!', '?', ')'];

/// An `@` that starts a word, and a path in quotes or up to a space. Chinese has no spaces, but its own punctuation.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let path = r#""[^"\n]+"|'[^'\n]+'|(?:\\ |[^\s，。；：！？、）])*"#;
    Regex::new(&format!(r"(?:^|[\s(]|[^\x00-\x7f])(?<mark>\\?@)(?<path>{path})")).expect("the pattern is valid")
});

/// An `@path` that names a file.
pub struct Mention {
    /// Where it starts in the line.
    pub start: usize,
    /// Written as `\@path`, it attaches nothing.
    pub is_escaped: bool,
    pub file: PathBuf,
}

pub fn mentions(line: &str) -> Vec<Mention> {
    let mention = |found: regex::Captures<'_>| {
        let (mark, written) = (found.name("mark")?, &found["path"]);
        let file = [written, written.trim_end_matches(CLOSING)].map(path_of).into_iter().find(|path| path.is_file())?;
        Some(Mention { start: mark.start(), is_escaped: mark.as_str() != "@", file })
    };
    MENTION.captures_iter(line).filter_map(mention).collect()
}

fn path_of(written: &str) -> PathBuf {
    let quoted = ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let path = quoted.map_or_else(|| written.replace("\\ ", " "), str::to_owned);
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

/// If `typed` ends in an `@path`: the place of that path, and what it could become. A folder ends in a slash.
pub fn completions(typed: &str) -> Option<(Range<usize>, Vec<String>)> {
    let path = MENTION.captures_iter(typed).last()?.name("path").filter(|path| path.end() == typed.len())?;
    let (folder, start) = path.as_str().split_at(path.as_str().rfind('/').map_or(0, |slash| slash + 1));
    let choice = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| text::for_terminal(name) == *name)?;
        let (name, slash) = (name.replace(' ', "\\ "), if entry.path().is_dir() { "/" } else { "" });
        let is_hidden = start.is_empty() && name.starts_with('.');
        (name.starts_with(start) && !is_hidden).then(|| format!("{folder}{name}{slash}"))
    };
    let entries = std::fs::read_dir(Path::new(".").join(path_of(folder))).into_iter().flatten().flatten();
    let mut choices = Vec::from_iter(entries.filter_map(choice));
    choices.sort();
    choices.truncate(CHOICES_OFFERED);
    Some((path.range(), choices))
}

/// The files of a paste that holds nothing else. Terminals send a path bare, quoted, escaped or as a URL.
pub fn dropped(pasted: &str) -> Option<Vec<PathBuf>> {
    let file = |word: &str| {
        let path = if word.starts_with("file://") { Url::parse(word).ok()?.to_file_path().ok()? } else { word.into() };
        (path.is_absolute() && path.is_file()).then_some(path)
    };
    let one_a_line: Option<Vec<_>> = pasted.trim().lines().map(file).collect();
    // A shell's words end at a comment.
    let words = || shlex::split(pasted).filter(|_| !pasted.contains("\n#"))?.iter().map(|word| file(word)).collect();
    one_a_line.or_else(words).filter(|files| !files.is_empty())
}

//! The tools `read`, `grep` and `glob`.

use std::fmt::Write as _;
use std::path::Path;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::source::FileSource;
use super::{Image, MAX_OUTPUT, Output, is_image, lines, path};

const MAX_UNREAD_NAMED: usize = 5;
const SEPARATOR: &str = "--";

/// Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line of text comes after its number and a tab.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Read {
    /// From the repository's root, or absolute.
    pub path: String,
    /// The first line to show, from 1.
    pub offset: Option<usize>,
    /// How many lines to show.
    pub limit: Option<usize>,
}

/// Find the lines that match a regular expression. A file that git ignores is searched only if `path` names it or its
/// ignored folder.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grep {
    /// Start it with `(?i)` to ignore case.
    pub pattern: String,
    /// Only this file or folder, or the paths that match this glob.
    pub path: Option<String>,
    /// How many lines to show before and after each match.
    pub context: Option<usize>,
}

/// List the files whose paths match a glob, such as `**/*.py`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Glob {
    pub pattern: String,
    /// The folder that the pattern starts from. The default is the repository's root.
    pub path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Query {
    Read(Read),
    Grep(Grep),
    Glob(Glob),
}

impl Query {
    /// `None` if the tool is not one of the three.
    pub fn from_call(tool: &str, arguments: &serde_json::Value) -> Option<Result<Self, String>> {
        let query = match tool {
            "read" => Read::deserialize(arguments).map(Self::Read),
            "grep" => Grep::deserialize(arguments).map(Self::Grep),
            "glob" => Glob::deserialize(arguments).map(Self::Glob),
            _ => return None,
        };
        Some(query.map_err(|error| format!("The arguments are wrong: {error}. Send the call again.")))
    }

    /// Blocks on I/O.
    pub fn answer(&self, source: &dyn FileSource) -> Result<Output, String> {
        match self {
            Self::Read(query) => read(query, source),
            Self::Grep(query) => grep(query, source).map(Output::from),
            Self::Glob(query) => glob(query, source).map(Output::from),
        }
    }
}

fn read(Read { path, offset, limit }: &Read, source: &dyn FileSource) -> Result<Output, String> {
    let bytes = source.bytes(&path::resolve(source, path)?)?;
    if is_image(&bytes) {
        let (image, words) = Image::load(path, &bytes)?;
        return Ok(Output { text: format!("{path} is {words}."), image: Some(image) });
    }
    let document = Document::decode(&bytes).ok_or_else(|| format!("{path} is binary."))?;
    let (skipped, total) = (offset.unwrap_or(1).saturating_sub(1), document.lines().count());
    let wanted = document.lines().zip(1..).skip(skipped).take(limit.unwrap_or(usize::MAX));
    let wanted = wanted.map(|(line, number)| format!("{number}\t{}", lines::shortened(line, number)));
    Ok(bounded(wanted, &format!("{path} has {total} lines."), |shown| {
        format!("Go on with offset {}", skipped + shown + 1)
    })
    .into())
}

fn grep(Grep { pattern, path, context }: &Grep, source: &dyn FileSource) -> Result<String, String> {
    let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
    let scope = path.as_deref().unwrap_or_default();
    let files = path::select(source, scope)?;
    if files.is_empty() {
        return Err(format!("No file matches {scope}, so nothing was searched.{}", advice_on_depth(scope)));
    }
    let mut unread = Vec::new();
    // As in `git grep`, what a link leads to is found under its own name.
    let found = files.iter().filter(|path| source.link(path).is_none()).flat_map(|path| {
        let bytes = source.bytes(path).map_err(|why| unread.push(why)).unwrap_or_default();
        match Document::decode(&bytes) {
            Some(document) => matches(path, &document, &regex, context.unwrap_or(0)),
            None => {
                unread.extend((files.len() == 1).then(|| format!("{path} is binary.")));
                Vec::new()
            }
        }
    });
    let found = found.skip_while(|line| line == SEPARATOR);
    let mut output = bounded(found, "No line matches.", |_| "Narrow the pattern or the path".into());
    if !unread.is_empty() {
        let reasons = unread[..unread.len().min(MAX_UNREAD_NAMED)].join(" ");
        let _ = write!(output, "\n[{} of the files could not be searched. {reasons}]", unread.len());
    }
    Ok(output)
}

/// In the format of `grep -n`. With context, a separator comes before each run of lines.
fn matches(path: &str, document: &Document<'_>, regex: &Regex, context: usize) -> Vec<String> {
    let all = Vec::from_iter(document.lines());
    let (mut output, mut next) = (Vec::new(), 0);
    for index in (0..all.len()).filter(|index| regex.is_match(all[*index])) {
        let (start, end) =
            (index.saturating_sub(context), all.len().min(index.saturating_add(context).saturating_add(1)));
        if context > 0 && (output.is_empty() || start > next) {
            output.push(SEPARATOR.to_owned());
        }
        for (line, number) in all[start.max(next)..end].iter().zip(start.max(next) + 1..) {
            let (mark, at) = regex.find(line).map_or(('-', 0), |found| (':', found.start()));
            output.push(format!("{path}{mark}{number}{mark}{}", lines::around(line, at)));
        }
        next = end;
    }
    output
}

fn glob(Glob { pattern, path }: &Glob, source: &dyn FileSource) -> Result<String, String> {
    let whole = Path::new(path.as_deref().unwrap_or_default()).join(pattern);
    let found = path::select(source, &whole.to_string_lossy())?;
    let if_none = format!("No file matches.{}", advice_on_depth(pattern));
    Ok(bounded(found.into_iter(), &if_none, |_| "Narrow the pattern".into()))
}

fn advice_on_depth(glob: &str) -> String {
    if glob.contains('/') { String::new() } else { format!(" `**/{glob}` would look in subfolders too.") }
}

/// As many lines as fit, then how many were left out and how to get them.
fn bounded(mut lines: impl Iterator<Item = String>, if_none: &str, advice: impl Fn(usize) -> String) -> String {
    let (mut output, mut shown) = (String::new(), 0);
    while let Some(line) = lines.next() {
        if output.len() + line.len() > MAX_OUTPUT {
            let _ = write!(output, "[{} more lines were cut. {}.]", lines.count() + 1, advice(shown));
            break;
        }
        let _ = writeln!(output, "{line}");
        shown += 1;
    }
    if output.is_empty() { if_none.to_owned() } else { output }
}

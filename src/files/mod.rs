//! The tools `read`, `grep` and `glob`, alike for a commit and for a directory inside a sandbox.

mod change;
mod source;

use std::fmt::Write as _;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use change::{Edit, Write};
pub use source::{CommitFiles, Directory, FileSource};

use crate::text;

/// The most that one call returns.
pub const MAX_OUTPUT: usize = 30_000;
const MAX_LINE: usize = 2_000;

/// Read a text file. Each line comes after its number and a tab.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Read {
    /// From the repository's root.
    pub path: String,
    /// The first line to show, from 1.
    pub offset: Option<usize>,
    /// How many lines to show.
    pub limit: Option<usize>,
}

/// Find the lines that match a regular expression, in all the files that git does not ignore.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grep {
    pub pattern: String,
    /// Only this file or folder, or the paths that match this glob.
    pub path: Option<String>,
}

/// List the files whose paths match a glob, such as `**/*.py`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Glob {
    pub pattern: String,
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

    /// Blocks on I/O. Both outcomes are for the model to read.
    pub fn answer(&self, source: &dyn FileSource) -> Result<String, String> {
        match self {
            Self::Read(query) => read(query, source),
            Self::Grep(query) => grep(query, source),
            Self::Glob(query) => {
                let glob = matcher(&query.pattern)?;
                let found = source.paths()?.into_iter().filter(|path| glob.is_match(path));
                Ok(bounded(found, "No file matches.", |_| "Narrow the pattern".into()))
            }
        }
    }
}

/// A call of any tool that works on a sandbox's files.
#[derive(Serialize, Deserialize)]
pub enum FileTool {
    Query(Query),
    Write(Write),
    Edit(Edit),
}

impl FileTool {
    pub fn answer(self, files: &Directory) -> Result<String, String> {
        match self {
            Self::Query(query) => query.answer(files),
            Self::Write(Write { path, content }) => {
                files.save(&path, content.as_bytes()).map(|()| format!("Wrote {} bytes to {path}.", content.len()))
            }
            Self::Edit(Edit { path, old, new }) => files.edit(&path, &old, &new),
        }
    }
}

fn read(Read { path, offset, limit }: &Read, source: &dyn FileSource) -> Result<String, String> {
    let content = as_text(&source.bytes(path)?).ok_or_else(|| format!("{path} is binary."))?;
    let (skipped, total) = (offset.unwrap_or(1).saturating_sub(1), content.lines().count());
    let lines = content.lines().zip(1..).skip(skipped).take(limit.unwrap_or(usize::MAX));
    let lines = lines.map(|(line, number)| format!("{number}\t{}", text::clip(line, MAX_LINE)));
    Ok(bounded(lines, &format!("{path} has {total} lines."), |shown| {
        format!("Go on with offset {}", skipped + shown + 1)
    }))
}

fn grep(Grep { pattern, path }: &Grep, source: &dyn FileSource) -> Result<String, String> {
    let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
    let scope = path.as_deref().map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    let scope = scope
        .filter(|scope| !matches!(*scope, "" | "."))
        .map(|scope| matcher(scope).map(|glob| (scope, glob)))
        .transpose()?;
    let in_scope = |path: &String| {
        scope.as_ref().is_none_or(|(scope, glob)| std::path::Path::new(path).starts_with(scope) || glob.is_match(path))
    };
    let matches = source.paths()?.into_iter().filter(in_scope).flat_map(|path| {
        let content = source.bytes(&path).ok().and_then(|bytes| as_text(&bytes)).unwrap_or_default();
        let lines = content.lines().zip(1..).filter(|(line, _)| regex.is_match(line));
        lines.map(|(line, number)| format!("{path}:{number}:{}", text::clip(line, MAX_LINE / 4))).collect::<Vec<_>>()
    });
    Ok(bounded(matches, "No line matches.", |_| "Narrow the pattern or the path".into()))
}

fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
    Ok(glob.map_err(|error| error.to_string())?.compile_matcher())
}

fn as_text(bytes: &[u8]) -> Option<String> {
    Some(text::decode(bytes).into_owned()).filter(|content| !content.contains('\0'))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ask(tool: &str, arguments: serde_json::Value) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("src")).unwrap();
        for (path, content) in
            [("src/a.py", "one\ntwo\n".into()), ("long.txt", "a line\n".repeat(10_000)), ("b.bin", "two\0".into())]
        {
            std::fs::write(folder.path().join(path), content).unwrap();
        }
        Query::from_call(tool, &arguments).unwrap()?.answer(&Directory(folder.path().to_owned()))
    }

    #[test]
    fn a_long_file_says_where_to_go_on() {
        let page = ask("read", json!({"path": "long.txt"})).unwrap();
        let shown = page.lines().count() - 1;
        assert!(page.ends_with(&format!("[{} more lines were cut. Go on with offset {}.]", 10_000 - shown, shown + 1)));
        assert_eq!(ask("read", json!({"path": "long.txt", "offset": 10_000})).unwrap(), "10000\ta line\n");
    }

    #[test]
    fn searches_keep_to_text_and_to_their_scope() {
        assert_eq!(ask("grep", json!({"pattern": "tw."})).unwrap(), "src/a.py:2:two\n");
        assert_eq!(ask("grep", json!({"pattern": "ne$", "path": "./src/"})).unwrap(), "src/a.py:1:one\n");
        assert_eq!(ask("glob", json!({"pattern": "*.py"})).unwrap(), "No file matches.");
        assert_eq!(ask("glob", json!({"pattern": "**/*.py"})).unwrap(), "src/a.py\n");
    }
}

//! The file tools, on real folders and commits.
#![cfg(test)]

mod changes;
mod images;
mod round_trips;
mod searches;

use std::fs;

use rolegate::files::{Directory, FileTool, Query};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with one file, `f`, which each call is about.
struct OneFile(TempDir);

impl OneFile {
    fn new(bytes: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("f"), bytes).unwrap();
        Self(folder)
    }

    fn call(&self, tool: &str, mut arguments: Value) -> Result<String, String> {
        arguments["path"] = arguments.get("path").cloned().unwrap_or(json!("f"));
        let call = match tool {
            "write" => FileTool::Write(serde_json::from_value(arguments).unwrap()),
            "edit" => FileTool::Edit(serde_json::from_value(arguments).unwrap()),
            _ => FileTool::Query(Query::from_call(tool, &arguments).unwrap()?),
        };
        call.answer(&Directory(self.0.path().to_owned())).map(|output| output.text)
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.0.path().join("f")).unwrap()
    }

    /// What `read` shows, without the line numbers.
    fn shown(&self) -> String {
        let page = self.call("read", json!({})).unwrap();
        page.split_inclusive('\n').filter_map(|line| Some(line.split_once('\t')?.1)).collect()
    }

    /// The file's bytes after the call. A refusal must leave them as they were.
    fn after(&self, tool: &str, arguments: Value) -> Result<Vec<u8>, String> {
        let before = self.bytes();
        self.call(tool, arguments).map(|_| self.bytes()).inspect_err(|_| assert_eq!(self.bytes(), before))
    }

    fn edit(&self, old: &str, new: &str) -> Result<Vec<u8>, String> {
        self.after("edit", json!({"old": old, "new": new}))
    }

    fn write(&self, content: &str) -> Result<Vec<u8>, String> {
        self.after("write", json!({"content": content}))
    }
}

/// With a byte-order mark.
fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

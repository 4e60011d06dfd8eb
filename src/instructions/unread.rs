//! Shows a model a folder's instructions when one of its calls first touches that folder.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Fitted, Instructions, LIST_BYTES, folders_above, join};
use crate::sandbox::paths;

/// For the heading, and for what masking may add.
const SPARE_BYTES: usize = 1_000;

/// The folders' instructions that a system prompt had no room for.
#[derive(Debug, Default)]
pub struct Unread {
    pub(super) instructions: Instructions,
    /// The agent shortens a longer result.
    pub(super) result_bytes: usize,
}

/// The folders that one call works in, and those above them.
pub struct Touched(BTreeSet<String>);

impl Touched {
    /// From a call's `path` and `workdir`, and each word of its `command`.
    pub fn by(arguments: &Value) -> Self {
        let argument = |name| arguments.get(name).and_then(Value::as_str).unwrap_or_default();
        let workdir = from_root("", argument("workdir")).unwrap_or_default();
        let words = argument("command").split(|c: char| c.is_whitespace() || ";&|<>()=\"'`".contains(c));
        let paths = words
            .chain([argument("path")])
            .filter_map(|path| from_root(&workdir, path))
            .filter(|path| !path.is_empty());
        // Any of them may itself be a folder.
        Self(paths.flat_map(|path| Vec::from_iter(folders_above(&(path + "/")).map(str::to_owned))).collect())
    }
}

fn from_root(workdir: &str, path: &str) -> Option<String> {
    let inside = path.strip_prefix(paths::WORK).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    inside.map_or_else(|| join(workdir, path), |rest| join("", rest.trim_start_matches('/')))
}

impl Unread {
    /// Adds to a call's result, once each. What does not fit is named, and waits for the next call in its folder.
    pub fn add_to(&mut self, result: &mut String, Touched(folders): &Touched) {
        let Self { instructions: unread, result_bytes } = self;
        let due = Vec::from_iter(folders.iter().map(String::as_str).filter(|one| unread.sections.contains_key(*one)));
        if due.is_empty() {
            return;
        }
        let Fitted { text, shown, left } =
            unread.fit(due, result_bytes.saturating_sub(result.len() + LIST_BYTES + SPARE_BYTES));
        let rest = unread.list("These did not fit, so read them before you change their folders", &left);
        *result +=
            format!("\n\n[The engine adds the repository's instructions for these folders]\n\n{text}{rest}").trim_end();
        unread.sections.retain(|folder, _| !shown.contains(folder));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_touches_each_folder_that_it_names() {
        let touched = |arguments| Vec::from_iter(Touched::by(&arguments).0);
        assert_eq!(touched(json!({"path": "/sandbox/work/a b/./c"})), ["a b/", "a b/c/"]);
        assert_eq!(touched(json!({"command": "ls ../b;ls '/etc'", "workdir": "a"})), ["a/", "a/ls/", "b/"]);
    }
}

//! The tools `write` and `edit`. Each outcome is a sentence for the model.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::{Directory, FileSource};

/// Create a file, or replace all of it. Missing folders are made.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Write {
    pub path: String,
    pub content: String,
}

/// Replace one piece of a file.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub path: String,
    /// The exact text, without line numbers. It must occur exactly once.
    pub old: String,
    pub new: String,
}

impl Directory {
    /// A file has this name until it is whole. A kill can leave one, so a sandbox's git ignores it.
    pub const DRAFT: &str = ".rolegate-draft";

    /// Replaces the one place that holds `old`. Every other byte stays as it is, in whatever encoding.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<String, String> {
        if old.is_empty() {
            return Err("`old` is empty. Give the text to replace, or use `write`.".into());
        }
        let mut content = self.bytes(path)?;
        // `read` shows no carriage returns, so a model sends none.
        let has_crlf =
            content.split_inclusive(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r\n"));
        let as_in_file =
            |text: &str| if has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() };
        let (old, new) = (as_in_file(old), as_in_file(new));
        let windows = content.windows(old.len()).enumerate();
        match windows.filter(|(_, window)| *window == old.as_bytes()).map(|(start, _)| start).collect::<Vec<_>>()[..] {
            [] => Err(format!("`old` is not in {path}. Read the file, and copy the text exactly.")),
            [start] => {
                content.splice(start..start + old.len(), new.bytes());
                self.save(path, &content).map(|()| format!("Edited {path}."))
            }
            ref starts => {
                Err(format!("`old` is in {path} {} times. Add lines around it to single one out.", starts.len()))
            }
        }
    }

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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn edited(content: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
        let folder = tempfile::tempdir().unwrap();
        let files = Directory(folder.path().to_owned());
        files.save("a/file", content)?;
        files.edit("a/file", old, new)?;
        files.bytes("a/file")
    }

    #[test]
    fn an_edit_keeps_line_ends_and_bytes_that_are_not_utf_8() {
        assert_eq!(edited(b"caf\xe9\r\none\r\ntwo\r\n", "one\ntwo", "1\n2").unwrap(), b"caf\xe9\r\n1\r\n2\r\n");
    }

    #[test]
    fn an_edit_keeps_a_link_and_the_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (files, script) = (Directory(folder.path().to_owned()), folder.path().join("bin/run"));
        files.save("bin/run", b"true").unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        symlink("bin/run", folder.path().join("link")).unwrap();
        files.edit("link", "true", "false").unwrap();
        assert_eq!(fs::read(&script).unwrap(), b"false");
        assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }

    #[test]
    fn an_edit_needs_exactly_one_match() {
        assert!(edited(b"a a", "a", "b").unwrap_err().contains("2 times"));
        assert!(edited(b"a a", "c", "b").unwrap_err().contains("not in"));
    }
}

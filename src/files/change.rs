//! The tools `write` and `edit`. Each outcome is a sentence for the model.

use std::fs;

use super::{Directory, Source};

impl Directory {
    pub fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.save(path, content.as_bytes())?;
        Ok(format!("Wrote {} bytes to {path}.", content.len()))
    }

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
        let saved = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, content));
        saved.map_err(|error| format!("Could not write {path}: {error}."))
    }
}

#[cfg(test)]
mod tests {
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
    fn an_edit_needs_exactly_one_match() {
        assert!(edited(b"a a", "a", "b").unwrap_err().contains("2 times"));
        assert!(edited(b"a a", "c", "b").unwrap_err().contains("not in"));
    }
}

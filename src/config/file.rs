//! The one reader of settings files.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{IoContext, Result, SettingsError};
use crate::text;

const MAX_BYTES: usize = 1 << 20;

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.on("read", path)?,
    };
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).on("read", path)?;
    parse(&bytes, &path.display().to_string()).map(Some)
}

/// `name` says where the bytes came from.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], name: &str) -> Result<T> {
    let path = name.to_owned();
    if bytes.len() > MAX_BYTES {
        return Err(SettingsError::FileTooLarge { path }.into());
    }
    let (source, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || source.contains('\0') {
        return Err(SettingsError::UnknownEncoding { path }.into());
    }
    // A multi-line string would otherwise keep its carriage returns.
    let source = source.replace("\r\n", "\n");
    toml::from_str(&source).map_err(|error| {
        // The line itself is not shown, since it may hold a key that was pasted in by mistake.
        let line = error.span().and_then(|span| Some(source.get(..span.start)?.matches('\n').count() + 1));
        SettingsError::Invalid { path, line, said: text::clip(error.message().trim_end(), 2000).into() }.into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::RepoConfig;

    const CLEAN: &str = "# 检查\nchecks = ['''\necho é\nmake''']\n";

    #[test]
    fn each_way_to_save_a_file_reads_the_same() {
        let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for saved in [CLEAN.as_bytes(), windows.as_bytes(), &little, &big] {
            assert_eq!(parse::<RepoConfig>(saved, "file").unwrap().checks.unwrap(), ["echo é\nmake"]);
        }
    }

    #[test]
    fn an_ambiguous_or_oversized_file_is_refused_by_name() {
        let cause = |bytes: &[u8]| parse::<RepoConfig>(bytes, "file").unwrap_err().cause.to_string();
        assert!(cause(b"base = 'caf\xe9'").contains("not UTF-8"));
        assert!(cause(&vec![b'#'; MAX_BYTES + 1]).contains("1 MiB"));
        assert!(cause(b"\ncheks = []").contains("line 2: unknown field `cheks`"));
        assert!(!cause(b"api_key = 'dummy-key'").contains("dummy-key"));
        assert!(cause(b"skip = ['[a']").contains("[a") && cause(b"pr_title = '{foo}'").contains("{title}"));
        assert!(cause(b"limits.stall = 10").contains("`10m`"));
        assert!(cause(b"limits.day_usd = '$5'").contains("a number of US dollars"));
    }
}

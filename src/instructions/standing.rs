//! The user's own standing instructions: those for all repositories, and one repository's memory.

use std::fs;
use std::io::ErrorKind;

use crate::config::Folders;
use crate::error::{IoContext, Result};
use crate::text;
use crate::workflow::Memory;

const MAX_FILE_BYTES: usize = 32_000;

/// The end of a system prompt. It is empty if there are none.
pub fn standing(folders: &Folders, memory: &Memory) -> Result<String> {
    let path = folders.config.join("AGENTS.md");
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.on("read", &path)?,
    };
    let general = text::decode(&bytes).replace("\r\n", "\n");
    let mut sections = String::new();
    if !general.trim().is_empty() {
        sections += &format!(
            "\n\nFor all their repositories:\n\n{}",
            text::fenced(&text::clip(general.trim(), MAX_FILE_BYTES))
        );
    }
    let entries = String::from_iter(memory.numbered().map(|(number, entry)| format!("\n{number}. {entry}")));
    if !entries.is_empty() {
        sections += &format!("\n\nFor this repository, where a later one wins over an earlier:\n{entries}");
    }
    Ok(if sections.is_empty() { sections } else { format!("\n\n# The user's standing instructions{sections}") })
}

//! The one writer of settings files. It only adds, and leaves the rest as the user saved it.

use std::fs;
use std::io::Write;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::de::DeserializeOwned;
use toml_edit::{DocumentMut, Item, Key, Table, Value};

use super::file;
use crate::error::{Error, IoContext, Result, SettingsError};
use crate::text;

/// A file that holds a `T`, with additions that are not saved yet.
pub struct SettingsDraft<T> {
    pub path: PathBuf,
    saved: Option<Vec<u8>>,
    document: DocumentMut,
    /// Comments that no key follows yet, and so would end up below a new one.
    trailing: String,
    holds: PhantomData<T>,
}

impl<T: DeserializeOwned> SettingsDraft<T> {
    /// A file with a mistake is refused. A missing one starts with `heading`.
    pub fn open(path: &Path, heading: &str) -> Result<Self> {
        if let Some(link) = path.ancestors().find(|part| part.is_symlink() && !part.exists()) {
            let target = fs::read_link(link).on("read", link)?.display().to_string();
            return Err(SettingsError::BrokenLink { path: link.display().to_string(), target }.into());
        }
        // The file may be a link into a repository of dotfiles.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let saved = file::read::<T>(&path)?.map(|_| fs::read(&path)).transpose().on("read", &path)?;
        let source = saved.as_deref().map_or(comment(heading), decode);
        let mut document: DocumentMut = source.parse().map_err(Error::bug)?;
        let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
        document.set_trailing("");
        Ok(Self { path, saved, document, trailing, holds: PhantomData })
    }

    /// The settings as they would be once saved.
    pub fn settings(&self) -> Result<T> {
        file::parse(self.text().as_bytes(), &self.path.display().to_string())
    }

    /// Sets `key` in the table at `tables`, under a comment if `why` has one.
    pub fn set(&mut self, tables: &[&str], key: &str, value: impl Into<Value>, why: &str) {
        let is_first = self.document.is_empty();
        // Past that of any table so far, so that a new one goes last.
        let position = self.text().len() as isize;
        let mut take_prefix = || match std::mem::take(&mut self.trailing).trim_end() {
            "" if is_first => String::new(),
            "" => "\n".to_owned(),
            trailing => format!("{trailing}\n\n"),
        };
        let mut item = self.document.as_item_mut();
        let mut above = if tables.is_empty() && is_first { take_prefix() } else { String::new() };
        for (depth, name) in tables.iter().enumerate() {
            if item.get(name).is_none() {
                let mut table = Table::new();
                table.set_implicit(true);
                table.set_position(Some(position));
                if depth + 1 == tables.len() && item.is_table() {
                    table.decor_mut().set_prefix(take_prefix());
                }
                item[name] = if item.is_table() { table.into() } else { table.into_inline_table().into() };
            }
            item = &mut item[name];
        }
        above += &comment(why);
        match item.as_table_mut() {
            Some(table) if !table.contains_key(key) => {
                let mut name = Key::new(key);
                name.leaf_decor_mut().set_prefix(above);
                table.insert_formatted(&name, toml_edit::value(value));
            }
            // An inline table has no room for a comment, and an empty list keeps the user's own.
            _ => replace(&mut item[key], value.into()),
        }
    }

    /// Adds comment lines to a file that does not exist yet.
    pub fn add_comment(&mut self, words: &str) {
        if self.saved.is_none() {
            self.trailing += &format!("\n{}", comment(words));
        }
    }

    /// Whether saving would make the file or add to it.
    pub fn is_changed(&self) -> bool {
        let values = |source: &str| source.parse::<toml::Table>().ok();
        self.saved.as_deref().is_none_or(|saved| values(&decode(saved)) != values(&self.text()))
    }

    /// The lines that saving would add.
    pub fn additions(&self) -> String {
        let (before, after) = (text::decode(self.saved.as_deref().unwrap_or_default()), self.text());
        let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
        let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &before, &after);
        let added = steps.iter().filter(|step| step.tag() != similar::DiffTag::Equal);
        added.flat_map(|step| &after[step.new_range()]).copied().collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    /// Saving replaces the file, which its mode alone would not prevent.
    pub fn check_writable(&self) -> Result<()> {
        if self.is_changed() && fs::metadata(&self.path).is_ok_and(|facts| facts.permissions().readonly()) {
            return Err(SettingsError::ReadOnly { path: self.path.display().to_string() }.into());
        }
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        let path = &self.path;
        self.check_writable()?;
        self.settings()?;
        if fs::read(path).ok() != self.saved {
            return Err(SettingsError::ChangedMeanwhile { path: path.display().to_string() }.into());
        }
        path.parent().map_or(Ok(()), fs::create_dir_all).on("write", path)?;
        let bytes = encode_like(self.saved.as_deref().unwrap_or_default(), &self.text());
        let mut file = AtomicWriteFile::open(path).on("write", path)?;
        file.write_all(&bytes).and_then(|()| file.commit()).on("write", path)
    }

    fn text(&self) -> String {
        let settings = self.document.to_string();
        let needs_break = !settings.is_empty() && !settings.ends_with('\n');
        format!("{settings}{}{}", if needs_break { "\n" } else { "" }, self.trailing)
    }
}

fn replace(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
}

fn decode(saved: &[u8]) -> String {
    text::decode(saved).replace("\r\n", "\n")
}

fn comment(words: &str) -> String {
    words.lines().map(|line| format!("# {line}\n")).collect()
}

/// With the byte-order mark, the encoding and the line ends of `saved`.
fn encode_like(saved: &[u8], source: &str) -> Vec<u8> {
    let is_windows = text::decode(saved).contains("\r\n");
    let source = if is_windows { source.replace('\n', "\r\n") } else { source.to_owned() };
    let marked = format!("\u{feff}{source}");
    match saved {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        _ => source.into_bytes(),
    }
}

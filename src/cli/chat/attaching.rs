//! What a line attaches. A long paste or a dropped file stands in it as a placeholder, and a typed path as `@path`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::mention;
use crate::attachments::Attachments;
use crate::cli::view::say;
use crate::digest;
use crate::error::{Error, InputError, Result};
use crate::text;
use crate::workflow::Attachment;

/// A paste with more of either is folded.
const MOST_LINES: usize = 20;
const MOST_BYTES: usize = 4_000;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@?(\[\+ [^\]\n]* · [0-9a-f]{6}\])").expect("the pattern is valid"));

#[derive(Clone, PartialEq)]
enum Source {
    File(PathBuf),
    Paste(String),
}

/// What each placeholder stands for. It holds a digest, so one from an earlier chat never stands for something else.
#[derive(Default)]
pub struct Pastes(HashMap<String, Source>);

/// A line that is ready to send.
pub struct Draft {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

impl Source {
    fn name(&self) -> String {
        match self {
            Self::File(path) => text::one_line(&path.file_name().unwrap_or_default().to_string_lossy()),
            Self::Paste(_) => format!("paste-{}.txt", self.digest()),
        }
    }

    fn digest(&self) -> String {
        let bytes = match self {
            Self::File(path) => path.as_os_str().as_encoded_bytes(),
            Self::Paste(text) => text.as_bytes(),
        };
        digest::short(bytes, 3)
    }

    fn store(&self, store: &Attachments) -> Result<Attachment> {
        match self {
            Self::File(path) => store.add_file(path),
            Self::Paste(text) => store.add(&self.name(), text.as_bytes()),
        }
    }
}

impl Pastes {
    /// What to put into the line for a paste.
    pub fn take(&mut self, pasted: &str) -> String {
        let mut pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
        if let Some(files) = mention::dropped(&pasted).filter(|files| files.len() <= Attachment::MOST_AT_ONCE) {
            let hold = |file| {
                let file = Source::File(file);
                self.hold(&text::for_terminal(&file.name()).replace(']', ")"), file) + " "
            };
            return files.into_iter().map(hold).collect();
        }
        match pasted.lines().count() {
            lines if lines > MOST_LINES => {
                self.hold(&say!("{lines} pasted lines", "粘贴的 {lines} 行"), Source::Paste(pasted))
            }
            _ if pasted.len() > MOST_BYTES => {
                let count = pasted.chars().count();
                self.hold(&say!("{count} pasted characters", "粘贴的 {count} 个字符"), Source::Paste(pasted))
            }
            _ => {
                // Someone else may have written it, and it must not fetch a file of the user's.
                for mention in mention::mentions(&pasted).iter().rev().filter(|mention| !mention.is_escaped) {
                    pasted.insert(mention.start, '\\');
                }
                pasted
            }
        }
    }

    fn hold(&mut self, label: &str, source: Source) -> String {
        let placeholder = format!("[+ {label} · {}]", source.digest());
        self.0.insert(placeholder.clone(), source);
        placeholder
    }

    /// The names of what the line would attach.
    pub fn names(&self, line: &str) -> Vec<String> {
        let label = |found: Captures<'_>| self.0.get(&found[1]).map(Source::name);
        let typed = typed_files(line).into_iter().map(|file| Source::File(file).name());
        PLACEHOLDER.captures_iter(line).filter_map(label).chain(typed).collect()
    }

    /// Stores what the line attaches. Each placeholder gives way to its attachment's name.
    pub fn attach(&self, line: &str, store: &Attachments) -> Result<Draft> {
        let mut attachments = Vec::new();
        let mut add = |source: &Source| {
            let attachment = source.store(store)?;
            let name = attachment.name.clone();
            attachments.extend((!attachments.contains(&attachment)).then_some(attachment));
            Ok(name)
        };
        let text = self.replace(line, &mut add)?;
        for file in typed_files(line) {
            add(&Source::File(file))?;
        }
        if attachments.len() > Attachment::MOST_AT_ONCE {
            return Err(
                InputError::AttachmentCount { count: attachments.len(), limit: Attachment::MOST_AT_ONCE }.into()
            );
        }
        Ok(Draft { text, attachments })
    }

    /// For a command that takes no attachments this way: each placeholder gives way to what was pasted.
    pub fn unfold(&self, line: &str) -> Result<Draft> {
        let text = self.replace(line, |source| match source {
            Source::File(path) => Ok(quoted(path)),
            Source::Paste(text) => Ok(text.clone()),
        })?;
        Ok(Draft { text, attachments: Vec::new() })
    }

    fn replace(&self, line: &str, mut with: impl FnMut(&Source) -> Result<String>) -> Result<String> {
        let mut line = line.to_owned();
        for mention in mention::mentions(&line).iter().rev().filter(|mention| mention.is_escaped) {
            line.remove(mention.start);
        }
        let (mut text, mut done) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(&line) {
            let (whole, source) = (found.get_match(), self.0.get(&found[1]).ok_or_else(|| gone(&found[1]))?);
            text.extend([&line[done..whole.start()], &with(source)?]);
            done = whole.end();
        }
        Ok(text + &line[done..])
    }
}

fn typed_files(line: &str) -> Vec<PathBuf> {
    // A dropped file's name is no mention, whatever it holds.
    let mentions = mention::mentions(&PLACEHOLDER.replace_all(line, " "));
    mentions.into_iter().filter(|mention| !mention.is_escaped).map(|mention| mention.file).collect()
}

fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).unwrap_or_default().into_owned()
}

fn gone(placeholder: &str) -> Error {
    Error::wrong(
        say!(
            "{placeholder} is from an earlier chat, which did not keep it.",
            "{placeholder} 来自之前的聊天，内容未保留。"
        ),
        say!("Delete it from the line, and paste or drop it again.", "请从输入中删除它，再重新粘贴或拖入。"),
    )
}

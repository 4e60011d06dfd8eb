//! The content of the files that the user and the developers attach, kept under its digest beside the log.

mod shown;
mod source;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

pub use self::shown::Shown;
pub use self::source::WithAttachments;
use crate::digest;
use crate::error::{AttachmentError, IoContext, Result};
use crate::files;
use crate::git::Repo;
use crate::secrets::HeldKeys;
use crate::workflow::{Attachment, AttachmentKind};

/// Where every model finds the attachments that it was given.
pub const FOLDER: &str = "/sandbox/attachments";
pub const MAX_MEBIBYTES: u64 = 20;
pub const MAX_BYTES: u64 = MAX_MEBIBYTES << 20;
/// Leaves room for a number within the 255 bytes of a file's name.
const MAX_NAME_CHARS: usize = 60;

#[derive(Clone, Debug)]
pub struct Attachments {
    folder: PathBuf,
}

impl Attachments {
    pub fn of(repo: &Repo) -> Self {
        Self::under(&repo.private_dir())
    }

    pub fn under(folder: &Path) -> Self {
        Self { folder: folder.join("attachments") }
    }

    pub fn add_file(&self, path: &Path) -> Result<Attachment> {
        if path.is_dir() {
            return Err(AttachmentError::IsFolder { path: path.display().to_string() }.into());
        }
        self.add(&path.file_name().unwrap_or_default().to_string_lossy(), File::open(path).on("read", path)?)
    }

    /// It reads no further than the limit.
    pub fn add(&self, name: &str, source: impl Read) -> Result<Attachment> {
        let (name, mut content) = (plain_name(name), Vec::new());
        source.take(MAX_BYTES + 1).read_to_end(&mut content).on("read", &name)?;
        let bytes = content.len() as u64;
        if bytes == 0 {
            return Err(AttachmentError::EmptyAttachment { name }.into());
        } else if bytes > MAX_BYTES {
            return Err(AttachmentError::LargeAttachment { name, mebibytes: MAX_MEBIBYTES }.into());
        }
        let attachment = Attachment { name, digest: digest::of(&content), bytes, kind: kind(&content) };
        let path = self.path(&attachment.digest);
        fs::create_dir_all(&self.folder).on("make", &self.folder)?;
        let mut file = AtomicWriteFile::open(&path).on("write", &path)?;
        file.write_all(&content).and_then(|()| file.commit()).on("write", &path)?;
        Ok(attachment)
    }

    pub fn read(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        let path = self.path(&attachment.digest);
        fs::read(&path).on("read", &path)
    }

    pub fn path(&self, digest: &str) -> PathBuf {
        self.folder.join(digest)
    }

    /// The file of each content that none of these attachments has.
    pub fn all_but<'a>(&self, kept: impl IntoIterator<Item = &'a Attachment>) -> Vec<PathBuf> {
        let kept = BTreeSet::from_iter(kept.into_iter().map(|attachment| self.path(&attachment.digest)));
        let all = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        all.map(|file| file.path()).filter(|path| !kept.contains(path)).collect()
    }

    /// The file that a sandbox may be given. If the content has a held key, that is a masked copy in `scratch`.
    pub fn file_for_sandbox(&self, attachment: &Attachment, held: &HeldKeys, scratch: &Path) -> Result<PathBuf> {
        let (path, copy) = (self.path(&attachment.digest), scratch.join(&attachment.digest));
        match fs::read(&path).ok().and_then(|content| with_keys_masked(attachment, &content, held)) {
            Some(masked) => fs::write(&copy, masked).on("write", &copy).map(|()| copy),
            None => Ok(path),
        }
    }

    /// The content as a model may have it, or a sentence that says why it can't.
    fn masked(&self, attachment: &Attachment, held: &HeldKeys) -> Result<Vec<u8>, String> {
        let path = path_for_models(attachment);
        let content = fs::read(self.path(&attachment.digest)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("{path} is no longer kept. The user can attach it again."),
            _ => format!("Could not read {path}: {error}."),
        })?;
        // Before anything is cut, since no mask would know half of a key.
        Ok(with_keys_masked(attachment, &content, held).unwrap_or(content))
    }
}

/// `None` unless it has one.
fn with_keys_masked(attachment: &Attachment, content: &[u8], held: &HeldKeys) -> Option<Vec<u8>> {
    match attachment.kind {
        AttachmentKind::Image => None,
        AttachmentKind::Text => {
            let text = crate::text::decode(content);
            Some(held.mask(&text).into_owned()).filter(|masked| *masked != text).map(String::into_bytes)
        }
        AttachmentKind::Binary => Some(held.mask_bytes(content)).filter(|masked| masked != content),
    }
}

fn path_for_models(attachment: &Attachment) -> String {
    format!("{FOLDER}/{}", attachment.name)
}

/// One that can stand in a path and in a shell command as it is.
fn plain_name(name: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' };
    let name: String = name.chars().skip(name.chars().count().saturating_sub(MAX_NAME_CHARS)).map(plain).collect();
    match name.trim_start_matches(['.', '-']) {
        "" => "attachment".into(),
        name => name.into(),
    }
}

fn kind(content: &[u8]) -> AttachmentKind {
    match content {
        _ if files::is_image(content) => AttachmentKind::Image,
        _ if crate::text::decode(content).contains('\0') => AttachmentKind::Binary,
        _ => AttachmentKind::Text,
    }
}

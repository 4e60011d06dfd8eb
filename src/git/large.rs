//! Files that are too large to hold. libgit2 can only load a file whole, so git streams these.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::process::{Child, ChildStdout, Stdio};

use super::command::plain_command;
use super::objects::{FileVersion, ObjectReader};
use crate::error::{Error, IoContext, Result};

pub(super) const LARGE_FILE: usize = 16 << 20;

/// With these, git streams such a file too, and maps only a part of a pack at a time.
pub const STREAMING_SETTINGS: [&str; 3] =
    ["core.bigFileThreshold=16m", "core.packedGitWindowSize=1m", "core.packedGitLimit=16m"];

impl ObjectReader {
    /// What [`Self::bytes`] gives, for a file of any size.
    pub fn stream(&self, version: Option<&FileVersion>) -> Result<Box<dyn Read>> {
        let Some(file) = self.if_large(version)? else { return Ok(Box::new(Cursor::new(self.bytes(version)?))) };
        let mut git = plain_command(self.0.path());
        git.args(STREAMING_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git.args(["--git-dir=.", "--no-replace-objects", "cat-file", "blob", &file.id()]);
        let mut child =
            git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().on("run", "git")?;
        let output = child.stdout.take().ok_or_else(|| Error::bug("git has no pipe."))?;
        Ok(Box::new(CatFile { child, output }))
    }

    /// The first `length` bytes.
    pub fn start_of(&self, version: Option<&FileVersion>, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        let read = self.stream(version)?.take(length as u64).read_to_end(&mut start);
        read.on("read", version.map_or("", |file| &file.path)).map(|_| start)
    }

    /// Whether it is large, and has a NUL byte.
    pub(super) fn is_large_binary(&self, version: Option<&FileVersion>) -> Result<bool> {
        let Some(file) = self.if_large(version)? else { return Ok(false) };
        let mut content = BufReader::new(self.stream(version)?);
        while let chunk @ [_, ..] = content.fill_buf().on("read", &file.path)? {
            if chunk.contains(&0) {
                return Ok(true);
            }
            let length = chunk.len();
            content.consume(length);
        }
        Ok(false)
    }

    fn if_large<'f>(&self, version: Option<&'f FileVersion>) -> Result<Option<&'f FileVersion>> {
        Ok(if self.size(version)? > LARGE_FILE { version } else { None })
    }
}

struct CatFile {
    child: Child,
    output: ChildStdout,
}

impl Read for CatFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.output.read(buffer)?;
        // A file that ends early must not pass for a whole one.
        if length == 0 && !buffer.is_empty() && !self.child.wait()?.success() {
            return Err(io::Error::other("git could not read its object, as `git fsck` would show"));
        }
        Ok(length)
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

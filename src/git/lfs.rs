//! Git LFS, whose files live beside git's objects.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use atomic_write_file::AtomicWriteFile;

use super::Repo;
use super::objects::ObjectReader;
use crate::error::{IoContext, Result};
use crate::workflow::Commit;

pub(super) const STORE: &str = "lfs/objects";
const LONGEST_POINTER: usize = 1024;

impl Repo {
    pub fn has_lfs_filter(&self) -> Result<bool> {
        Ok(self.setting("filter.lfs.clean")?.is_some())
    }

    /// All that a push sends for a blob: the content that it stands for if it is an LFS pointer, and then the blob.
    pub fn with_lfs_content(&self, blob: Vec<u8>) -> Vec<u8> {
        let stored = hash_in(&blob).and_then(|hash| fs::read(self.lfs_file(&hash)).ok());
        stored.map(|content| [&content, b"\n".as_slice(), &blob].concat()).unwrap_or(blob)
    }

    pub fn lfs_file(&self, hash: &str) -> PathBuf {
        self.common_dir.join(path_of(hash))
    }

    /// The caller has checked the content against its hash.
    pub fn add_lfs_file(&self, hash: &str, mut content: impl Read) -> Result<()> {
        let path = self.lfs_file(hash);
        path.parent().map_or(Ok(()), fs::create_dir_all).on("make", &path)?;
        let mut file = AtomicWriteFile::open(&path).on("write", &path)?;
        io::copy(&mut content, &mut file).and_then(|_| file.commit()).on("write", &path)
    }

    /// The hash in each pointer that a change adds.
    pub fn new_lfs_hashes(&self, from: &Commit, to: &Commit) -> Result<Vec<String>> {
        let changes = ObjectReader::open(self)?;
        let files = changes.plain_deltas(from, to)?.into_iter().filter_map(|delta| delta.new);
        let small = files.filter(|file| changes.size(Some(file)).is_ok_and(|size| size < LONGEST_POINTER));
        Ok(small.filter_map(|file| hash_in(&changes.bytes(Some(&file)).ok()?)).collect())
    }
}

/// Where the content with this hash is, from the git directory.
pub fn path_of(hash: &str) -> String {
    format!("{STORE}/{}/{}/{hash}", &hash[..2], &hash[2..4])
}

fn hash_in(blob: &[u8]) -> Option<String> {
    let pointer = str::from_utf8(blob).ok().filter(|_| blob.len() < LONGEST_POINTER)?;
    let hash = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hash.to_owned())
}

//! Git LFS, whose files live beside git's objects.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use atomic_write_file::AtomicWriteFile;

use super::Repo;
use super::objects::{FileVersion, ObjectReader};
use crate::error::{IoContext, Result};
use crate::workflow::Commit;

pub(super) const STORE: &str = "lfs/objects";
const LONGEST_POINTER: usize = 1024;

impl Repo {
    pub fn has_lfs_filter(&self) -> Result<bool> {
        Ok(self.setting("filter.lfs.clean")?.is_some())
    }

    /// All that a push sends for a file: the content that it stands for if it is an LFS pointer, and then the blob.
    pub fn with_lfs_content(&self, objects: &ObjectReader, file: &FileVersion) -> Result<Box<dyn Read>> {
        let blob = objects.stream(Some(file))?;
        Ok(match objects.lfs_hash(file).and_then(|hash| File::open(self.lfs_file(&hash)).ok()) {
            Some(content) => Box::new(content.chain(b"\n".as_slice()).chain(blob)),
            None => blob,
        })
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
        Ok(files.filter_map(|file| changes.lfs_hash(&file)).collect())
    }
}

impl ObjectReader {
    /// `None` unless the file is a pointer.
    fn lfs_hash(&self, file: &FileVersion) -> Option<String> {
        self.size(Some(file)).ok().filter(|size| *size < LONGEST_POINTER)?;
        let pointer = String::from_utf8(self.bytes(Some(file)).ok()?).ok()?;
        let hash = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hash.to_owned())
    }
}

/// Where the content with this hash is, from the git directory.
pub fn path_of(hash: &str) -> String {
    format!("{STORE}/{}/{}/{hash}", &hash[..2], &hash[2..4])
}

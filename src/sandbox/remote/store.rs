//! The object store, through which packs and whatever is large or private travel. Each object is named for its content.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path as LocalPath, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::client::{HttpError, HttpErrorKind};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig, RetryError};
use serde::Serialize;
use serde_with::DeserializeFromStr;
use tokio::io::AsyncWriteExt;
use tokio::sync::OnceCell;

use super::waiting::retry_while_down;
use crate::config::workers::StoreUrl;
use crate::digest;
use crate::error::{Error, IoContext, Result, WorkerError, with_causes};
use crate::sandbox::{Monitor, folders};

/// The least that S3 takes for a part. No request is larger, so that each ends in time on a slow line.
const PART: usize = 5 << 20;
const PARTS_AT_ONCE: usize = 2;
const SCRATCH: &str = "a scratch file";

/// A SHA-256 in hex, which is safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, DeserializeFromStr, derive_more::Display)]
pub struct Digest(String);

impl Digest {
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        Self(digest::of(content))
    }

    /// It leaves the file at its start.
    async fn of_file(file: &File) -> Result<Self> {
        let file = file.try_clone().on("read", SCRATCH)?;
        let hash = move || digest::of_file(&file).map(Self);
        tokio::task::spawn_blocking(hash).await.map_err(Error::bug)?.on("read", SCRATCH)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..16]
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_digest = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let bad = || WorkerError::UnreadableMessage { said: "it has a digest that is none".into() }.into();
        is_digest.then(|| Self(text.to_ascii_lowercase())).ok_or_else(bad)
    }
}

/// How long a repository's objects are needed. Each kind has a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kept {
    /// For every new worker.
    History,
    /// For one lease, whose end removes them.
    Leases,
}

impl Kept {
    fn folder(self, repository: &Digest) -> String {
        format!("{}/{self}", repository.short())
    }
}

pub struct Leftover {
    path: Path,
    pub bytes: u64,
    pub written: Timestamp,
}

pub struct RemoteStore {
    url: StoreUrl,
    objects: OnceCell<Arc<dyn ObjectStore>>,
}

/// A folder of the store, as one lease uses it. Each call waits while the store is down.
pub struct StoreFolder {
    store: Arc<RemoteStore>,
    path: Path,
    /// On this machine, for files on their way.
    scratch: PathBuf,
    monitor: Arc<dyn Monitor>,
}

impl RemoteStore {
    /// Touches nothing yet.
    pub fn new(url: StoreUrl) -> Self {
        Self { url, objects: OnceCell::new() }
    }

    /// One try at writing, reading and removing an object.
    pub async fn check(&self) -> Result<()> {
        let (objects, path) = (self.objects().await?, Path::from(format!("trial-{:016x}", rand::random::<u64>())));
        let trial = async {
            objects.put(&path, "trial".into()).await?;
            objects.get(&path).await?.bytes().await?;
            objects.delete(&path).await
        };
        trial.await.map_err(|error| self.error(&error))
    }

    /// `key` is the repository's.
    pub async fn list(&self, key: &str, kept: Kept) -> Result<Vec<Leftover>> {
        self.list_under(&kept.folder(&Digest::of(key)).into()).await
    }

    pub async fn remove(&self, leftovers: Vec<Leftover>) -> Result<()> {
        let paths = futures::stream::iter(leftovers).map(|leftover| Ok(leftover.path)).boxed();
        let removed = self.objects().await?.delete_stream(paths).try_collect::<Vec<_>>().await;
        removed.map(drop).map_err(|error| self.error(&error))
    }

    async fn list_under(&self, folder: &Path) -> Result<Vec<Leftover>> {
        let listed = self.objects().await?.list(Some(folder)).map_ok(|object| Leftover {
            path: object.location,
            bytes: object.size,
            written: Timestamp::from_second(object.last_modified.timestamp()).unwrap_or_default(),
        });
        listed.try_collect().await.map_err(|error| self.error(&error))
    }

    async fn objects(&self) -> Result<&Arc<dyn ObjectStore>> {
        let open = || async {
            let url = self.url.url();
            if let (Ok(folder), "file") = (url.to_file_path(), url.scheme()) {
                // Only the last folder is made, since a missing one above it is more likely not mounted.
                let _ = fs::create_dir(&folder);
                let files = LocalFileSystem::new_with_prefix(folder).map_err(|error| self.error(&error))?;
                return Ok(Arc::new(files.with_automatic_cleanup(true)) as Arc<dyn ObjectStore>);
            }
            // A longer outage is waited out where the user is told of it.
            let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(5), ..Default::default() };
            let bucket = AmazonS3Builder::from_env().with_bucket_name(url.authority()).with_retry(retry).build();
            let folder = Path::from_url_path(url.path()).map_err(|error| self.refusal(&error))?;
            Ok(Arc::new(PrefixStore::new(bucket.map_err(|error| self.refusal(&error))?, folder)))
        };
        self.objects.get_or_try_init(open).await
    }

    fn error(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        if is_lasting(error) {
            return self.refusal(error);
        }
        // The others only list the client's tries.
        let first_cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        WorkerError::ObjectStoreDown { url: self.url.to_string(), said: with_causes(first_cause) }.into()
    }

    fn refusal(&self, error: &dyn std::error::Error) -> Error {
        WorkerError::ObjectStoreRefused { url: self.url.to_string(), said: with_causes(error) }.into()
    }
}

/// Whether the store has answered, and the answer is no.
fn is_lasting(error: &(dyn std::error::Error + 'static)) -> bool {
    let is_no = |status: http::StatusCode| !status.is_server_error() && !matches!(status.as_u16(), 408 | 429);
    let io = error.downcast_ref::<io::Error>();
    error.downcast_ref().and_then(RetryError::status).is_some_and(is_no)
        || error.downcast_ref().is_some_and(|error: &HttpError| error.kind() == HttpErrorKind::InvalidRequest)
        || io.is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        || io.and_then(io::Error::get_ref).is_some_and(|inner| is_lasting(inner))
        || error.source().is_some_and(is_lasting)
}

impl StoreFolder {
    pub fn history(
        store: &Arc<RemoteStore>,
        repository: &Digest,
        scratch: &LocalPath,
        monitor: &Arc<dyn Monitor>,
    ) -> Self {
        Self::new(store, Kept::History.folder(repository), scratch, monitor)
    }

    pub fn of_lease(
        store: &Arc<RemoteStore>,
        repository: &Digest,
        lease: u64,
        scratch: &LocalPath,
        monitor: &Arc<dyn Monitor>,
    ) -> Self {
        Self::new(store, format!("{}/{lease:016x}", Kept::Leases.folder(repository)), scratch, monitor)
    }

    fn new(store: &Arc<RemoteStore>, path: String, scratch: &LocalPath, monitor: &Arc<dyn Monitor>) -> Self {
        Self { store: store.clone(), path: path.into(), scratch: scratch.into(), monitor: monitor.clone() }
    }

    pub async fn until_up(&self) -> Result<()> {
        self.has(&Digest::of("")).await.map(drop)
    }

    /// One with no name, which goes when it is closed.
    pub fn new_file(&self) -> Result<File> {
        folders::make(&self.scratch)?;
        tempfile::tempfile_in(&self.scratch).on("write in", &self.scratch)
    }

    pub async fn has(&self, digest: &Digest) -> Result<bool> {
        Ok(retry_while_down(&self.monitor, || self.size(digest)).await?.is_some())
    }

    pub async fn put(&self, content: &[u8]) -> Result<Digest> {
        let mut file = self.new_file()?;
        file.write_all(content).on("write in", &self.scratch)?;
        self.put_file(&file).await
    }

    pub async fn put_file(&self, file: &File) -> Result<Digest> {
        let digest = Digest::of_file(file).await?;
        if !self.has(&digest).await? {
            retry_while_down(&self.monitor, || self.upload(&digest, file)).await?;
        }
        Ok(digest)
    }

    pub async fn get(&self, digest: &Digest) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.get_file(digest).await?.read_to_end(&mut content).on("read in", &self.scratch)?;
        Ok(content)
    }

    /// The content is checked against its name.
    pub async fn get_file(&self, digest: &Digest) -> Result<File> {
        let (path, mut file) = (self.path_of(digest), self.new_file()?);
        let (url, name) = (self.store.url.to_string(), path.to_string());
        let Some(size) = retry_while_down(&self.monitor, || self.size(digest)).await? else {
            return Err(WorkerError::ObjectMissing { url, name }.into());
        };
        for start in (0..size).step_by(PART) {
            let download = || async {
                let part = self.store.objects().await?.get_range(&path, start..size.min(start + PART as u64)).await;
                part.map_err(|error| self.store.error(&error))
            };
            file.write_all(&retry_while_down(&self.monitor, download).await?).on("write in", &self.scratch)?;
        }
        if Digest::of_file(&file).await? != *digest {
            return Err(WorkerError::ObjectDamaged { url, name }.into());
        }
        Ok(file)
    }

    /// One try at removing all that is in it.
    pub async fn clear(&self) -> Result<()> {
        self.store.remove(self.store.list_under(&self.path).await?).await
    }

    async fn size(&self, digest: &Digest) -> Result<Option<u64>> {
        match self.store.objects().await?.head(&self.path_of(digest)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(|object| Some(object.size)).map_err(|error| self.store.error(&error)),
        }
    }

    async fn upload(&self, digest: &Digest, mut file: &File) -> Result<()> {
        let writer = BufWriter::with_capacity(self.store.objects().await?.clone(), self.path_of(digest), PART);
        let mut writer = writer.with_max_concurrency(PARTS_AT_ONCE);
        file.rewind().on("read", SCRATCH)?;
        while let Some(part) = next_part(file).on("read", SCRATCH)? {
            if let Err(error) = writer.put(part.into()).await {
                // S3 would keep the parts.
                let _ = writer.abort().await;
                return Err(self.store.error(&error));
            }
        }
        writer.shutdown().await.map_err(|error| self.store.error(&error))
    }

    fn path_of(&self, digest: &Digest) -> Path {
        format!("{}/{digest}", self.path).into()
    }
}

fn next_part(file: &File) -> io::Result<Option<Vec<u8>>> {
    let mut part = Vec::new();
    Ok((file.take(PART as u64).read_to_end(&mut part)? > 0).then_some(part))
}

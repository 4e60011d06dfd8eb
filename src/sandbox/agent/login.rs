//! The folder in which an agent keeps its login. rolegate mounts it and tidies it, and never opens the login.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{IoContext, Result};
use crate::sandbox::folders::{self, paths};

/// A lock is asked for again and again, since a blocking wait could not be cancelled.
const LOCK_PAUSE: Duration = Duration::from_millis(100);

pub struct Subscription {
    pub name: &'static str,
    /// The one file that lasts.
    pub file: &'static str,
    pub hosts: &'static [&'static str],
    /// Whether only one run at a time may use the login.
    pub is_serial: bool,
    /// Folders that the agent would put beside its login, and that lead to the conversation's home instead.
    pub in_home: &'static [&'static str],
}

#[derive(Clone)]
pub struct Login {
    pub(in crate::sandbox) folder: PathBuf,
    pub(in crate::sandbox) subscription: &'static Subscription,
}

/// The right to use a login, which holds against other processes too.
pub struct LoginLock {
    pub(in crate::sandbox) login: Login,
    lock: File,
}

impl Login {
    pub fn exists(&self) -> bool {
        self.folder.join(self.subscription.file).exists()
    }

    /// Waits until a run may use the login. If that takes a wait, `waiting` is told why.
    pub async fn lock(&self, waiting: impl FnOnce(&str)) -> Result<LoginLock> {
        self.wait_for_lock(self.subscription.is_serial, waiting).await
    }

    pub async fn lock_alone(&self, waiting: impl FnOnce(&str)) -> Result<LoginLock> {
        self.wait_for_lock(true, waiting).await
    }

    async fn wait_for_lock(&self, is_alone: bool, waiting: impl FnOnce(&str)) -> Result<LoginLock> {
        folders::make(&self.folder)?;
        let path = self.folder.with_extension("lock");
        let (lock, mut waiting) = (File::create(&path).on("write", &path)?, Some(waiting));
        while let Err(error) = if is_alone { lock.try_lock() } else { lock.try_lock_shared() } {
            if let TryLockError::Error(error) = error {
                return Err(error).on("lock", path);
            }
            if let Some(tell) = waiting.take() {
                tell(&format!("Waiting for the {} login, which another run is using.", self.subscription.name));
            }
            tokio::time::sleep(LOCK_PAUSE).await;
        }
        if is_alone {
            // The last holder may have crashed.
            self.tidy()?;
            for name in self.subscription.in_home {
                let link = self.folder.join(name);
                std::os::unix::fs::symlink(Path::new(paths::HOME).join(name), &link).on("make", link)?;
            }
        }
        Ok(LoginLock { login: self.clone(), lock })
    }

    fn tidy(&self) -> Result<()> {
        let entries = fs::read_dir(&self.folder).on("read", &self.folder)?.flatten();
        let mut others = entries.filter(|entry| entry.file_name() != self.subscription.file);
        others.try_for_each(|entry| folders::remove(&entry.path()))
    }
}

/// The last holder removes all but the login itself.
impl Drop for LoginLock {
    fn drop(&mut self) {
        if self.lock.try_lock().is_ok() {
            let _ = self.login.tidy();
        }
    }
}

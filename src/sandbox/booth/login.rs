//! The folder in which an agent keeps its login. rolegate mounts it and tidies it, and never opens the login.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{IoContext, Result};
use crate::sandbox::folders;
use crate::sandbox::protocol::place;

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
    pub(super) folder: PathBuf,
    pub(super) subscription: &'static Subscription,
}

/// The right to use a login, which holds against other processes too.
pub struct Held {
    pub(super) login: Login,
    lock: File,
}

impl Login {
    pub fn exists(&self) -> bool {
        self.folder.join(self.subscription.file).exists()
    }

    /// Waits until a run may use the login. If that takes a wait, `waiting` is told why.
    pub async fn hold(&self, waiting: impl FnOnce(&str)) -> Result<Held> {
        if self.subscription.is_serial {
            self.hold_alone(waiting).await
        } else {
            self.lock(File::try_lock_shared, waiting).await
        }
    }

    pub async fn hold_alone(&self, waiting: impl FnOnce(&str)) -> Result<Held> {
        let held = self.lock(File::try_lock, waiting).await?;
        // The last holder may have crashed.
        self.tidy()?;
        for name in self.subscription.in_home {
            let link = self.folder.join(name);
            std::os::unix::fs::symlink(Path::new(place::HOME).join(name), &link).on("make", link)?;
        }
        Ok(held)
    }

    async fn lock(&self, try_lock: fn(&File) -> Result<(), TryLockError>, waiting: impl FnOnce(&str)) -> Result<Held> {
        folders::make(&self.folder)?;
        let path = self.folder.with_extension("lock");
        let lock = File::create(&path).on("write", &path)?;
        let mut waiting = Some(waiting);
        loop {
            match try_lock(&lock) {
                Ok(()) => return Ok(Held { login: self.clone(), lock }),
                Err(TryLockError::WouldBlock) => {
                    if let Some(tell) = waiting.take() {
                        tell(&format!("Waiting for the {} login, which another run is using.", self.subscription.name));
                    }
                    tokio::time::sleep(LOCK_PAUSE).await;
                }
                Err(TryLockError::Error(error)) => return Err(error).on("lock", path),
            }
        }
    }

    fn tidy(&self) -> Result<()> {
        let entries = fs::read_dir(&self.folder).on("read", &self.folder)?.flatten();
        entries
            .filter(|entry| entry.file_name() != self.subscription.file)
            .try_for_each(|entry| folders::remove(&entry.path()))
    }
}

/// The last to leave tidies up.
impl Drop for Held {
    fn drop(&mut self) {
        if self.lock.try_lock().is_ok() {
            let _ = self.login.tidy();
        }
    }
}

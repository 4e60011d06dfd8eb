//! Opens a SQLite file, and brings its schema up to date.

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::error::{Error, IoContext, Result, SystemError};

/// Changes a file's schema. It is given the file's folder too.
pub type Migration = fn(&Connection, &Path) -> Result<()>;

/// `migrations[n]` takes the schema from version `n` to `n + 1`. A released one never changes.
pub fn open(path: &Path, migrations: &[Migration]) -> Result<Connection> {
    let folder = path.parent().unwrap_or(path);
    make_private(folder)?;
    let mut database = Connection::open(path)?;
    database.busy_timeout(Duration::from_secs(30))?;
    // On macOS, a plain `fsync` leaves a commit in the drive's cache, where a loss of power takes it.
    database.pragma_update(None, "fullfsync", true)?;
    if pending(&database, path, migrations)?.is_empty() {
        return Ok(database);
    }
    // Two first commands would otherwise race to switch the journal, and SQLite does not wait for that.
    let first_use = std::fs::File::open(folder).on("open", folder)?;
    first_use.lock().on("lock", folder)?;
    database.pragma_update(None, "journal_mode", "wal")?;
    let upgrade = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in pending(&upgrade, path, migrations)? {
        migration(&upgrade, folder)?;
    }
    upgrade.pragma_update(None, "user_version", migrations.len() as u32)?;
    upgrade.commit()?;
    Ok(database)
}

/// The folder also holds the supervisor's socket, so its mode is what keeps other users from giving the word.
pub fn make_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).on("create", folder)?;
    std::fs::set_permissions(folder, Permissions::from_mode(0o700)).on("protect", folder)
}

fn pending<'a>(database: &Connection, path: &Path, migrations: &'a [Migration]) -> Result<&'a [Migration]> {
    let version: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    migrations
        .get(version as usize..)
        .ok_or_else(|| SystemError::NewerStore { path: path.display().to_string(), version }.into())
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let is_disk = matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)
        );
        let said = error.to_string();
        if is_disk { SystemError::StoreDisk { said } } else { SystemError::Store { said } }.into()
    }
}

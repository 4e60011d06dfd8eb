//! Faults of the machine, of the store and of rolegate itself.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::Result;

errors! { System(SystemError) {
    Bug { said: String } => Wrong,
        "{said}", "This is a fault in rolegate. Please report it, with the output of `rolegate log`.";
    DiskFull { verb: String, path: String, said: String } => Wrong,
        "Could not {verb} {path}: {said}.", "Free some disk space, then try again.";
    NoSuchFile { verb: String, path: String, said: String } => Wrong,
        "Could not {verb} {path}: {said}.", "Check that it exists, then try again.";
    Io { verb: String, path: String, said: String } => Wrong,
        "Could not {verb} {path}: {said}.", "Check the path and its permissions, then try again.";
    IndexBehindLink => Wrong,
        ".pm/iterations.json is not written, since .pm is a link.", "Make it a folder, or use `rolegate status --json`.";

    Store { said: String } => Wrong,
        "Could not use rolegate's store: {said}.", "Check the files in `.git/rolegate`, or restore them from a backup.";
    StoreDisk { said: String } => Wrong, "Could not use rolegate's store: {said}.",
        "Check that the disk has free space and can be written, then try again. What was recorded is safe.";
    NewerStore { path: String, version: u32 } => Wrong,
        "A newer rolegate wrote {path}: its format is version {version}.", "Upgrade rolegate. The file was left as it is.";
    FindingsUnreadable { path: String, said: String } => Wrong, "Could not read {path}: {said}.",
        "Restore it from a backup, or move it aside and lose only the past findings of reviews.";
    RecordUnwritable { said: String } => Wrong,
        "Could not store a record: {said}.", "Keep the repository and your home at paths that are UTF-8.";
    RecordUnreadable { said: String } => Wrong,
        "The store holds a record that this rolegate can't read: {said}.", "Upgrade rolegate. The store was left as it is.";

    Stopping => Refused, "rolegate is stopping.", "Try again in the next run.";
    Stopped => Refused, "rolegate was stopped.", "`rolegate run` goes on with the work.";
    LockHeld => Wrong, "Another rolegate holds this repository, and does not answer.", "Stop it, then try again.";
    SupervisorSilent { process: i32 } => Wrong,
        "The rolegate that runs this repository, process {process}, does not answer.",
        "If you suspended it with Ctrl-Z, bring it back with `fg`. Otherwise end it.";
    OtherVersion { version: String } => Wrong,
        "rolegate {version} is running in this repository.", "Stop it, then try again.";
    SupervisorEnded => Wrong,
        "The running rolegate ended before it answered.", "`rolegate log` shows whether the command was carried out.";
} }

pub trait IoContext<T> {
    /// Names the act and the file, as in `.on("read", path)`.
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        Ok(self.map_err(|error| {
            let (verb, path, said) = (verb.to_owned(), path.as_ref().display().to_string(), error.to_string());
            match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => SystemError::DiskFull { verb, path, said },
                ErrorKind::NotFound => SystemError::NoSuchFile { verb, path, said },
                _ => SystemError::Io { verb, path, said },
            }
        })?)
    }
}

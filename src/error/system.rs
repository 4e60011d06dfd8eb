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

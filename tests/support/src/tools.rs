//! What `scripts/test` installs.

use std::path::{Path, PathBuf};

/// The pinned copy of a program, or else the one on PATH.
pub fn tool(name: &str) -> PathBuf {
    which::which(folder().join(name)).or_else(|_| which::which(name)).unwrap_or_else(|_| missing(name))
}

pub fn fetched(name: &str) -> PathBuf {
    folder().join(name).canonicalize().unwrap_or_else(|_| missing(name))
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools")
}

fn missing(name: &str) -> ! {
    panic!("{name} is missing. Run scripts/test, which installs it.")
}

//! The ports of the user's loopback that never lead into a sandbox, even while they are free.
//!
//! Whatever listens on the dashboard's port hears the sign-in of each tab that was left open.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::folders;
use super::policy::POLICY;
use crate::config::Folders;
use crate::error::Result;

/// For good, and for every repository.
pub fn reserve_port(folders: &Folders, port: u16) -> Result<()> {
    folders::save(&list(folders).join(port.to_string()), "")
}

pub(super) fn all(folders: &Folders) -> BTreeSet<u16> {
    let entries = fs::read_dir(list(folders)).into_iter().flatten().flatten();
    let recorded = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    recorded.chain(POLICY.reserved_ports.iter().copied()).collect()
}

fn list(folders: &Folders) -> PathBuf {
    folders.state.join("reserved-ports")
}

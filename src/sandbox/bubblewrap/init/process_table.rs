//! The sandbox's processes and ports, as /proc lists them.

use std::collections::BTreeSet;
use std::fs;

/// The unit of CPU time in /proc, which is the same on every Linux.
pub const TICKS_PER_SECOND: u32 = 100;
const INIT: u32 = 1;

pub struct ProcessTable(Vec<Process>);

struct Process {
    id: u32,
    parent: u32,
    group: u32,
    /// It runs, or waits for the CPU or the disk.
    is_active: bool,
    own_ticks: u64,
    /// Of the children that it has reaped.
    reaped_ticks: u64,
}

impl ProcessTable {
    pub fn read() -> Self {
        Self(ids().filter_map(Process::read).collect())
    }

    /// The CPU time of all workers' processes, living or ended.
    pub fn ticks(&self) -> u64 {
        self.0.iter().map(|one| one.reaped_ticks + if one.id == INIT { 0 } else { one.own_ticks }).sum()
    }

    pub fn has_active_worker(&self) -> bool {
        self.0.iter().any(|one| one.is_active && one.id != INIT)
    }

    /// The members of a process group, and all their descendants.
    pub fn tree(&self, group: u32) -> BTreeSet<u32> {
        let mut tree = BTreeSet::new();
        loop {
            let is_in = |one: &&Process| one.group == group || tree.contains(&one.parent);
            let grown: BTreeSet<_> = self.0.iter().filter(is_in).map(|one| one.id).collect();
            if grown == tree {
                return tree;
            }
            tree = grown;
        }
    }
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name comes first, and may hold anything. proc(5) numbers the field after it 3.
        let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
        let field = |number: usize| fields.get(number - 3).copied();
        let ticks = |user, system| Some(field(user)?.parse::<u64>().ok()? + field(system)?.parse::<u64>().ok()?);
        Some(Self {
            id,
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            is_active: matches!(field(3)?, "R" | "D"),
            own_ticks: ticks(14, 15)?,
            reaped_ticks: ticks(16, 17)?,
        })
    }
}

/// For each worker's process, the kilobytes that it holds, other than mapped files.
pub fn memory_sizes() -> Vec<u64> {
    let size = |line: &str| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok();
    let statuses = ids().filter(|id| *id != INIT).filter_map(|id| fs::read(format!("/proc/{id}/status")).ok());
    statuses.map(|status| String::from_utf8_lossy(&status).lines().find_map(size).unwrap_or(0)).collect()
}

pub fn listening_ports() -> BTreeSet<u16> {
    const LISTENING: &str = "0A";
    let port = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [_, address, _, LISTENING, ..] => u16::from_str_radix(address.rsplit_once(':')?.1, 16).ok(),
        _ => None,
    };
    let tables = String::from_iter(["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string));
    tables.lines().filter_map(port).collect()
}

fn ids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

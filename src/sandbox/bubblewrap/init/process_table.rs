//! The sandbox's processes and ports, as /proc lists them.

use std::collections::BTreeSet;
use std::fs;
use std::net::{IpAddr, SocketAddr};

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

    /// The CPU time of all processes but init, living or ended.
    pub fn ticks(&self) -> u64 {
        self.0.iter().map(|one| one.reaped_ticks + if one.id == INIT { 0 } else { one.own_ticks }).sum()
    }

    pub fn has_active_process(&self) -> bool {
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

/// For each process but init, the kilobytes that it holds, other than mapped files.
pub fn memory_sizes() -> Vec<u64> {
    let size = |line: &str| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok();
    let statuses = ids().filter(|id| *id != INIT).filter_map(|id| fs::read(format!("/proc/{id}/status")).ok());
    statuses.map(|status| String::from_utf8_lossy(&status).lines().find_map(size).unwrap_or(0)).collect()
}

/// A TCP socket that takes connections.
pub struct Listener {
    pub address: SocketAddr,
    /// Its inode.
    pub socket: u64,
}

pub fn listeners() -> Vec<Listener> {
    const LISTENING: &str = "0A";
    let listener = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [_, address, _, LISTENING, _, _, _, _, _, inode, ..] => {
            Some(Listener { address: socket_address(address)?, socket: inode.parse().ok()? })
        }
        _ => None,
    };
    let tables = String::from_iter(["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string));
    tables.lines().filter_map(listener).collect()
}

pub fn listening_ports() -> BTreeSet<u16> {
    listeners().iter().map(|one| one.address.port()).collect()
}

/// The kernel prints an address in hex, as words of 32 bits in the machine's byte order.
fn socket_address(text: &str) -> Option<SocketAddr> {
    let (address, port) = text.split_once(':')?;
    let words = hex::decode(address).ok()?;
    let bytes = Vec::from_iter(words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()));
    let v4 = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = v4.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?).into())
}

/// The inodes of the sockets that a process has open.
pub fn sockets_of(process: u32) -> impl Iterator<Item = u64> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    files.filter_map(|file| {
        file.path().read_link().ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}

fn ids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

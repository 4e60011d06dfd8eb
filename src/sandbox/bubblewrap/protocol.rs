//! What the engine and a sandbox's init process say to each other.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::codec::LengthDelimitedCodec;

use crate::files::FileTool;
use crate::sandbox::LONGEST_RUN;
use crate::workflow::Commit;

pub const SERVE: &str = "--serve-inside-sandbox";
/// Runs the program that follows it, on the init process's own input and output.
pub const RUN: &str = "--run-inside-sandbox";
pub const TOOLS_SOCKET: &str = "tools.sock";
/// The init process writes a line of JSON here whenever its list of [`OpenPort`]s changes.
pub const PORTS_SOCKET: &str = "ports.sock";
/// The init process keeps a connection waiting here. The engine sends a port's number, and is then joined to that port.
pub const INBOUND_SOCKET: &str = "inbound.sock";
pub const MAX_SHARED_PORTS: usize = 32;
pub const CONFIG_FILE: &str = "boot.json";

/// The most that one program may send out, which bounds the pack of a change.
pub const MAX_PAYLOAD: usize = 1 << 30;

/// Stands for no limit, where a timer needs one.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// What the init process needs before any request.
#[derive(Serialize, Deserialize)]
pub struct InitConfig {
    /// Loopback ports, each of which leads to the socket of its name.
    pub ports: Vec<u16>,
    /// Files to write, by their paths in the sandbox.
    pub files: Vec<(String, Vec<u8>)>,
    /// To start before a program of its own. The engine starts a workspace's with a request.
    pub services: Vec<String>,
    /// Whether a program of its own has its ports forwarded. A workspace's are, from a request on.
    pub shares_ports: bool,
    /// `None` for half of the machine's.
    pub memory_mb: Option<u64>,
    pub processes: usize,
}

pub fn socket_name(port: u16) -> String {
    format!("{port}.sock")
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Looks for a file of the host's, which must be out of sight. The reply is a [`Probe`].
    Probe(OsString),
    /// The request's payload is the program's input. The reply is a `CommandOutput`.
    Run(Program),
    /// The reply is the tool's result.
    File(FileTool),
    /// Starts those that are not running, and waits for them. The reply is a `CheckFailure` if one fails.
    StartServices(Vec<String>),
    /// The reply is a note on those that have failed or do not listen, to go below the output of a failed command.
    ServiceTrouble,
    /// Ends every process, and empties `/tmp`, where the services keep their data.
    ResetServices,
    /// Starts to forward ports. Those that are open by now count as the services'.
    SharePorts,
    /// Removes the locks that a killed git left behind.
    UnlockGit,
    /// Whether a git command has stopped half way, with work that the files lack.
    GitHoldsBackWork,
    /// Spares git from reading the files of a new checkout of this commit again. It has no effect if it fails.
    Backdate(Commit),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// Whole lines from a program that is still running, as the payload.
    Printed,
    /// A piece of the standard output of a program that is captured, as the payload.
    Captured,
    Done(Value),
}

/// What the init process finds around it.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub sees_canary: bool,
    pub network: Option<PathBuf>,
    pub has_bash: bool,
}

/// The name of this process's own.
pub fn network_namespace() -> Option<PathBuf> {
    std::fs::read_link("/proc/self/ns/net").ok()
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct OpenPort {
    pub number: u16,
    pub is_service: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub arguments: Vec<String>,
    /// From the top of the workspace.
    pub folder: Option<String>,
    pub stall: Duration,
    pub timeout: Duration,
    /// Whether standard output comes back whole, apart from its errors.
    pub capture: bool,
    /// Whether its output is also sent as it comes.
    pub is_live: bool,
    /// Many a watcher exits at the end of its input.
    pub keeps_input_open: bool,
}

impl Program {
    pub fn new(arguments: &[&str], stall: Duration) -> Self {
        let arguments = arguments.iter().map(|word| (*word).into()).collect();
        Self {
            arguments,
            folder: None,
            stall,
            timeout: LONGEST_RUN,
            capture: false,
            is_live: false,
            keeps_input_open: false,
        }
    }

    /// One that runs until the sandbox ends.
    pub fn server(arguments: &[&str]) -> Self {
        Self { timeout: YEAR, keeps_input_open: true, ..Self::new(arguments, YEAR) }
    }
}

/// A line of JSON, then raw bytes. A reply has its request's id.
pub struct Frame<T> {
    pub id: u64,
    pub message: T,
    pub payload: Bytes,
}

impl<T: Serialize + DeserializeOwned> Frame<T> {
    pub fn encode(&self) -> io::Result<Bytes> {
        let mut bytes = serde_json::to_vec(&(self.id, &self.message))?;
        bytes.push(b'\n');
        bytes.extend_from_slice(&self.payload);
        Ok(bytes.into())
    }

    pub fn decode(mut bytes: BytesMut) -> io::Result<Self> {
        let end = bytes.iter().position(|byte| *byte == b'\n').ok_or(io::ErrorKind::InvalidData)?;
        let (id, message) = serde_json::from_slice(&bytes.split_to(end + 1))?;
        Ok(Self { id, message, payload: bytes.freeze() })
    }
}

pub fn codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().max_frame_length(MAX_PAYLOAD + (1 << 20)).new_codec()
}

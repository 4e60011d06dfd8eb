//! What the engine and a sandbox's first process say to each other, and the paths that they agree on.

use std::io;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::codec::LengthDelimitedCodec;

use crate::files::Query;

/// Every workspace is at the same paths inside, so that builds stay valid when they are copied to another.
pub mod place {
    pub const WORK: &str = "/sandbox/work";
    pub const HOME: &str = "/sandbox/home";
    pub const GIT: &str = "/sandbox/git";
    /// Only where an agent on a subscription runs.
    pub const LOGIN: &str = "/sandbox/login";
    pub const PROGRAM: &str = "/sandbox/rolegate";
    /// Read-only: what the engine hands in, and the sockets that lead out.
    pub const GIVEN: &str = "/sandbox/given";
}

pub const SERVE: &str = "--serve-inside-sandbox";
/// Runs the program that follows it, on the first process's own input and output.
pub const RUN: &str = "--run-inside-sandbox";
/// Joins its input and output to [`TOOLS_SOCKET`].
pub const BRIDGE: &str = "--tools-inside-sandbox";
pub const TOOLS_SOCKET: &str = "tools.sock";
pub const BOOT_FILE: &str = "boot.json";

/// The most that one program may send out, which bounds the pack of a change.
pub const MAX_PAYLOAD: usize = 1 << 30;
/// How long a command may run, however much it prints.
pub const LONGEST_RUN: Duration = Duration::from_secs(2 * 3600);

/// What the first process needs before any request.
#[derive(Serialize, Deserialize)]
pub struct Boot {
    /// Loopback ports, each of which leads to the socket of its name.
    pub ports: Vec<u16>,
    /// Files to write, by their paths inside.
    pub files: Vec<(String, Vec<u8>)>,
    pub caps: Caps,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Caps {
    pub memory_mb: u64,
    pub processes: usize,
}

pub fn socket_name(port: u16) -> String {
    format!("{port}.sock")
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The request's payload is the program's input.
    Run(Program),
    Query(Query),
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub arguments: Vec<String>,
    pub stall: Duration,
    /// Whether standard output comes back whole, as the reply's payload.
    pub capture: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ran(Ran),
    Answer(Result<String, String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub end: End,
    /// Standard output and standard error, bounded.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// A signal counts as 128 and its number, as in a shell.
    Exited(i32),
    /// It was silent or ran for too long, and every process in the sandbox was ended.
    Stalled,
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

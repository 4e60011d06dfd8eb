//! Temporal's development server, for a first try.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::{Child, ChildStdin, Command};

use crate::config::Folders;
use crate::config::workers::WorkerSettings;
use crate::error::{Error, IoContext, Result, WorkerError};
use crate::sandbox::remote::temporal::Temporal;
use crate::sandbox::{Machine, folders};
use crate::text;

const PAUSE: Duration = Duration::from_millis(200);
const TIME_TO_START: Duration = Duration::from_secs(60);
const LOG_SHOWN: usize = 1_000;
/// Runs its arguments, and kills their process group once its input ends.
const UNTIL_INPUT_ENDS: &str = r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@""#;

/// It keeps nothing on disk, and ends when this is dropped, or when the process ends in any way.
pub struct DevServer {
    child: Child,
    log: PathBuf,
    _input: Option<ChildStdin>,
}

impl DevServer {
    /// It has no login, so it listens only on loopback. Returns once it answers.
    pub async fn start(settings: &WorkerSettings, folders: &Folders) -> Result<Self> {
        let temporal = Temporal::new(settings, &Machine::current(), "")?;
        let address = temporal.address();
        let Some(("localhost" | "127.0.0.1", port)) = address.rsplit_once(':') else {
            return Err(WorkerError::DevServerNotLocal { address }.into());
        };
        let log = folders.state.join("temporal.log");
        folders::save(&log, "")?;
        let missing = |said: String| WorkerError::NoTemporalProgram { said };
        let program = which::which("temporal").map_err(|error| missing(error.to_string()))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", UNTIL_INPUT_ENDS, "sh"]).arg(program);
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]);
        command.args(["--namespace", temporal.namespace(), "--log-level", "error"]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(File::create(&log).on("write", &log)?);
        // In a group of its own, it outlasts Ctrl-C for as long as the worker drains.
        let mut child = command.process_group(0).spawn().map_err(|error| missing(error.to_string()))?;
        let mut server = Self { _input: child.stdin.take(), child, log };
        let answering = async {
            let began = Instant::now();
            while let Err(error) = temporal.check().await {
                if began.elapsed() > TIME_TO_START {
                    return Err(WorkerError::DevServerUnreachable { inner: error.cause }.into());
                }
                tokio::time::sleep(PAUSE).await;
            }
            Ok(())
        };
        tokio::select! {
            error = server.ended() => Err(error),
            answered = answering => answered.map(|()| server),
        }
    }

    pub async fn ended(&mut self) -> Error {
        let _ = self.child.wait().await;
        let said = text::excerpt(&text::decode(&fs::read(&self.log).unwrap_or_default()), LOG_SHOWN);
        WorkerError::DevServerEnded { said }.into()
    }
}

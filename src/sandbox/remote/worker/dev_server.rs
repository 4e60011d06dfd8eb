//! Temporal's development server, for a first try.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};

use crate::config::Folders;
use crate::config::workers::WorkerSettings;
use crate::error::{Error, IoContext, Result, WorkerError};
use crate::sandbox::remote::temporal::Temporal;
use crate::sandbox::{Machine, folders};
use crate::text;

const PAUSE: Duration = Duration::from_millis(200);
const LOG_SHOWN: usize = 1_000;

/// It keeps nothing on disk, and ends when this is dropped.
pub struct DevServer {
    child: Child,
    log: PathBuf,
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
        let mut command = Command::new("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]);
        command.args(["--namespace", temporal.namespace(), "--log-level", "error"]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).on("write", &log)?);
        // In a group of its own, it outlasts Ctrl-C for as long as the worker drains.
        let child = command.process_group(0).kill_on_drop(true).spawn();
        let child = child.map_err(|error| WorkerError::NoTemporalProgram { said: error.to_string() })?;
        let (mut server, answering) = (Self { child, log }, async {
            while temporal.check().await.is_err() {
                tokio::time::sleep(PAUSE).await;
            }
        });
        tokio::select! {
            error = server.ended() => Err(error),
            () = answering => Ok(server),
        }
    }

    pub async fn ended(&mut self) -> Error {
        let _ = self.child.wait().await;
        let said = text::excerpt(&text::decode(&fs::read(&self.log).unwrap_or_default()), LOG_SHOWN);
        WorkerError::DevServerEnded { said }.into()
    }
}

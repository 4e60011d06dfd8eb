//! The chat, line by line. Each line is one `say`.

use std::io::IsTerminal;
use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::view;
use super::work::{Detach, Terminal};
use crate::error::{IoContext, Kind, Result};
use crate::supervisor::{Project, Until};
use crate::text;
use crate::workflow::Command;

pub async fn run() -> Result<ExitCode> {
    Terminal::with(Project::here()?, async |terminal| converse(terminal, |_| Ok(false)).await).await
}

/// Until the input ends or `is_over`. The status is that of the last line.
pub async fn converse(terminal: &mut Terminal, is_over: impl Fn(&Project) -> Result<bool>) -> Result<ExitCode> {
    let is_attended = std::io::stdin().is_terminal();
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    let mut status = ExitCode::SUCCESS;
    while !is_over(terminal.session.project())? {
        if is_attended {
            view::prompt("\n> ");
        }
        let Some(line) = lines.next_segment().await.on("read", "the input")? else { break };
        let text = text::decode(&line).into_owned();
        if text.trim().is_empty() {
            continue;
        }
        status = match terminal.carry_out(Some(Command::Say { text }), Until::Settled, Detach::default()).await {
            Err(error) if is_attended || error.kind == Kind::Refused => {
                view::complain(&error);
                error.exit_status().into()
            }
            ended => ended?,
        };
    }
    Ok(status)
}

//! The chat, line by line. Each line is one `say`.
//!
//! `@path` attaches nothing here, since what was typed can't be told from what was pasted or piped.

use std::io::IsTerminal;
use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::DEMO_TASK;
use crate::cli::client::{Client, Detach};
use crate::cli::view;
use crate::error::{Error, IoContext, Kind, Result};
use crate::text;
use crate::workflow::Command;

/// No more of a line is read. It is well over the limit of a message, which the workflow enforces.
const LONGEST_LINE: usize = 1 << 20;

/// Until the input ends. The status is that of the last line.
pub async fn converse(client: &mut Client, demo_request: Option<&str>) -> Result<ExitCode> {
    let is_attended = std::io::stdin().is_terminal();
    let mut input = BufReader::new(tokio::io::stdin());
    let mut status = ExitCode::SUCCESS;
    if let Some(request) = demo_request {
        view::print(&format!("\n> {request}"));
        status = say(client, request.to_owned()).await?;
    }
    while demo_request.is_none() || !client.is_merged(DEMO_TASK) {
        if is_attended {
            view::prompt("\n> ");
        }
        let Some(text) = next_line(&mut input).await? else { break };
        if text.trim().is_empty() {
            continue;
        }
        status = match say(client, text).await {
            Err(error) if is_attended || error.kind == Kind::Refused => {
                view::print_error(&error);
                error.exit_status().into()
            }
            ended => ended?,
        };
    }
    Ok(status)
}

async fn say(client: &mut Client, text: String) -> Result<ExitCode> {
    let seen = client.session.project().store()?.seen()?;
    client.execute(vec![Command::say(text, seen)], Detach::default()).await
}

async fn next_line(input: &mut BufReader<Stdin>) -> Result<Option<String>> {
    let mut line = Vec::new();
    match input.take(LONGEST_LINE as u64).read_until(b'\n', &mut line).await.on("read", "the input")? {
        0 => Ok(None),
        LONGEST_LINE => Err(Error::wrong(
            "A line of input has 1 MiB or more, which is over the limit of a message.",
            "Commit the long part as a file, and name that file.",
        )),
        _ => Ok(Some(text::decode(line.strip_suffix(b"\n").unwrap_or(&line)).into_owned())),
    }
}

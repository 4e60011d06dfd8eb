//! The chat: live on a terminal, and line by line anywhere else.

mod attaching;
mod editor;
mod feed;
mod keys;
mod lines;
mod live;
mod mention;
mod notify;
mod screen;
mod slash;
mod status_area;
mod trying;
mod watching;

use std::io::IsTerminal;
use std::process::ExitCode;

use super::client::Client;
use super::{shutdown, view};
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::TaskId;

pub const DEMO_TASK: TaskId = TaskId(1);

pub async fn run() -> Result<ExitCode> {
    let project = Project::here()?;
    super::setup::init::offer_init(&project).await?;
    Client::with(project, async |client| converse(client, None).await).await
}

/// The demo's chat begins with its request, and ends by itself once [`DEMO_TASK`] is merged.
pub async fn converse(client: &mut Client, demo_request: Option<&str>) -> Result<ExitCode> {
    let is_attended = std::io::stdin().is_terminal();
    if is_attended {
        shutdown::end_with_terminal();
    }
    // The editor has to know where the cursor is, and not every terminal tells.
    let ended = if is_attended && view::is_screen() && crossterm::cursor::position().is_ok() {
        live::converse(client, demo_request).await
    } else {
        lines::converse(client, demo_request).await
    };
    // A read or a write may learn that the terminal has closed before any signal comes.
    if is_attended && !std::io::stdin().is_terminal() {
        shutdown::requested().await;
    }
    ended
}

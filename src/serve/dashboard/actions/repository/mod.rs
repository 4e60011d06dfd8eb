//! The forms that concern no one task.

mod slash;

use std::sync::Arc;

use axum::extract::Query;
use axum::http::StatusCode;
use axum::{Form, Router, routing};
use serde::Deserialize;

use super::{Dashboard, Shared};
use crate::config::{language, say};
use crate::error::{Error, Result};
use crate::messages;
use crate::workflow::Command;

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    Router::new()
        .route("/chat", routing::post(say))
        .route("/chat/interrupt", routing::post(interrupt))
        .route("/chat/clear", routing::post(clear))
        .route("/schedules", routing::post(schedule))
        .route("/memory", routing::post(memory))
        .route("/hosts/revoke", routing::post(revoke))
}

#[derive(Deserialize)]
struct Message {
    text: String,
    /// The offers that the page drew.
    #[serde(default)]
    seen: String,
    #[serde(default)]
    attachments: String,
}

#[derive(Deserialize)]
struct Interruption {
    /// The one that the page showed the PM answering.
    message: u64,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum MemoryAction {
    Add {
        text: String,
    },
    /// By its text, since numbers shift. That is in hex, since a page spells some characters out.
    Remove {
        instruction: String,
    },
}

#[derive(Deserialize)]
struct Revocation {
    host: String,
}

#[derive(Deserialize)]
struct ScheduleLabel {
    label: String,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum ScheduleAction {
    Pause,
    Resume,
    Remove,
}

async fn say(dashboard: Shared, Form(Message { text, seen, attachments }): Form<Message>) -> Result<StatusCode> {
    let command = match messages::slash_command(&text) {
        Some((name, _)) if !attachments.trim().is_empty() => {
            return Err(Error::refused(
                say!("`/{name}` takes no attachments, so nothing was done.", "`/{name}` 不能带附件，因此没有执行。"),
                say!("Remove them, or send them with a message.", "请移除附件，或随普通消息发送。"),
            ));
        }
        Some((name, rest)) => slash::command(name, rest)?,
        None => Command::Say { text, attachments: dashboard.uploaded(attachments).await?, seen: seen.parse()? },
    };
    dashboard.send(command).await
}

async fn interrupt(dashboard: Shared, Form(Interruption { message }): Form<Interruption>) -> Result<StatusCode> {
    dashboard.send(Command::Interrupt { message }).await
}

async fn clear(dashboard: Shared) -> Result<StatusCode> {
    dashboard.send(Command::StartConversation).await
}

async fn memory(dashboard: Shared, Form(action): Form<MemoryAction>) -> Result<StatusCode> {
    let command = match action {
        MemoryAction::Add { text } => Command::Remember { text },
        MemoryAction::Remove { instruction } => {
            let memory = dashboard.session.project().store()?.repo_state()?.memory;
            let (_, text) = memory.numbered().find(|(_, text)| hex::encode(text) == instruction).ok_or_else(|| {
                Error::refused(
                    say!("That instruction is already removed.", "这条指示已被删除。"),
                    say!("Reload to see those that are left.", "刷新页面可查看其余的指示。"),
                )
            })?;
            Command::Forget { text: text.into() }
        }
    };
    dashboard.send(command).await
}

async fn revoke(dashboard: Shared, Form(Revocation { host }): Form<Revocation>) -> Result<StatusCode> {
    let project = dashboard.session.project();
    let open = project.store()?.open_hosts(&project.user_config()?)?;
    if let Some(other) = open.keeping_open(&host) {
        return Err(messages::hosts::stays_open(&host, other, &project.folders.config_file(), language()));
    }
    dashboard.send(Command::CloseHost { host }).await
}

async fn schedule(
    dashboard: Shared,
    Query(ScheduleLabel { label }): Query<ScheduleLabel>,
    Form(action): Form<ScheduleAction>,
) -> Result<StatusCode> {
    let command = match action {
        ScheduleAction::Pause => Command::PauseSchedule { label, paused: true },
        ScheduleAction::Resume => Command::PauseSchedule { label, paused: false },
        ScheduleAction::Remove => Command::RemoveSchedule { label },
    };
    dashboard.send(command).await
}

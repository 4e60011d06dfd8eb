//! The forms that concern no one task.

use std::sync::Arc;

use axum::extract::Query;
use axum::http::StatusCode;
use axum::{Form, Router, routing};
use serde::Deserialize;

use super::{Dashboard, Shared};
use crate::error::Result;
use crate::workflow::Command;

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    Router::new().route("/chat", routing::post(say)).route("/schedules", routing::post(schedule))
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
    dashboard
        .send(Command::Say { text, attachments: dashboard.uploaded(attachments).await?, seen: seen.parse()? })
        .await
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

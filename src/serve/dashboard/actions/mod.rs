//! Turns each form into one command from the user.

mod repository;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Form, Router, routing};
use futures::StreamExt;
use serde::Deserialize;

use super::Dashboard;
use super::html::task_url;
use super::pages::task::decision;
use crate::config::{language, say};
use crate::error::{Error, Kind, Result};
use crate::language::Language::English;
use crate::supervisor::Receipt;
use crate::workflow::{Channel, Command, Order, OrderScope, Seen, Selection, Strategy, TaskId};
use crate::{messages, text};

/// Far more than any command takes, and no more than the parser of forms does.
const MAX_FORM_BYTES: usize = 2_000_000;

type Shared = State<Arc<Dashboard>>;

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    let routes = Router::new().route("/tasks/{task}", routing::post(task)).merge(repository::routes());
    routes.route_layer(middleware::from_fn(within_limit))
}

/// A form that is too large is still read to its end, since a browser hears no answer while it sends.
async fn within_limit(request: Request, next: Next) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let (mut chunks, mut form) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let broken =
            |_| Error::wrong(say!("The form broke off.", "表单传输中断。"), say!("Send it again.", "请重新发送。"));
        let chunk = chunk.map_err(broken)?;
        if form.len() <= MAX_FORM_BYTES {
            form.extend_from_slice(&chunk);
        }
    }
    if form.len() > MAX_FORM_BYTES {
        return Err(Error::wrong(
            say!("That is too much text, so nothing was sent.", "文字太长，因此没有发送。"),
            say!("Attach the long part as a file.", "请把较长的部分作为文件附上。"),
        ));
    }
    Ok(next.run(Request::from_parts(parts, form.into())).await)
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum TaskAction {
    Merge {
        seen: String,
        strategy: Strategy,
    },
    Override {
        seen: String,
        strategy: Strategy,
    },
    Answer {
        seen: String,
        text: String,
        #[serde(default)]
        attachments: String,
    },
    Revise {
        text: String,
        #[serde(default)]
        attachments: String,
    },
    Allow {
        seen: String,
    },
    Hold,
    Retry,
    Cancel,
    Accept,
    Drop,
    Pause,
    TakeIn,
    Revert,
    Try,
    StopTrying,
}

/// Why a command was not carried out, as text for the form to show.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = if self.kind == Kind::Refused { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST };
        (status, text::for_terminal(&self.to_string())).into_response()
    }
}

async fn task(dashboard: Shared, Path(task): Path<TaskId>, Form(action): Form<TaskAction>) -> Result<Response> {
    let project = dashboard.session.project();
    let merge = |seen: Seen, strategy, overriding| -> Result<Command> {
        let words = decision::merge_label(&project.store()?.task(task)?, overriding, English);
        let order = Order { selection: Selection::Named([task].into()), strategy: Some(strategy), overriding };
        Ok(Command::Merge { order, words, scope: OrderScope::Offers(seen) })
    };
    let command = match action {
        TaskAction::Merge { seen, strategy } => merge(seen.parse()?, strategy, false)?,
        TaskAction::Override { seen, strategy } => merge(seen.parse()?, strategy, true)?,
        TaskAction::Answer { seen, text, attachments } => {
            Command::Answer { task, text, attachments: dashboard.uploaded(attachments).await?, seen: seen.parse()? }
        }
        TaskAction::Revise { text, attachments } => {
            Command::Revise { task, text, attachments: dashboard.uploaded(attachments).await? }
        }
        TaskAction::Allow { seen } => Command::Allow { task, hosts: BTreeSet::new(), seen: seen.parse()? },
        TaskAction::Hold => Command::Hold { task },
        TaskAction::Retry => Command::Retry { task, agent: None },
        TaskAction::Cancel => Command::Cancel { task },
        TaskAction::Accept => Command::Accept { task },
        TaskAction::Drop => Command::Drop { task },
        TaskAction::Pause => Command::Pause { task },
        TaskAction::TakeIn => Command::Run,
        TaskAction::Revert => return dashboard.revert(task).await,
        TaskAction::Try => {
            let known = project.store()?.task(task)?;
            dashboard.trials.start(project, known.id).await;
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        TaskAction::StopTrying => {
            dashboard.trials.stop(task).await;
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
    };
    Ok(dashboard.send(command).await?.into_response())
}

impl Dashboard {
    async fn send(&self, command: Command) -> Result<StatusCode> {
        self.carry_out(command).await.map(|_| StatusCode::NO_CONTENT)
    }

    async fn carry_out(&self, command: Command) -> Result<Receipt> {
        let project = self.session.project();
        let (task, refusal) = match self.session.send_as_user(Channel::Dashboard, command).await? {
            Err(refusal) => (None, refusal),
            Ok(receipt) => match receipt.orders.as_slice() {
                [(task, Err(refusal))] => (Some(project.store()?.task(*task)?), refusal.clone()),
                _ => return Ok(receipt),
            },
        };
        Err(messages::refusal(&refusal, task.as_ref(), language()))
    }

    /// Answers with the address of the task that undoes it.
    async fn revert(&self, id: TaskId) -> Result<Response> {
        let plan = self.session.project().plan_revert(id).await?;
        let created = self.carry_out(Command::Plan(plan)).await?.tasks.first().copied().unwrap_or(id);
        Ok((StatusCode::CREATED, [(LOCATION, task_url(created))]).into_response())
    }
}

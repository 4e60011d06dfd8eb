//! Turns each form into one command from the user.

mod repository;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Form, Router, routing};
use serde::Deserialize;

use super::Dashboard;
use super::pages::task::decision;
use crate::error::{Error, Kind, Result};
use crate::language::Language::English;
use crate::workflow::{Channel, Command, Order, OrderScope, Person, Seen, Selection, Sender, Strategy, TaskId};
use crate::{messages, text};

type Shared = State<Arc<Dashboard>>;

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    Router::new().route("/tasks/{task}", routing::post(task)).merge(repository::routes())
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
}

/// Why a command was not carried out, as text for the form to show.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = if self.kind == Kind::Refused { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST };
        (status, text::for_terminal(&self.to_string())).into_response()
    }
}

async fn task(dashboard: Shared, Path(task): Path<TaskId>, Form(action): Form<TaskAction>) -> Result<StatusCode> {
    let merge = |seen: Seen, strategy, overriding| -> Result<Command> {
        let words = decision::merge_label(&dashboard.session.project().store()?.task(task)?, overriding);
        let order = Order { selection: Selection::Named([task].into()), strategy, overriding };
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
    };
    dashboard.send(command).await
}

impl Dashboard {
    async fn send(&self, command: Command) -> Result<StatusCode> {
        let project = self.session.project();
        let user = Person { name: project.repo.user()?, channel: Channel::Dashboard };
        let (task, refusal) = match self.session.send(Sender::User(user), command).await? {
            Err(refusal) => (None, refusal),
            Ok(receipt) => match receipt.orders.as_slice() {
                [(task, Err(refusal))] => (Some(project.store()?.task(*task)?), refusal.clone()),
                _ => return Ok(StatusCode::NO_CONTENT),
            },
        };
        Err(messages::refusal(&refusal, task.as_ref(), English))
    }
}

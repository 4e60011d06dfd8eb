//! Each page is a plain function from a [`PageRequest`] to a [`Page`].
//!
//! The script swaps an element marked `data-live` when its rendering changes. Links are relative to the secret path.

mod board;
mod chat;
mod insights;
mod request;
mod schedules;
pub mod task;
mod transcript;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use maud::{DOCTYPE, Markup, html};

use super::{Dashboard, html};
use crate::error::{Error, Result};
use crate::text;
use crate::workflow::TaskId;
use request::PageRequest;

const SECTIONS: [(&str, &str); 5] =
    [("Board", "."), ("Tasks", "tasks"), ("Chat", "chat"), ("Schedules", "schedules"), ("Insights", "insights")];

pub struct Page {
    title: String,
    /// Its name in [`SECTIONS`].
    section: &'static str,
    body: Markup,
}

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    let missing = Error::wrong("There is no such page.", "The board lists what there is.");
    Router::new()
        .route("/", page(board::board))
        .route("/tasks", page(board::all_tasks))
        .route("/tasks/{task}", page(task::overview::page))
        .route("/tasks/{task}/files", page(task::files::page))
        .route("/tasks/{task}/timeline", page(task::timeline::page))
        .route("/tasks/{task}/transcripts", page(task::transcripts))
        .route("/chat", page(chat::chat))
        .route("/chat/transcripts", page(chat::transcripts))
        .route("/schedules", page(schedules::page))
        .route("/insights", page(insights::page))
        .fallback(|State(dashboard): State<Arc<Dashboard>>| async move {
            failed(&dashboard, StatusCode::NOT_FOUND, &missing)
        })
}

fn page(render: fn(&PageRequest<'_>) -> Result<Page>) -> MethodRouter<Arc<Dashboard>> {
    routing::get(move |State(dashboard): State<Arc<Dashboard>>, task: Option<Path<TaskId>>, uri: Uri| async move {
        let task = task.map(|Path(task)| task);
        let respond = move || match PageRequest::new(&dashboard, task, &uri).and_then(|request| render(&request)) {
            Ok(page) => document(&dashboard, page).into_response(),
            Err(error) if task.is_some_and(|task| error == task.unknown()) => {
                failed(&dashboard, StatusCode::NOT_FOUND, &error)
            }
            Err(error) => failed(&dashboard, StatusCode::INTERNAL_SERVER_ERROR, &error),
        };
        tokio::task::spawn_blocking(respond).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}

fn failed(dashboard: &Dashboard, status: StatusCode, error: &Error) -> Response {
    let page = Page { title: status.to_string(), section: "", body: html::error(error) };
    (status, document(dashboard, page)).into_response()
}

fn document(dashboard: &Dashboard, Page { title, section, body }: Page) -> Html<String> {
    let repository = dashboard.session.project().repo.root().file_name().unwrap_or_default().to_string_lossy();
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                base href=(dashboard.token.root());
                title { (title) " · " (repository) }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="style.css";
                script type="module" src="script.js" {}
            }
            body {
                header.top {
                    a.brand href="." {
                        img src="icon.svg" alt="" width="22" height="22"; "rolegate" span { (repository) }
                    }
                    nav aria-label="Sections" {
                        @for (name, url) in SECTIONS {
                            a href=(url) aria-current=[(name == section).then_some("page")] { (name) }
                        }
                    }
                }
                div.banners role="status" {
                    p #stale hidden { "This page is out of date. " button #reload { "Reload" } }
                    p #offline hidden { "rolegate does not answer, so this page may be out of date." }
                }
                noscript { p.notice.warn { "The buttons and live updates need JavaScript." } }
                main { (body) }
            }
        }
    };
    // In one place for the whole page: no character in it can reorder what the user reads.
    Html(text::for_terminal(&markup.into_string()))
}

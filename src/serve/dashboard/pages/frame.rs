//! What stands around every page, and the page for an error.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use maud::{DOCTYPE, html};

use super::{Page, PageRequest, SECTIONS};
use crate::error::{Error, Result};
use crate::serve::dashboard::{Dashboard, html};
use crate::text;
use crate::workflow::TaskId;

pub(super) async fn missing(State(dashboard): State<Arc<Dashboard>>) -> Response {
    failed(&dashboard, StatusCode::NOT_FOUND, &Error::wrong("There is no such page.", "The board lists what there is."))
}

pub(super) fn page(render: fn(&PageRequest<'_>) -> Result<Page>) -> MethodRouter<Arc<Dashboard>> {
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

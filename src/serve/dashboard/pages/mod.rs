//! Each page is a plain function from a [`PageRequest`] to a [`Page`].
//!
//! The script swaps an element marked `data-live` when its rendering changes. Links are relative to the secret path.

mod board;
mod chat;
mod frame;
mod insights;
mod request;
mod schedules;
pub mod task;
mod transcript;

use std::sync::Arc;

use axum::Router;
use maud::Markup;

use super::Dashboard;
use frame::page;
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
        .fallback(frame::missing)
}

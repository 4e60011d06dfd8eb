//! Each page is a plain function from a [`PageRequest`] to a [`Page`].
//!
//! The script patches each element marked `data-live` to match its rendering. Links are relative to the secret path.

mod board;
mod chat;
mod frame;
mod hosts;
mod insights;
mod memory;
mod request;
mod schedules;
mod spending;
pub mod task;
mod transcript;

use std::sync::Arc;

use axum::Router;
use maud::Markup;

use super::Dashboard;
use crate::config::say;
pub(super) use chat::History;
use frame::page;
use request::PageRequest;

const SECTIONS: [(&str, &str); 7] = [
    ("Board", "."),
    ("Tasks", "tasks"),
    ("Chat", "chat"),
    ("Schedules", "schedules"),
    ("Memory", "memory"),
    ("Hosts", "hosts"),
    ("Insights", "insights"),
];

pub struct Page {
    title: String,
    /// Its name in [`SECTIONS`].
    section: &'static str,
    body: Markup,
}

impl Page {
    /// A section's own page.
    fn of_section(section: &'static str, body: Markup) -> Self {
        Self { title: section_name(section), section, body }
    }
}

/// One of [`SECTIONS`], in the user's language.
pub(super) fn section_name(section: &str) -> String {
    let chinese = match section {
        "Board" => "看板",
        "Tasks" => "任务",
        "Chat" => "聊天",
        "Schedules" => "定时任务",
        "Memory" => "长期指示",
        "Hosts" => "主机",
        "Insights" => "统计",
        other => other,
    };
    say!("{section}", "{chinese}")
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
        .route("/memory", page(memory::page))
        .route("/hosts", page(hosts::page))
        .route("/insights", page(insights::page))
        .fallback(frame::missing)
}

//! The ways in for other programs.

pub mod dashboard;
pub mod lsp;
pub mod mcp;
mod webhook;

use std::sync::Arc;

use axum::{Router, routing};

use crate::error::Result;
use crate::supervisor::Session;

/// What a forge and a monitor call. Neither needs the dashboard's token.
pub fn routes(session: Arc<Session>) -> Result<Router> {
    Ok(webhook::routes(session)?.route("/healthz", routing::get("ok\n")))
}

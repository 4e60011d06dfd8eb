//! Takes uploads, and serves what was attached. An address or a form names a file as `DIGEST/NAME`.

use std::io::ErrorKind;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing};
use serde::Deserialize;

use super::Dashboard;
use crate::attachments::{Attachments, MAX_BYTES, MAX_MEBIBYTES};
use crate::config::say;
use crate::error::{Error, InputError, IoContext, Result};
use crate::files;
use crate::workflow::Attachment;

const DIGEST_LENGTH: usize = 64;

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    Router::new()
        .route("/attachments", routing::post(upload))
        .route("/attachments/{digest}/{name}", routing::get(download))
}

#[derive(Deserialize)]
struct Upload {
    name: String,
}

async fn upload(dashboard: State<Arc<Dashboard>>, Query(Upload { name }): Query<Upload>, body: Body) -> Result<String> {
    // One byte more lets the store refuse it by name.
    let content = axum::body::to_bytes(body, MAX_BYTES as usize + 1).await.map_err(|_| {
        Error::wrong(
            say!(
                "The upload broke off, or is over the limit of {MAX_MEBIBYTES} MiB.",
                "上传中断，或超过了 {MAX_MEBIBYTES} MiB 的上限。"
            ),
            say!("Attach it again, or a part of it.", "请重新附上，或只附上一部分。"),
        )
    })?;
    let Attachment { digest, name, .. } = dashboard.with_store(move |store| store.add(&name, &content[..])).await?;
    Ok(format!("{digest}/{name}"))
}

/// The content alone decides the type. What is no raster image could run as the dashboard, and so is never shown.
async fn download(dashboard: State<Arc<Dashboard>>, Path((digest, _)): Path<(String, String)>) -> Result<Response> {
    let Some(content) = dashboard.with_store(move |store| content(store, &digest)).await? else {
        let said = say!(
            "There is no such attachment. `rolegate gc` frees old ones.\n",
            "没有这个附件。`rolegate gc` 会清理旧附件。\n"
        );
        return Ok((StatusCode::NOT_FOUND, said).into_response());
    };
    let (kind, disposition) = match image::guess_format(&content) {
        Ok(format) if files::is_image(&content) => (format.to_mime_type(), "inline"),
        _ => ("application/octet-stream", "attachment"),
    };
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, disposition)], content).into_response())
}

/// `None` for what is no digest, or is not in the store.
fn content(store: &Attachments, digest: &str) -> Result<Option<Vec<u8>>> {
    if digest.len() != DIGEST_LENGTH || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let path = store.path(digest);
    match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).on("read", &path),
    }
}

impl Dashboard {
    /// The uploads that a form lists, with spaces between them. Their size and kind are found anew, and not believed.
    pub(super) async fn uploaded(&self, listed: String) -> Result<Vec<Attachment>> {
        let (count, limit) = (listed.split_whitespace().count(), Attachment::MOST_AT_ONCE);
        if count > limit {
            return Err(InputError::AttachmentCount { count, limit }.into());
        }
        let one = |store: &Attachments, listed: &str| {
            let (digest, name) = listed.split_once('/').unwrap_or(("", listed));
            let gone = || {
                Error::wrong(
                    say!("The upload of {name} is no longer there.", "上传的 {name} 已不存在。"),
                    say!("Remove it, and attach it again.", "请移除后重新附上。"),
                )
            };
            store.add(name, &content(store, digest)?.ok_or_else(gone)?[..])
        };
        self.with_store(move |store| listed.split_whitespace().map(|listed| one(store, listed)).collect()).await
    }

    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Attachments) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Attachments::of(&self.session.project().repo);
        tokio::task::spawn_blocking(move || work(&store)).await.map_err(Error::bug)?
    }
}

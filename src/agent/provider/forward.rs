//! An external agent's own request, sent on with the key, and tried again like any other model call.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::explain::explain;
use super::fault::{Fault, FaultKind};
use super::model::Model;
use super::ollama;
use crate::agent::Stop;
use crate::config::models::ProviderKind;

pub struct Outgoing<'a> {
    /// Below the provider's address.
    pub route: &'a str,
    pub query: Option<&'a str>,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// About how many bytes of text it amounts to. An image takes far less of the context than its base64 would.
    pub size: usize,
}

pub enum Forwarded {
    Reply(reqwest::Response),
    /// The agent may mend this by itself, as by compacting. If it gives up, `stop` says why.
    Refusal {
        status: StatusCode,
        body: String,
        stop: Stop,
    },
}

impl Model {
    pub async fn forward(&self, request: Outgoing<'_>, retrying: impl Fn(String, Duration)) -> Result<Forwarded, Stop> {
        Ok(self.with_retry(|| self.forward_once(&request), retrying).await?)
    }

    async fn forward_once(&self, request: &Outgoing<'_>) -> Result<Forwarded, Fault> {
        let Outgoing { route, query, headers, body, size } = request;
        let held = self.keys.held().await;
        let refusal = |status, body: &str, fault| {
            let stop = explain(&fault, &self.endpoint, &self.profile, held).into();
            Ok(Forwarded::Refusal { status, body: held.mask(body).into(), stop })
        };
        if self.endpoint.kind == ProviderKind::Ollama {
            match ollama::check_fit(&self.endpoint, self.profile.model(), *size).await {
                Err(fault) if fault.kind == FaultKind::Overflow => {
                    let error = json!({"code": "context_length_exceeded", "message": fault.detail.to_string()});
                    return refusal(StatusCode::BAD_REQUEST, &json!({"error": error}).to_string(), fault);
                }
                checked => checked?,
            }
        }
        let sent = self.endpoint.post(route, *query, headers.clone()).body(body.clone()).send();
        let response = sent.await.map_err(Fault::of_transport)?;
        let (status, headers) = (response.status(), response.headers().clone());
        if status.is_success() {
            self.has_answered.store(true, Ordering::Relaxed);
            return Ok(Forwarded::Reply(response));
        }
        let body = response.text().await.unwrap_or_default();
        let fault = Fault::of_response(status.as_u16(), &headers, &body);
        match fault.kind {
            FaultKind::Overflow | FaultKind::Invalid | FaultKind::Refused => refusal(status, &body, fault),
            _ => Err(fault),
        }
    }
}

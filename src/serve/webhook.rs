//! `POST /webhook`: check the signature, store the delivery, answer. The work comes afterwards.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Router, routing};

use crate::error::Result;
use crate::forge::webhook::{Action, Secret};
use crate::supervisor::{Delivery, Session};
use crate::workflow::{PullId, RepoName};

/// GitHub sends nothing larger.
const MAX_BODY: usize = 25 << 20;
const MAX_DELIVERY_ID: usize = 200;

struct Receiver {
    session: Arc<Session>,
    /// By host.
    secrets: Vec<(String, Secret)>,
}

pub(super) fn routes(session: Arc<Session>) -> Result<Router> {
    let mut secrets = Vec::new();
    for (host, settings) in session.project().user_config()?.forges {
        secrets.extend(Secret::of(&host, &settings)?.map(|secret| (host, secret)));
    }
    let route = routing::post(receive).layer(DefaultBodyLimit::max(MAX_BODY));
    Ok(Router::new().route("/webhook", route).with_state(Arc::new(Receiver { session, secrets })))
}

async fn receive(State(receiver): State<Arc<Receiver>>, headers: HeaderMap, body: Bytes) -> (StatusCode, String) {
    let mut answer =
        (StatusCode::UNAUTHORIZED, "The signature is missing or wrong, or no `webhook_secret_env` is set.".to_owned());
    // Two forges may share a secret. The supervisor drops the delivery for the one that does not list its repository.
    for (host, signed) in
        receiver.secrets.iter().filter_map(|(host, secret)| Some((host, secret.verify(&headers, &body)?)))
    {
        let event = match signed.event() {
            Ok(event) => event.filter(|event| event.action != Action::Other && event.delivery.len() <= MAX_DELIVERY_ID),
            Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()),
        };
        if let Some(event) = event {
            let pull = PullId { repository: RepoName::new(host, &event.repository), number: event.pr };
            let delivery = Delivery { pull, id: event.delivery, is_comment: event.action == Action::Commented };
            if let Err(error) = receiver.session.deliver(delivery).await {
                return (StatusCode::SERVICE_UNAVAILABLE, error.cause.to_string());
            }
        }
        answer = (StatusCode::ACCEPTED, "Accepted.".into());
    }
    answer
}

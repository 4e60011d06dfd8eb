//! What each request passes first: the dashboard can merge.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::uri::Authority;
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};

use super::{Addresses, Token};
use crate::config::Folders;
use crate::sandbox;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

type Rejection = (StatusCode, &'static str);

const UNKNOWN_HOST: Rejection = (
    StatusCode::MISDIRECTED_REQUEST,
    "The dashboard does not answer to this name.\nBehind a reverse proxy, give its URL to `rolegate serve --origin`.\n",
);
const FOREIGN_ORIGIN: Rejection = (
    StatusCode::FORBIDDEN,
    "This request did not come from the dashboard's own page.\n\
     Behind a reverse proxy, give its URL to `rolegate serve --origin`.\n",
);
const SIGNED_OUT: Rejection = (
    StatusCode::UNAUTHORIZED,
    "The dashboard needs its token.\n\
     Run `rolegate serve --link` in the repository, and open the link that it prints.\n",
);

struct Guard {
    token: Token,
    addresses: Addresses,
}

/// The routes see only admitted requests, with the secret path taken off.
pub(super) fn around(routes: Router, token: Token, addresses: Addresses) -> Router {
    let guard = Arc::new(Guard { token, addresses });
    let intercept = async |guard: State<Arc<Guard>>, request, next| (HEADERS, guard.pass(request, next).await);
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(guard, intercept))
}

impl Guard {
    async fn pass(&self, mut request: Request, next: Next) -> Result<Response, Rejection> {
        let authority = self.check_addresses(&request)?;
        if request.uri().path() == "/sign-in" {
            return self.sign_in(request.uri(), &authority);
        }
        *request.uri_mut() = self.admitted(&request).ok_or(SIGNED_OUT)?;
        Ok(next.run(request).await)
    }

    fn check_addresses(&self, request: &Request) -> Result<Authority, Rejection> {
        let authority = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let authority = authority.filter(|authority| self.addresses.has_host(authority.host())).ok_or(UNKNOWN_HOST)?;
        let is_own = match request.headers().get(ORIGIN) {
            Some(origin) => self.addresses.has_origin(origin, &authority),
            None => request.method().is_safe(),
        };
        is_own.then_some(authority).ok_or(FOREIGN_ORIGIN)
    }

    fn sign_in(&self, uri: &Uri, authority: &Authority) -> Result<Response, Rejection> {
        if !uri.query().and_then(|query| query.strip_prefix("token=")).is_some_and(|token| self.token.is(token)) {
            return Err(SIGNED_OUT);
        }
        // The port is the browser's, which a tunnel may have changed. While it is free, `try` must not take it.
        if let Some(port) = authority.port_u16()
            && let Err(error) = Folders::locate().and_then(|folders| sandbox::reserve_port(&folders, port))
        {
            tracing::warn!("`try` and `shell` may take the dashboard's port while it is free. {error}");
        }
        let is_secure = self.addresses.proxy_at(authority.host()).is_some_and(|url| url.scheme() == "https");
        Ok(([(SET_COOKIE, self.token.cookie(is_secure))], Redirect::to(&self.token.root())).into_response())
    }

    fn admitted(&self, request: &Request) -> Option<Uri> {
        let (first, rest) = request.uri().path_and_query()?.as_str().strip_prefix('/')?.split_once('/')?;
        // Other programs' cookies come along, and need not be ASCII.
        let headers = request.headers().get_all(COOKIE).iter();
        let cookies = headers.flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        let is_admitted = self.token.admits(first, cookies.filter_map(|cookie| str::from_utf8(cookie).ok()));
        format!("/{rest}").parse().ok().filter(|_| is_admitted)
    }
}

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
use crate::config::{Folders, say};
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

enum Rejection {
    UnknownHost,
    ForeignOrigin,
    SignedOut,
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let proxy = say!(
            "Behind a reverse proxy, give its URL to `rolegate serve --origin`.",
            "如果使用了反向代理，请把它的 URL 传给 `rolegate serve --origin`。"
        );
        let (status, said) = match self {
            Self::UnknownHost => (
                StatusCode::MISDIRECTED_REQUEST,
                say!("The dashboard does not answer to this name.\n{proxy}\n", "仪表盘不响应这个域名。\n{proxy}\n"),
            ),
            Self::ForeignOrigin => (
                StatusCode::FORBIDDEN,
                say!(
                    "This request did not come from the dashboard's own page.\n{proxy}\n",
                    "这个请求不是来自仪表盘自己的页面。\n{proxy}\n"
                ),
            ),
            Self::SignedOut => (
                StatusCode::UNAUTHORIZED,
                say!(
                    "This browser is signed out: it does not have the dashboard's current token.\n\
                     Run `rolegate serve --link` in the repository, and open the link that it prints.\n",
                    "此浏览器未登录：它没有仪表盘当前的令牌。\n\
                     请在仓库中运行 `rolegate serve --link`，再打开它输出的链接。\n"
                ),
            ),
        };
        (status, said).into_response()
    }
}

struct Guard {
    token: Token,
    addresses: Addresses,
}

/// The routes see only admitted requests, with the secret path taken off and the [`Token`] as an extension.
pub(super) fn around(routes: Router, token: Token, addresses: Addresses) -> Router {
    let guard = Arc::new(Guard { token, addresses });
    let intercept = async |guard: State<Arc<Guard>>, request, next| (HEADERS, guard.pass(request, next).await);
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(guard, intercept))
}

impl Guard {
    async fn pass(&self, mut request: Request, next: Next) -> Result<Response, Rejection> {
        let authority = self.check_addresses(&request)?;
        // Why it can't be read is for `serve --link` to say, and not for a stranger to learn.
        let token = self.token.current().ok_or(Rejection::SignedOut)?;
        if request.uri().path() == "/sign-in" {
            return self.sign_in(&token, request.uri(), &authority);
        }
        *request.uri_mut() = admitted(&token, &request).ok_or(Rejection::SignedOut)?;
        request.extensions_mut().insert(token);
        Ok(next.run(request).await)
    }

    fn check_addresses(&self, request: &Request) -> Result<Authority, Rejection> {
        let authority = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let authority =
            authority.filter(|authority| self.addresses.has_host(authority.host())).ok_or(Rejection::UnknownHost)?;
        let is_own = match request.headers().get(ORIGIN) {
            Some(origin) => self.addresses.has_origin(origin, &authority),
            None => request.method().is_safe(),
        };
        is_own.then_some(authority).ok_or(Rejection::ForeignOrigin)
    }

    fn sign_in(&self, token: &Token, uri: &Uri, authority: &Authority) -> Result<Response, Rejection> {
        if !uri.query().and_then(|query| query.strip_prefix("token=")).is_some_and(|offered| token.is(offered)) {
            return Err(Rejection::SignedOut);
        }
        // The port is the browser's, which a tunnel may have changed. While it is free, `try` must not take it.
        if let Some(port) = authority.port_u16()
            && let Err(error) = Folders::locate().and_then(|folders| sandbox::reserve_port(&folders, port))
        {
            tracing::warn!("`try` and `shell` may take the dashboard's port while it is free. {error}");
        }
        let is_secure = self.addresses.proxy_at(authority.host()).is_some_and(|url| url.scheme() == "https");
        Ok(([(SET_COOKIE, token.cookie(is_secure))], Redirect::to(&token.root())).into_response())
    }
}

fn admitted(token: &Token, request: &Request) -> Option<Uri> {
    let (first, rest) = request.uri().path_and_query()?.as_str().strip_prefix('/')?.split_once('/')?;
    // Other programs' cookies come along, and need not be ASCII.
    let headers = request.headers().get_all(COOKIE).iter();
    let cookies = headers.flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    let is_admitted = token.admits(first, cookies.filter_map(|cookie| str::from_utf8(cookie).ok()));
    format!("/{rest}").parse().ok().filter(|_| is_admitted)
}

//! An HTTP proxy that lets through the allowed hosts, and remembers what was asked of it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Method, Request, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;

use super::hosts;
use crate::sandbox::Monitor;
use crate::sandbox::bubblewrap::host_view::HostView;
use crate::sandbox::policy::POLICY;
use crate::sync::locked;
use crate::workflow::is_among;

const CONNECT_DEADLINE: Duration = Duration::from_secs(30);
const MAX_REMEMBERED: usize = 100;
const MAX_NAME: usize = 260;

/// The client's end, and the host's or that of the user's own proxy.
type Tunnel = (OnUpgrade, Either<TcpStream, TokioIo<Upgraded>>);

pub struct Proxy {
    /// Names as [`hosts::name`] spells them. One may start with `*`.
    allowed: Mutex<BTreeSet<String>>,
    /// The user's own proxy settings.
    upstream: Arc<Matcher>,
    reached: Mutex<BTreeSet<String>>,
    refused: Mutex<BTreeSet<String>>,
    monitor: Arc<dyn Monitor>,
    is_offline: bool,
}

/// An answer that comes from the proxy, and not from a host.
struct OwnReply(StatusCode, String);

impl<E: std::error::Error> From<E> for OwnReply {
    fn from(error: E) -> Self {
        Self(StatusCode::BAD_GATEWAY, format!("The sandbox's proxy could not reach the host: {error}."))
    }
}

impl Proxy {
    pub fn new(allowed: BTreeSet<String>, view: &HostView, monitor: Arc<dyn Monitor>) -> Self {
        let (upstream, is_offline, (reached, refused)) = (view.upstream.clone(), view.settings.offline, <_>::default());
        Self { allowed: allowed.into(), upstream, reached, refused, monitor, is_offline }
    }

    pub fn allow(&self, hosts: BTreeSet<String>) {
        locked(&self.allowed).extend(hosts);
    }

    pub fn reached(&self) -> BTreeSet<String> {
        locked(&self.reached).clone()
    }

    /// Only those that the user could allow.
    pub fn refused(&self) -> BTreeSet<String> {
        locked(&self.refused).clone()
    }

    pub async fn serve(self: Arc<Self>, stream: UnixStream) {
        let tunnel = Mutex::new(None);
        let service = hyper::service::service_fn(|request| async {
            let relayed = self.relay(request, &tunnel).await;
            Ok::<_, Infallible>(relayed.map_err(|OwnReply(status, why)| (status, why)).into_response())
        });
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
        let Some((near, mut far)) = locked(&tunnel).take() else { return };
        if let Ok(near) = near.await {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
        }
    }

    async fn relay(&self, request: Request<Incoming>, tunnel: &Mutex<Option<Tunnel>>) -> Result<Response, OwnReply> {
        let is_tunnel = request.method() == Method::CONNECT;
        let unclear = || OwnReply(StatusCode::BAD_REQUEST, "This is the sandbox's proxy. Name a host.".into());
        let host = request.uri().host().filter(|host| host.len() < MAX_NAME).ok_or_else(unclear)?;
        let host = url::Host::parse(host).ok().filter(|host| !host.to_string().contains('*')).ok_or_else(unclear)?;
        if !is_tunnel && request.uri().scheme_str() != Some("http") {
            return Err(OwnReply(StatusCode::BAD_REQUEST, "The sandbox's proxy carries HTTPS only by CONNECT.".into()));
        }
        let port = request.uri().port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
        let scheme = if is_tunnel { "https" } else { "http" };
        let upstream = self.upstream.intercept(&format!("{scheme}://{host}:{port}").parse()?);
        let client = request.headers().get(USER_AGENT).and_then(|client| client.to_str().ok());
        let is_chrome = client.is_some_and(|client| client.contains("Chrome/"));
        let far =
            tokio::time::timeout(CONNECT_DEADLINE, self.connect(&host, port, upstream.as_ref(), is_chrome)).await??;
        if !is_tunnel {
            return forward(request, far, upstream).await;
        }
        let far = match upstream {
            Some(upstream) => {
                Either::Right(TokioIo::new(tunnel_through(far, upstream, &format!("{host}:{port}")).await?))
            }
            None => Either::Left(far),
        };
        *locked(tunnel) = Some((hyper::upgrade::on(request), far));
        Ok(Response::default())
    }

    /// Connects to the host, or to the user's proxy on the way to it.
    async fn connect(
        &self,
        host: &url::Host,
        port: u16,
        upstream: Option<&Intercept>,
        is_chrome: bool,
    ) -> Result<TcpStream, OwnReply> {
        let (name, forbidden) = (hosts::name(host, port), |why| OwnReply(StatusCode::FORBIDDEN, why));
        let local = || forbidden(format!("{name} is on this machine or its link. `sandbox.host_ports` opens a port."));
        let is_local = match host {
            url::Host::Domain(domain) => domain.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
            url::Host::Ipv4(address) => hosts::is_local((*address).into()),
            url::Host::Ipv6(address) => hosts::is_local((*address).into()),
        };
        if is_local {
            return Err(local());
        }
        // This comes before the lookup, since a name can carry data out.
        let is_listed = is_among(&name, &*locked(&self.allowed));
        if !is_listed && (self.is_offline || !is_among(&name, &self.monitor.open_hosts())) {
            let is_wanted = !is_chrome || !is_among(&name, &POLICY.browsers_own_hosts);
            if is_wanted && remember(&self.refused, &name) {
                self.monitor.refused(&name);
            }
            let how = "Only the user can allow it, with `rolegate allow` or `sandbox.hosts`.";
            return Err(forbidden(format!("The sandbox may not reach {name}. {how}")));
        }
        locked(&self.refused).remove(&name);
        let found = tokio::net::lookup_host(format!("{host}:{port}")).await.map(Vec::<SocketAddr>::from_iter);
        if found.iter().flatten().any(|address| hosts::is_local(address.ip())) {
            return Err(local());
        }
        let stream = match upstream {
            // Behind a proxy, the machine often can't look up outside names.
            Some(upstream) => TcpStream::connect(address_of(upstream.uri())?).await?,
            None => TcpStream::connect(&found?[..]).await?,
        };
        stream.set_nodelay(true)?;
        remember(&self.reached, &name);
        Ok(stream)
    }
}

/// Returns whether it was added.
fn remember(names: &Mutex<BTreeSet<String>>, name: &str) -> bool {
    let mut names = locked(names);
    names.len() < MAX_REMEMBERED && names.insert(name.to_owned())
}

fn address_of(proxy: &Uri) -> Result<String, OwnReply> {
    match (proxy.scheme_str(), proxy.host()) {
        (Some("http"), Some(host)) => Ok(format!("{host}:{}", proxy.port_u16().unwrap_or(80))),
        _ => Err(OwnReply(StatusCode::BAD_GATEWAY, "The user's own proxy must have an http:// address.".into())),
    }
}

async fn forward(
    mut request: Request<Incoming>,
    far: TcpStream,
    upstream: Option<Intercept>,
) -> Result<Response, OwnReply> {
    // The header must not name another site than the one that was allowed.
    let site = request.uri().authority().and_then(|authority| authority.as_str().rsplit('@').next());
    let site = HeaderValue::from_str(site.unwrap_or_default())?;
    request.headers_mut().insert(HOST, site);
    if upstream.is_none() {
        *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?;
    }
    Ok(send(request.map(Body::new), far, upstream).await?)
}

async fn tunnel_through(far: TcpStream, upstream: Intercept, target: &str) -> Result<Upgraded, OwnReply> {
    let response =
        send(Request::connect(target).header(HOST, target).body(Body::empty())?, far, Some(upstream)).await?;
    if !response.status().is_success() {
        return Err(OwnReply(StatusCode::BAD_GATEWAY, format!("The user's own proxy answered {}.", response.status())));
    }
    Ok(hyper::upgrade::on(response).await?)
}

async fn send(mut request: Request<Body>, far: TcpStream, upstream: Option<Intercept>) -> hyper::Result<Response> {
    let login = upstream.as_ref().and_then(Intercept::basic_auth);
    request.headers_mut().extend(login.map(|login| (PROXY_AUTHORIZATION, login.clone())));
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(far)).await?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender.send_request(request).await?.map(Body::new))
}

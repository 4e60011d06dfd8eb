//! An HTTP proxy that lets through the allowed hosts, and remembers what was asked of it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{Either, Empty, Full};
use hyper::body::{Bytes, Incoming};
use hyper::upgrade::OnUpgrade;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, UnixStream};

use super::hosts::{self, Hosts};
use crate::sandbox::locked;

const CONNECT_DEADLINE: Duration = Duration::from_secs(30);
const MAX_REMEMBERED: usize = 100;
const MAX_NAME: usize = 260;

type Body = Either<Incoming, Full<Bytes>>;
type Tunnel = (OnUpgrade, Box<dyn Duplex>);

trait Duplex: tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin {}
impl<T: tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin> Duplex for T {}

pub struct Proxy {
    hosts: Hosts,
    /// The user's own proxy settings.
    upstream: Arc<Matcher>,
    reached: Mutex<BTreeSet<String>>,
    refused: Mutex<BTreeSet<String>>,
}

/// The proxy's own answer.
struct Stop(StatusCode, String);

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self(StatusCode::BAD_GATEWAY, format!("The sandbox's proxy could not reach the host: {error}."))
    }
}

impl Proxy {
    pub fn new(hosts: Hosts, upstream: Arc<Matcher>) -> Self {
        Self { hosts, upstream, reached: Mutex::default(), refused: Mutex::default() }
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
            Ok::<_, Infallible>(self.relay(request, &tunnel).await.unwrap_or_else(|Stop(status, why)| own(status, why)))
        });
        let _ = hyper::server::conn::http1::Builder::new()
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await;
        let Some((near, mut far)) = locked(&tunnel).take() else { return };
        if let Ok(near) = near.await {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
        }
    }

    async fn relay(&self, request: Request<Incoming>, tunnel: &Mutex<Option<Tunnel>>) -> Result<Response<Body>, Stop> {
        let is_tunnel = request.method() == Method::CONNECT;
        let unclear = || Stop(StatusCode::BAD_REQUEST, "This is the sandbox's proxy. Name a host.".into());
        let host = request.uri().host().filter(|host| host.len() < MAX_NAME).ok_or_else(unclear)?;
        let host = url::Host::parse(host).ok().filter(|host| !host.to_string().contains('*')).ok_or_else(unclear)?;
        if !is_tunnel && request.uri().scheme_str() != Some("http") {
            return Err(Stop(StatusCode::BAD_REQUEST, "The sandbox's proxy carries HTTPS only by CONNECT.".into()));
        }
        let port = request.uri().port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
        let scheme = if is_tunnel { "https" } else { "http" };
        let upstream = self.upstream.intercept(&format!("{scheme}://{host}:{port}").parse()?);
        let far = tokio::time::timeout(CONNECT_DEADLINE, self.connect(&host, port, upstream.as_ref())).await??;
        if !is_tunnel {
            return forward(request, far, upstream).await;
        }
        let far: Box<dyn Duplex> = match upstream {
            Some(upstream) => Box::new(tunnel_through(far, &upstream, &format!("{host}:{port}")).await?),
            None => Box::new(far),
        };
        *locked(tunnel) = Some((hyper::upgrade::on(request), far));
        Ok(own(StatusCode::OK, String::new()))
    }

    /// Connects to the host, or to the user's proxy on the way to it.
    async fn connect(&self, host: &url::Host, port: u16, upstream: Option<&Intercept>) -> Result<TcpStream, Stop> {
        let (name, forbidden) = (hosts::name(host, port), |why| Stop(StatusCode::FORBIDDEN, why));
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
        if !self.hosts.allow(&name) {
            remember(&self.refused, &name);
            return Err(forbidden(format!("The sandbox may not reach {name}. Only the user can allow it.")));
        }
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

fn remember(names: &Mutex<BTreeSet<String>>, name: &str) {
    let mut names = locked(names);
    if names.len() < MAX_REMEMBERED {
        names.insert(name.to_owned());
    }
}

fn own(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(Either::Right(Full::from(text)));
    *response.status_mut() = status;
    response
}

fn address_of(proxy: &Uri) -> Result<String, Stop> {
    match (proxy.scheme_str(), proxy.host()) {
        (Some("http"), Some(host)) => Ok(format!("{host}:{}", proxy.port_u16().unwrap_or(80))),
        _ => Err(Stop(StatusCode::BAD_GATEWAY, "The user's own proxy must have an http:// address.".into())),
    }
}

async fn forward(
    mut request: Request<Incoming>,
    far: TcpStream,
    upstream: Option<Intercept>,
) -> Result<Response<Body>, Stop> {
    // The header must not name another site than the one that was allowed.
    let site = request.uri().authority().and_then(|authority| authority.as_str().rsplit('@').next());
    let site = HeaderValue::from_str(site.unwrap_or_default())?;
    request.headers_mut().insert(HOST, site);
    match upstream {
        Some(upstream) => authorize(&mut request, &upstream),
        None => *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?,
    }
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(far)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Either::Left))
}

async fn tunnel_through(far: TcpStream, upstream: &Intercept, target: &str) -> Result<impl Duplex + use<>, Stop> {
    let mut request = Request::connect(target).header(HOST, target).body(Empty::<Bytes>::new())?;
    authorize(&mut request, upstream);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(far)).await?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request).await?;
    if !response.status().is_success() {
        return Err(Stop(StatusCode::BAD_GATEWAY, format!("The user's own proxy answered {}.", response.status())));
    }
    Ok(TokioIo::new(hyper::upgrade::on(response).await?))
}

fn authorize<B>(request: &mut Request<B>, upstream: &Intercept) {
    request.headers_mut().extend(upstream.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone())));
}

//! The way to a provider: proxies, certificates and pooled connections.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqwest::{Certificate, Proxy, redirect};
use url::{Host, Url};

use crate::config::models::Provider;
use crate::error::{Error, IoContext, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    loopback: bool,
    tls: bool,
    proxy: Option<Url>,
    ca_file: Option<PathBuf>,
}

/// Reading the system's certificates is slow, so agents on one route share a client.
pub fn client(name: &str, provider: &Provider, base: &Url) -> Result<reqwest::Client> {
    static CLIENTS: Mutex<BTreeMap<Route, reqwest::Client>> = Mutex::new(BTreeMap::new());
    let route = Route {
        loopback: is_loopback(base),
        tls: base.scheme() == "https",
        proxy: provider.proxy.clone(),
        ca_file: provider.ca_file.clone(),
    };
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(&route) {
        return Ok(client.clone());
    }
    let client = build(name, &route)?;
    clients.insert(route, client.clone());
    Ok(client)
}

fn build(name: &str, route: &Route) -> Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("rolegate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry headers such as `x-api-key` to another host.
        .redirect(redirect::Policy::none());
    builder = match &route.proxy {
        Some(url) => builder.proxy(proxy(name, url)?),
        None if route.loopback && route.tls => builder.no_proxy(),
        None if route.loopback => builder.no_proxy().tls_certs_only([]),
        None => builder,
    };
    if let Some(path) = &route.ca_file {
        builder = builder.tls_certs_merge(certificates(name, path)?);
    }
    builder.build().map_err(|error| {
        Error::wrong(
            format!("Could not set up TLS for the provider `{name}`: {}.", root_cause(&error)),
            format!("Install the system's CA certificates, or check `ca_file` under [providers.{name}]."),
        )
    })
}

fn proxy(name: &str, url: &Url) -> Result<Proxy> {
    Proxy::all(url.clone()).ok().filter(|_| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::wrong(
            format!("The proxy of the provider `{name}` is not an HTTP proxy."),
            "Write it as `http://HOST:PORT` or `https://HOST:PORT`.",
        )
    })
}

fn certificates(name: &str, path: &Path) -> Result<Vec<Certificate>> {
    let next = format!("Set `ca_file` under [providers.{name}] to the absolute path of a PEM file.");
    // A relative path would let the repository at hand supply the certificates.
    if path.is_relative() {
        return Err(Error::wrong(format!("{} is not an absolute path.", path.display()), next));
    }
    let bytes = fs::read(path).on("read", path)?;
    let found = Certificate::from_pem_bundle(crate::text::decode(&bytes).as_bytes()).ok();
    found
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| Error::wrong(format!("{} holds no PEM certificate.", path.display()), next))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// The innermost error says what happened. The outer ones repeat the URL, which may hold a secret.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        let loopback = |host: &str| is_loopback(&format!("http://{host}/v1").parse().unwrap());
        for host in ["localhost", "LOCALHOST.", "a.localhost", "127.8.0.1", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(loopback(host), "{host}");
        }
        for host in ["localhost.example.org", "notlocalhost", "10.0.0.1", "127.0.0.1.example.org"] {
            assert!(!loopback(host), "{host}");
        }
    }
}

//! The HTTP client for a provider: proxies, certificates and pooled connections.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use reqwest::{Certificate, Proxy, redirect};
use url::{Host, Url};

use crate::config::models::Provider;
use crate::error::{IoContext, Result, SettingsError};
use crate::sync::locked;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ClientOptions {
    loopback: bool,
    tls: bool,
    proxy: Option<Url>,
    ca_file: Option<PathBuf>,
}

/// Reading the system's certificates is slow, so providers with the same options share a client.
pub fn shared(name: &str, provider: &Provider, base: &Url) -> Result<reqwest::Client> {
    static CLIENTS: Mutex<BTreeMap<ClientOptions, reqwest::Client>> = Mutex::new(BTreeMap::new());
    let options = ClientOptions {
        loopback: is_loopback(base),
        tls: base.scheme() == "https",
        proxy: provider.proxy.clone(),
        ca_file: provider.ca_file.clone(),
    };
    let mut clients = locked(&CLIENTS);
    if let Some(client) = clients.get(&options) {
        return Ok(client.clone());
    }
    let client = build(name, &options)?;
    clients.insert(options, client.clone());
    Ok(client)
}

fn build(name: &str, options: &ClientOptions) -> Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        // Over HTTP/2, one connection that has died in silence would stall every call, and each retry too.
        .http1_only()
        .user_agent(concat!("rolegate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry headers such as `x-api-key` to another host.
        .redirect(redirect::Policy::none());
    builder = match &options.proxy {
        Some(url) => {
            let proxy = Proxy::all(url.clone()).ok().filter(|_| matches!(url.scheme(), "http" | "https"));
            builder.proxy(proxy.ok_or_else(|| SettingsError::InvalidProxy { provider: name.into() })?)
        }
        None if options.loopback && options.tls => builder.no_proxy(),
        None if options.loopback => builder.no_proxy().tls_certs_only([]),
        None => builder,
    };
    if let Some(path) = &options.ca_file {
        builder = builder.tls_certs_merge(certificates(name, path)?);
    }
    Ok(builder
        .build()
        .map_err(|error| SettingsError::TlsSetupFailed { provider: name.into(), said: root_cause(&error) })?)
}

fn certificates(name: &str, file: &Path) -> Result<Vec<Certificate>> {
    let (provider, path) = (name.to_owned(), file.display().to_string());
    // A relative path would let the repository at hand supply the certificates.
    if file.is_relative() {
        return Err(SettingsError::RelativeCaFile { provider, path }.into());
    }
    let bytes = fs::read(file).on("read", file)?;
    let found = Certificate::from_pem_bundle(crate::text::decode(&bytes).as_bytes()).ok();
    Ok(found.filter(|all| !all.is_empty()).ok_or(SettingsError::EmptyCaFile { provider, path })?)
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

//! The names under which the dashboard answers.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use axum::http::HeaderValue;
use axum::http::uri::Authority;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::{Error, IoContext, Result};
use crate::git::Repo;

/// Where a reverse proxy offers the dashboard, such as `https://rolegate.example.org`.
#[derive(Clone, Debug, Serialize, Deserialize, derive_more::Display)]
#[display("{}", _0.origin().ascii_serialization())]
pub struct Origin(Url);

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
        url.map(Self).ok_or_else(|| {
            Error::wrong(format!("`{text}` is not an origin."), "Write it as `https://name`, with no path.")
        })
    }
}

/// Where browsers may reach the dashboard.
#[derive(Serialize, Deserialize)]
pub struct Addresses {
    pub listen: SocketAddr,
    pub origins: Vec<Origin>,
}

impl Addresses {
    /// Tells other processes of them, for as long as the file is open. Of two servers, the first is the one to be found.
    pub fn announce(&self, repo: &Repo) -> Result<File> {
        let path = announcement(repo);
        let mut file = File::options().create(true).append(true).open(&path).on("open", &path)?;
        if file.try_lock().is_ok() {
            let json = serde_json::to_vec(self).map_err(Error::bug)?;
            file.set_len(0).and_then(|()| file.write_all(&json)).on("write", &path)?;
        }
        Ok(file)
    }

    /// Those of the server that is running. One that has ended holds no lock.
    pub fn announced(repo: &Repo) -> Option<Self> {
        let file = File::open(announcement(repo)).ok()?;
        let is_running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        serde_json::from_reader(io::BufReader::new(file)).ok().filter(|_| is_running)
    }

    pub(super) fn preferred(&self) -> String {
        match self.origins.first() {
            Some(origin) => origin.to_string(),
            None if self.listen.ip().is_unspecified() => {
                format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.listen.port())
            }
            None => format!("http://{}", self.listen),
        }
    }

    /// Any other name could be a stranger's that resolves to this machine. The port is free, as a tunnel changes it.
    pub(super) fn has_host(&self, host: &str) -> bool {
        let own = self.listen.ip();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || address == own || own.is_unspecified() => true,
            _ => host.eq_ignore_ascii_case("localhost") || self.proxy_at(host).is_some(),
        }
    }

    pub(super) fn proxy_at(&self, host: &str) -> Option<&Url> {
        let mut urls = self.origins.iter().map(|origin| &origin.0);
        urls.find(|url| url.host_str().is_some_and(|name| name.eq_ignore_ascii_case(host)))
    }

    /// Here the port counts: another program on localhost is another origin.
    pub(super) fn has_origin(&self, origin: &HeaderValue, authority: &Authority) -> bool {
        let is_direct = self.proxy_at(authority.host()).is_none() && *origin == format!("http://{authority}");
        is_direct || self.origins.iter().any(|own| *origin == own.to_string())
    }
}

fn announcement(repo: &Repo) -> PathBuf {
    repo.private_dir().join("dashboard.address")
}

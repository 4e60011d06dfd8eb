//! The dashboard's secret, and the two halves that a browser holds in its place.
//!
//! A browser sends a host's cookies to every port, so a cookie alone would reach any program on localhost. This one is
//! bound to a secret path, which such a program can't ask for. The path shows in the address bar, and is nothing
//! without the cookie.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Addresses;
use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::store::database::make_private;

const COOKIE: &str = "rolegate";
const COOKIE_SECONDS: u32 = 30 * 24 * 60 * 60;

#[derive(Clone)]
pub struct Token {
    path: PathBuf,
    secret: [u8; 32],
}

impl Token {
    /// The repository's token, which is made at its first use.
    pub fn of(repo: &Repo) -> Result<Self> {
        let folder = repo.private_dir();
        let path = folder.join("dashboard.token");
        make_private(&folder)?;
        // The draft has mode 0600. Of two first uses, one wins and both read its token.
        let mut draft = tempfile::NamedTempFile::new_in(&folder).on("write", &path)?;
        draft.write_all(hex::encode(rand::random::<[u8; 32]>()).as_bytes()).on("write", &path)?;
        match draft.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error).on("write", &path),
            _ => Self::read(path),
        }
    }

    fn read(path: PathBuf) -> Result<Self> {
        let mut secret = [0; 32];
        hex::decode_to_slice(std::fs::read(&path).on("read", &path)?.trim_ascii(), &mut secret).map_err(|_| {
            Error::wrong(format!("{} holds no token.", path.display()), "Delete it, and rolegate makes a new one.")
        })?;
        Ok(Self { path, secret })
    }

    /// As its file has it now, so that deleting the file signs every browser out at once.
    pub(super) fn current(&self) -> Option<Self> {
        Self::read(self.path.clone()).ok()
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.current().is_none_or(|current| current.secret != self.secret)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub fn link(&self, addresses: &Addresses) -> String {
        format!("{}/sign-in?token={}", addresses.preferred(), hex::encode(self.secret))
    }

    pub(super) fn is(&self, offered: &str) -> bool {
        same(offered, &hex::encode(self.secret))
    }

    /// The path under which all pages lie, with a slash at each end.
    pub(super) fn root(&self) -> String {
        format!("/{}/", self.half("path"))
    }

    pub(super) fn cookie(&self, is_secure: bool) -> String {
        let (value, root, secure) = (self.half("cookie"), self.root(), if is_secure { "; Secure" } else { "" });
        format!("{COOKIE}={value}; Path={root}; Max-Age={COOKIE_SECONDS}; HttpOnly; SameSite=Lax{secure}")
    }

    /// Any of the cookies may be the one, since another program can set more under the same name.
    pub(super) fn admits<'a>(&self, first_segment: &str, mut cookies: impl Iterator<Item = &'a str>) -> bool {
        let expected = format!("{COOKIE}={}", self.half("cookie"));
        same(first_segment, &self.half("path")) & cookies.any(|cookie| same(cookie.trim(), &expected))
    }

    fn half(&self, purpose: &str) -> String {
        hex::encode(&Sha256::new().chain_update(self.secret).chain_update(purpose).finalize()[..16])
    }
}

fn same(offered: &str, secret: &str) -> bool {
    offered.as_bytes().ct_eq(secret.as_bytes()).into()
}

//! Chooses the forge from the user's settings.

use std::net::IpAddr;
use std::sync::Arc;

use url::Url;

use super::backend::Forge;
use super::local::Local;
use super::remote::{Access, GITHUB, HostedRepo, Remote, dialect_of};
use crate::config::edit::SettingsDraft;
use crate::config::forge::{ForgeKind, ForgeSettings};
use crate::config::{Folders, UserConfig};
use crate::error::{ForgeError, Result};
use crate::git::Repo;
use crate::git::remote::GitRemote;

/// The forge of `origin`. It makes no network call.
pub async fn open(repo: &Repo, config: &UserConfig) -> Result<Arc<dyn Forge>> {
    match remote_origin(repo, config)? {
        Some(remote) => Ok(Arc::new(remote)),
        None => Ok(Arc::new(Local::new(repo))),
    }
}

/// What the token may do on `origin`, and what `base` asks of a PR. It changes nothing. `None` for the local forge.
pub async fn access(repo: &Repo, config: &UserConfig, base: &str) -> Result<Option<Access>> {
    let Some(remote) = remote_origin(repo, config)? else { return Ok(None) };
    remote.access(base).await.map(Some)
}

fn remote_origin(repo: &Repo, config: &UserConfig) -> Result<Option<Remote>> {
    let origin = origin_repo(repo, config)?.zip(repo.origin()?);
    origin.map(|(hosted, url)| Remote::new(repo, GitRemote::origin(repo, url), hosted)).transpose()
}

/// The repository `org/name` on the forge that the settings list under `host`. Its commits are fetched into `repo`.
pub fn open_named(repo: &Repo, config: &UserConfig, host: &str, name: &str) -> Result<Arc<dyn Forge>> {
    let unknown = || ForgeError::UnknownHost { host: host.into() };
    let settings = config.forges.get(host).ok_or_else(unknown)?;
    let website = settings.api_url.as_ref().map_or_else(|| format!("https://{host}"), website_of);
    let hosted = hosted_repo(host, settings, &website, name)?.ok_or_else(unknown)?;
    let git = GitRemote::at(repo, address(&format!("{website}/{name}.git"))?);
    Ok(Arc::new(Remote::new(repo, git, hosted)?))
}

/// Where `origin` is, unless its forge is the local one.
pub fn origin_repo<'a>(repo: &Repo, config: &'a UserConfig) -> Result<Option<HostedRepo<'a>>> {
    if config.forges.is_empty() {
        return Ok(None);
    }
    real_origin(repo, config)?.map_or(Ok(None), |origin| hosted_at(&origin, config))
}

/// `origin`, with the real host in place of an SSH alias that the settings don't know.
fn real_origin(repo: &Repo, config: &UserConfig) -> Result<Option<Url>> {
    let Some(origin) = repo.origin()? else { return Ok(None) };
    let is_known = |url: &Url| settings_for(url, config).is_some() || web_host(url) == GITHUB;
    if is_known(&origin) {
        return Ok(Some(origin));
    }
    // A forge's own name, which SSH sends to a bare address, is still the better guess for its website.
    let is_name = |url: &Url| web_host(url).trim_matches(['[', ']']).parse::<IpAddr>().is_err();
    Ok(Some(repo.ssh_destination(&origin).filter(|real| is_known(real) || is_name(real)).unwrap_or(origin)))
}

fn hosted_at<'a>(origin: &Url, config: &'a UserConfig) -> Result<Option<HostedRepo<'a>>> {
    let Some((host, settings)) = settings_for(origin, config) else { return Ok(None) };
    let path = origin.path().trim_end_matches('/').trim_end_matches(".git");
    // Gitea may be served from a folder.
    let (folder, name) = path.split_at(path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at));
    let website = match origin.scheme() {
        "http" | "https" => format!("{}{folder}", origin.origin().ascii_serialization()),
        _ => format!("https://{}", web_host(origin)),
    };
    hosted_repo(host, settings, &website, name.trim_start_matches('/'))
}

/// An SSH port says nothing about the forge, so such an address also matches its bare host.
fn settings_for<'a>(origin: &Url, config: &'a UserConfig) -> Option<(&'a str, &'a ForgeSettings)> {
    let host = web_host(origin);
    let with_port = origin.port_or_known_default().map(|port| format!("{host}:{port}"));
    let bare = (origin.port().is_none() || !origin.scheme().starts_with("http")).then_some(host);
    let listed = |name: String| config.forges.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name));
    with_port.into_iter().chain(bare).find_map(listed).map(|(key, settings)| (key.as_str(), settings))
}

fn web_host(origin: &Url) -> String {
    let host = origin.host_str().unwrap_or_default().to_lowercase();
    if matches!(host.as_str(), "ssh.github.com" | "www.github.com") { GITHUB.to_owned() } else { host }
}

/// `None` if the settings make the host's forge the local one.
fn hosted_repo<'a>(
    host: &'a str,
    settings: &'a ForgeSettings,
    website: &str,
    name: &str,
) -> Result<Option<HostedRepo<'a>>> {
    let Some(dialect) = dialect_of(settings.kind) else { return Ok(None) };
    let (repository, api) =
        (checked_name(name)?, settings.api_url.as_ref().map_or_else(|| dialect.api_url(website), Url::to_string));
    Ok(Some(HostedRepo { host, settings, api: address(&api)?, repository, dialect }))
}

fn website_of(api: &Url) -> String {
    let api = api.as_str().trim_end_matches('/');
    api.rsplit_once("/api/v").map_or_else(|| api.replacen("://api.", "://", 1), |(website, _)| website.to_owned())
}

fn address(text: &str) -> Result<Url> {
    let plain = |url: &Url| matches!(url.scheme(), "http" | "https") && url.username().is_empty();
    Ok(Url::parse(text).ok().filter(plain).ok_or(ForgeError::BadAddress)?)
}

fn checked_name(name: &str) -> Result<String> {
    let plain = |part: &str| {
        !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if name.split_once('/').is_some_and(|(org, name)| plain(org) && plain(name)) {
        return Ok(name.to_owned());
    }
    Err(ForgeError::BadRepositoryName { name: name.into() }.into())
}

/// The name that `origin`'s host would have under `[forges]`, if the settings say nothing of it.
pub fn unconfigured(repo: &Repo, config: &UserConfig) -> Option<String> {
    let origin = real_origin(repo, config).ok()?.filter(|origin| settings_for(origin, config).is_none())?;
    let port = origin.port().filter(|_| origin.scheme().starts_with("http"));
    Some(web_host(&origin) + &port.map(|port| format!(":{port}")).unwrap_or_default())
}

/// The host to ask the user about: `origin` is on GitHub, and the settings say nothing of it.
pub fn unconfigured_github(repo: &Repo, config: &UserConfig) -> Option<String> {
    unconfigured(repo, config).filter(|host| host == GITHUB)
}

/// Adds the user's answer to their settings.
pub fn save_choice(folders: &Folders, host: &str, kind: ForgeKind) -> Result<()> {
    let mut draft = SettingsDraft::open(&folders.config_file(), "")?;
    add_to_settings(&mut draft, host, kind);
    draft.save()
}

/// Adds a forge, with the usual variable for its token.
pub fn add_to_settings(draft: &mut SettingsDraft<UserConfig>, host: &str, kind: ForgeKind) {
    let why = "Where pull requests go. With \"local\", nothing is pushed. `rolegate manual forges` has more.";
    draft.set(&["forges", host], "kind", kind.to_string(), why);
    if let Some(name) = dialect_of(kind).and_then(|dialect| dialect.token_variable(host)) {
        draft.set(&["forges", host], "token_env", name, "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(origin: &str) -> Option<String> {
        let entries = "'github.com'.kind = 'github'\n'Git.Example.org'.kind = 'gitea'\n'corp:8443'.kind = 'github'";
        let config = toml::from_str(&format!("[forges]\n{entries}\nmine.kind = 'local'")).unwrap();
        let hosted = hosted_at(&origin.parse().unwrap(), &config).unwrap()?;
        Some(format!("{} {} {}", hosted.api, website_of(&hosted.api), hosted.repository))
    }

    #[test]
    fn origin_gives_the_api_and_the_name() {
        for github in ["https://me:pw@github.com/o/n.git/", "ssh://git@ssh.github.com:443/o/n.git"] {
            assert_eq!(found(github).unwrap(), "https://api.github.com/ https://github.com o/n");
        }
        assert_eq!(found("https://corp:8443/o/n").unwrap(), "https://corp:8443/api/v3 https://corp:8443 o/n");
        assert_eq!(
            found("https://git.example.org/code/o/n.git").unwrap(),
            "https://git.example.org/code/api/v1 https://git.example.org/code o/n"
        );
    }

    #[test]
    fn another_host_or_port_gets_no_token() {
        for other in
            ["https://corp/o/n", "https://github.com:444/o/n", "https://github.com.test/o/n", "http://mine/o/n"]
        {
            assert_eq!(found(other), None);
        }
    }
}

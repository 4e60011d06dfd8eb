//! What the user opens up in the sandbox, and its caps.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub hosts: Vec<HostPattern>,
    /// Closes every host to everything but `setup` on the base.
    pub offline: bool,
    /// Ports on the host's loopback that appear on the sandbox's.
    pub host_ports: Vec<NonZeroU16>,
    /// Shown read-only, each at its own path.
    pub mounts: Vec<Mount>,
    /// Variables with the values given here.
    pub env: BTreeMap<String, String>,
    /// Variables with the values that rolegate itself was given.
    pub pass_env: Vec<String>,
    /// Ignored files of the user's checkout, such as `.env`.
    pub copy: Vec<RepoFile>,
    /// Half of the machine's memory if absent.
    pub memory_mb: Option<NonZeroU32>,
    pub processes: Option<NonZeroU32>,
}

/// What one repository's table says of the sandbox.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PartialSandbox {
    hosts: Vec<HostPattern>,
    offline: Option<bool>,
    host_ports: Vec<NonZeroU16>,
    mounts: Vec<Mount>,
    env: BTreeMap<String, String>,
    pass_env: Vec<String>,
    copy: Vec<RepoFile>,
    memory_mb: Option<NonZeroU32>,
    processes: Option<NonZeroU32>,
}

impl SandboxSettings {
    /// These hosts and those of the settings, or none when the settings say `offline`.
    pub fn open_hosts(&self, hosts: &BTreeSet<String>) -> BTreeSet<String> {
        let listed = self.hosts.iter().map(|host| &host.0);
        hosts.iter().chain(listed).filter(|_| !self.offline).cloned().collect()
    }

    /// A worker's own settings, with those of a supervisor that hold on any machine. The worker's variables win.
    pub fn for_supervisor(&self, hosts: Vec<HostPattern>, offline: bool, env: BTreeMap<String, String>) -> Self {
        let own = self.clone();
        let given = env.into_iter().filter(|(name, _)| !self.pass_env.contains(name));
        Self {
            hosts: union(own.hosts, hosts),
            offline: own.offline || offline,
            env: given.chain(own.env).collect(),
            ..own
        }
    }

    /// Lists and variables add, and single values replace.
    pub(super) fn with(mut self, own: PartialSandbox) -> Self {
        // `env` goes before `pass_env`, so the general value would otherwise win.
        self.env.retain(|name, _| !own.pass_env.contains(name));
        Self {
            hosts: union(self.hosts, own.hosts),
            offline: own.offline.unwrap_or(self.offline),
            host_ports: union(self.host_ports, own.host_ports),
            mounts: union(self.mounts, own.mounts),
            env: self.env.into_iter().chain(own.env).collect(),
            pass_env: union(self.pass_env, own.pass_env),
            copy: union(self.copy, own.copy),
            memory_mb: own.memory_mb.or(self.memory_mb),
            processes: own.processes.or(self.processes),
        }
    }
}

fn union<T: PartialEq>(mut general: Vec<T>, mut own: Vec<T>) -> Vec<T> {
    own.retain(|item| !general.contains(item));
    general.extend(own);
    general
}

/// `example.org`, `*.example.org` or either with a port.
#[derive(Clone, Debug, PartialEq, Serialize, serde_with::DeserializeFromStr)]
pub struct HostPattern(pub String);

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let name = pattern.strip_prefix("*.").unwrap_or(pattern);
        if name.contains(['*', '@']) || name.parse::<http::uri::Authority>().is_err() {
            return Err(format!(
                "`{pattern}` is not a host. Write `example.org`, `*.example.org` or `example.org:8443`"
            ));
        }
        let bare = pattern.strip_suffix(":443").or(pattern.strip_suffix(":80")).unwrap_or(pattern);
        Ok(Self(bare.to_ascii_lowercase()))
    }
}

/// An absolute path, or one that starts with `~/`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct Mount(pub PathBuf);

impl TryFrom<PathBuf> for Mount {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        let is_below_root = (path.is_absolute() || path.starts_with("~")) && path.components().count() > 1;
        is_below_root
            .then(|| Self(path.clone()))
            .ok_or(format!("`{}` is not a folder below `/` or `~`", path.display()))
    }
}

/// A path from the top of the repository that stays inside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoFile(pub String);

impl TryFrom<String> for RepoFile {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let plain = path.trim_start_matches("./");
        let is_name = |part| matches!(part, Component::Normal(name) if name != ".git");
        let inside = (!plain.is_empty() && Path::new(plain).components().all(is_name)).then(|| Self(plain.to_owned()));
        inside.ok_or(format!("`{path}` is not a file's path from the top of the repository"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repositorys_lists_add_and_its_single_values_replace() {
        let general =
            "offline = true\nprocesses = 9\nmemory_mb = 9\nhost_ports = [1, 2]\nenv = { A = 'a', B = 'b', C = 'c' }";
        let own = "offline = false\nprocesses = 7\nhost_ports = [2, 3]\nenv = { B = 'own' }\npass_env = ['C']";
        let both = toml::from_str::<SandboxSettings>(general).unwrap().with(toml::from_str(own).unwrap());
        assert_eq!((both.offline, both.processes, both.memory_mb), (false, NonZeroU32::new(7), NonZeroU32::new(9)));
        assert_eq!(Vec::from_iter(both.host_ports.iter().map(|port| port.get())), [1, 2, 3]);
        assert_eq!(both.env, [("A".into(), "a".into()), ("B".into(), "own".into())].into());
    }

    #[test]
    fn a_value_of_the_wrong_shape_is_named() {
        for (key, value) in [("hosts", "https://a.org"), ("hosts", "*"), ("mounts", "/"), ("copy", "../.env")] {
            let error = toml::from_str::<SandboxSettings>(&format!("{key} = ['{value}']")).unwrap_err();
            assert!(error.message().contains(&format!("`{value}` is not")), "{error}");
        }
    }
}

//! `policies/sandbox.toml`, as types.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static POLICY: LazyLock<SandboxPolicy> = LazyLock::new(|| {
    toml::from_str(include_str!("../../policies/sandbox.toml")).expect("the embedded policy is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SandboxPolicy {
    pub system: Vec<String>,
    pub programs: Vec<String>,
    pub toolchain_marks: Vec<String>,
    pub version_files: Vec<String>,
    pub hidden: Vec<String>,
    pub variables: Vec<String>,
    pub path_variables: Vec<String>,
    pub java_variables: Vec<String>,
    pub proxy_variables: Vec<String>,
    pub reserved_ports: Vec<u16>,
    pub database_ports: Vec<u16>,
    pub browsers_own_hosts: Vec<String>,
    pub browsers: Vec<Browsers>,
    pub toolchains: BTreeMap<String, VersionManager>,
    pub homes: BTreeMap<String, Homes>,
    pub fixed: BTreeMap<String, String>,
    pub settings: Vec<SettingsFile>,
    pub caches: Vec<Cache>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Browsers {
    pub in_home: String,
    pub from: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionManager {
    pub folders: Vec<String>,
    pub shims: Option<Shims>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shims {
    pub folder: String,
    pub before: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Homes {
    pub program: String,
    pub folders: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    pub paths: Vec<String>,
    #[serde(default)]
    pub inputs: Vec<String>,
    #[serde(default)]
    pub generators: Vec<String>,
    pub local_copy: Option<LocalCopy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocalCopy {
    pub manifest: String,
    pub marks: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    pub path: String,
    #[serde(default)]
    pub from: Vec<String>,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    pub format: Format,
    #[serde(default)]
    pub keys: Vec<String>,
    pub template: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Lines,
    Toml,
    Xml,
    JavaProperties,
    JavaOptions,
    GradleScripts,
}

/// Whether a name fits a pattern with at most one `*`.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

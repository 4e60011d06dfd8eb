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
    pub variables: Vec<String>,
    pub path_variables: Vec<String>,
    pub proxy_variables: Vec<String>,
    pub toolchains: BTreeMap<String, String>,
    pub fixed: BTreeMap<String, String>,
    pub settings: Vec<SettingsFile>,
    pub caches: Vec<Cache>,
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
    pub keys: Vec<String>,
}

/// Whether a name fits a pattern with at most one `*`.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

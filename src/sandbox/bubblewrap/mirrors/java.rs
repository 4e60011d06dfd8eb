//! The JVM's options and properties, and the mirrors in Gradle's init scripts.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::{FilteredSettings, without_logins};
use crate::sandbox::policy::SettingsFile;

/// What the JDK gives every trust store, and so no secret.
const DEFAULT_PASSWORD: &str = "changeit";

static OPTION: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?m)^\s*#.*|-D([^\s=]+)=["']?([^\s"']+)"#));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?s)("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/"#));
/// `maven(ADDRESS)` or `maven { url ADDRESS }`, in Groovy or Kotlin. The address is a string or a variable.
static REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"\bmaven\s*(?:\(\s*(?:url\s*=\s*)?|\{(?:[^{}]|\{[^{}]*\})*?\b(?:url|setUrl)\b[\s=(]*)";
    compile(&format!(r#"{start}(?:uri\s*\(\s*)?(?:["']([^"']+)["']|([A-Za-z0-9_]+))"#))
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| compile(r#"([A-Za-z0-9_]+)\s*=\s*["']([^"']+)["']"#));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Of a command line's options, those that name the trust store.
pub fn options(source: &str) -> FilteredSettings {
    let pairs = OPTION.captures_iter(source).filter_map(|found| Some((found.get(1)?.as_str(), found.get(2)?.as_str())));
    let mut copy = FilteredSettings::default();
    let kept = trust_store(&Vec::from_iter(pairs), &mut copy);
    copy.text = Vec::from_iter(kept.iter().map(|(key, value)| format!("-D{key}={value}"))).join(" ");
    copy
}

/// The listed properties, and those that name the trust store.
pub fn properties(file: &SettingsFile, source: &str) -> FilteredSettings {
    let lines = source.lines().map(str::trim).filter(|line| !line.starts_with(['#', '!']) && !line.ends_with('\\'));
    let pairs =
        Vec::from_iter(lines.filter_map(|line| line.split_once('=')).map(|(key, value)| (key.trim(), value.trim())));
    let mut copy = FilteredSettings::default();
    let listed = pairs.iter().copied().filter(|(key, _)| file.keeps(key));
    // Gradle's name the folders of JDKs.
    let folders = listed.clone().flat_map(|(_, value)| value.split(',')).filter(|part| part.starts_with('/'));
    copy.needs.extend(folders.map(PathBuf::from));
    let kept = trust_store(&pairs, &mut copy).into_iter().chain(listed);
    copy.text = kept.map(|(key, value)| format!("{key}={value}\n")).collect();
    copy
}

fn trust_store<'a>(pairs: &[(&'a str, &'a str)], copy: &mut FilteredSettings) -> Vec<(&'a str, &'a str)> {
    let name = |key: &'a str| key.trim_start_matches("systemProp.").strip_prefix("javax.net.ssl.");
    // One file may serve as both, and then holds a private key.
    let is_key_store = |path| pairs.iter().any(|(key, value)| name(key) == Some("keyStore") && *value == path);
    let mut kept = pairs.to_vec();
    kept.retain(|&(key, value)| match name(key) {
        Some("trustStore") if !is_key_store(value) => {
            copy.needs.push(value.into());
            true
        }
        Some("trustStoreType") => true,
        Some("trustStorePassword") => value == DEFAULT_PASSWORD,
        _ => false,
    });
    kept
}

/// A script is code, and may hold a login anywhere. So only its repositories' addresses are taken, as Groovy strings.
pub fn gradle_mirrors(source: &str) -> FilteredSettings {
    let mut copy = FilteredSettings::default();
    if source.is_empty() {
        return copy;
    }
    let code = COMMENT.replace_all(source, "$1");
    let value_of = |name: &str| VARIABLE.captures_iter(&code).find(|found| found[1] == *name)?.get(2);
    let addresses = REPOSITORY.captures_iter(&code).filter_map(|found| found.get(1).or_else(|| value_of(&found[2])));
    for address in addresses.map(|address| without_logins(address.as_str())) {
        let item = format!("'{address}', ");
        // What a script computes can't be known without running it.
        if !address.contains(['$', '\\', '\n']) && !copy.text.contains(&item) {
            copy.note_repository(&address);
            copy.text += &item;
        }
    }
    copy
}

//! Copies of package managers' settings that keep the mirrors and leave out the credentials.

mod java;
mod xml;

use std::path::{Path, PathBuf};

use toml::Value;

pub use self::java::options as java_options;
use super::network::PROXY_PORT;
use crate::sandbox::policy::{Format, SettingsFile, matches_pattern};

/// Keys whose value is a file or folder that the package manager has to read.
const PATH_KEYS: [&str; 8] = [
    "cainfo",
    "cert",
    "cafile",
    "httpsCaFilePath:",
    "find-links",
    "directory",
    "local-registry",
    "BUNDLE_SSL_CA_CERT:",
];

#[derive(Default)]
pub struct FilteredSettings {
    pub text: String,
    pub needs: Vec<PathBuf>,
}

impl SettingsFile {
    /// `home` is the user's own, which a path in the source may start from.
    pub fn filter(&self, source: &str, home: &Path) -> FilteredSettings {
        let mut copy = FilteredSettings::default();
        match self.format {
            Format::Lines => self.filter_lines(source, &mut copy),
            Format::Toml => {
                let table = toml::from_str(source).unwrap_or_default();
                if let Some(Value::Table(kept)) = self.filter_value("", Value::Table(table), &mut copy) {
                    copy.text = kept.to_string();
                }
            }
            Format::Xml => copy = xml::filter(self, source, home),
            Format::JavaProperties => copy = java::properties(self, source),
            Format::JavaOptions => copy = java::options(source),
            Format::GradleScripts => copy = java::gradle_mirrors(source),
        }
        // With neither settings nor the proxy to tell of, the tool is better left to its defaults.
        let template = self.template.as_ref().filter(|template| !copy.text.is_empty() || template.contains("{port}"));
        if let Some(template) = template {
            copy.text = template.replace("{port}", &PROXY_PORT.to_string()).replace("{kept}", &copy.text);
        }
        copy
    }

    fn keeps(&self, key: &str) -> bool {
        self.keys.iter().any(|pattern| match pattern.strip_suffix(".?") {
            Some(table) => key.rsplit_once('.').is_some_and(|(above, _)| above == table),
            None => matches_pattern(pattern, key) || matches_pattern(pattern, &key.replace('_', "-")),
        })
    }

    /// For files of `key = value` lines, where an indented line goes on with the value above it.
    fn filter_lines(&self, source: &str, copy: &mut FilteredSettings) {
        let (mut key, is_gap) = ("", |c: char| c == '=' || c.is_whitespace());
        for line in source.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            let (first, rest) = line.trim().split_once(is_gap).unwrap_or((line.trim(), ""));
            let continues = line.starts_with(char::is_whitespace) && !line.contains(" =") && !first.contains(":_");
            let value = if continues && !key.is_empty() { first } else { rest.trim_start_matches(is_gap) };
            if !continues || key.is_empty() {
                key = if line.starts_with('[') { "" } else { first };
            }
            // A value that goes on over lines has one word on each. Anything more could be another key.
            let is_plain = !continues || !line.trim().contains(['=', ' ']);
            if line.starts_with('[') || self.keeps(key) && is_plain {
                copy.text.extend([&without_logins(line), "\n"]);
                copy.note(key, value.trim_matches(['"', '\'']));
            }
        }
    }

    fn filter_value(&self, key: &str, value: Value, copy: &mut FilteredSettings) -> Option<Value> {
        match value {
            Value::Table(table) => {
                let kept = table.into_iter().filter_map(|(name, value)| {
                    let key = format!("{key}.{}", as_step(&name));
                    let kept = self.filter_value(key.trim_start_matches('.'), value, copy)?;
                    Some((name, kept))
                });
                Some(kept.collect::<toml::Table>()).filter(|table| !table.is_empty()).map(Value::Table)
            }
            Value::Array(items) => {
                let kept: Vec<_> = items.into_iter().filter_map(|item| self.filter_value(key, item, copy)).collect();
                (!kept.is_empty()).then_some(Value::Array(kept))
            }
            _ if !self.keeps(key) => None,
            Value::String(text) => {
                copy.note(key.rsplit('.').next().unwrap_or(key), &text);
                Some(Value::String(without_logins(&text)))
            }
            other => Some(other),
        }
    }
}

impl FilteredSettings {
    fn note(&mut self, key: &str, value: &str) {
        if PATH_KEYS.contains(&key) {
            self.needs.push(value.into());
        }
    }

    /// A repository may be a folder, named by its path or by a `file:` URL.
    fn note_repository(&mut self, address: &str) {
        let url = url::Url::parse(address).ok().filter(|url| url.scheme() == "file");
        self.needs.extend(url.and_then(|url| url.to_file_path().ok()));
        self.needs.extend(address.starts_with('/').then(|| address.into()));
    }
}

/// A name as part of a key, in which a dot would mean a step down.
fn as_step(name: &str) -> String {
    name.replace('.', "-")
}

/// The text without the `user:password@` of any URL in it.
pub fn without_logins(text: &str) -> String {
    let parts = text.split("://").enumerate().map(|(position, part)| {
        let authority = part.find(|c: char| c == '/' || c.is_whitespace()).unwrap_or(part.len());
        part[..authority].rfind('@').filter(|_| position > 0).map_or(part, |at| &part[at + 1..])
    });
    parts.collect::<Vec<_>>().join("://")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::sandbox::policy::POLICY;

    fn filter(path: &str, source: &str) -> FilteredSettings {
        POLICY.settings.iter().find(|file| file.path == path).unwrap().filter(source, "/home/me".as_ref())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_order_or_spacing_of_lines_lets_a_login_through(
            lines in prop::collection::vec("( |\t)?(registry|cafile|_auth|_password|//m.test/:_authToken|@a:registry)( ?= ?)", 0..8),
            end in "\r?\n",
        ) {
            let value = |line: &str| if line.contains('_') { "SECRET" } else { "https://me:SECRET@m.test/" };
            let source: String = lines.iter().map(|line| format!("{line}{}{end}", value(line))).collect();
            prop_assert!(!filter("~/.npmrc", &source).text.contains("SECRET"));
        }
    }

    #[test]
    fn npm_keeps_its_registries_and_loses_its_tokens() {
        let source = "registry=https://m.test/\n  //m.test/:_authToken=secret\n@a:registry=https://u:secret@a.test\n\
                      _auth=secret\n; token secret\ncafile=/certs/ca.pem\n";
        let copy = filter("~/.npmrc", source);
        assert_eq!(copy.text, "registry=https://m.test/\n@a:registry=https://a.test\ncafile=/certs/ca.pem\n");
        assert_eq!(copy.needs, [PathBuf::from("/certs/ca.pem")]);
    }

    #[test]
    fn pip_keeps_values_that_span_lines() {
        let source = "[global]\nproxy = http://u:secret@p.test\nextra_index_url =\n  https://u:p@ss@m.test/simple\n";
        assert_eq!(
            filter("~/.config/pip/pip.conf", source).text,
            "[global]\nextra_index_url =\n  https://m.test/simple\n"
        );
    }

    #[test]
    fn cargo_keeps_its_sources_and_loses_its_tokens() {
        let source = "registry.token = 'secret'\nenv.KEY = 'secret'\nsource.crates-io.replace-with = 'm'\n\
                      [registries.m]\nindex = 'sparse+https://u:secret@m.test/'\ntoken = 'secret'";
        let wanted = "source.crates-io.replace-with = 'm'\nregistries.m.index = 'sparse+https://m.test/'";
        let table = |text: &str| toml::from_str::<toml::Table>(text).unwrap();
        assert_eq!(table(&filter("~/.cargo/config.toml", source).text), table(wanted));
    }
}

//! Finds secrets: the keys that rolegate holds, and whatever the gitleaks rules know.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use secrets_scanner::{ScanConfig, Scanner};
use toml::{Table, Value};

use crate::error::{Error, Result};
use crate::text;

/// A shorter value, such as the `none` that a local model server takes, is a word and not a key.
const SHORTEST_KEY: usize = 8;
/// Rules are compiled once for this much text, which bounds the memory that a large push takes.
const BATCH_BYTES: usize = 64 << 20;

pub struct Passage {
    pub path: String,
    pub new: Vec<u8>,
    /// Earlier versions. A secret that is in one is not this commit's doing.
    pub old: Vec<Vec<u8>>,
}

pub struct Leak {
    pub path: String,
    /// What it is, in words that don't give it away.
    pub what: String,
    pub secret: String,
}

pub struct Search<'a> {
    /// Each form of each held key, with the key's name.
    forms: Vec<(&'a str, String)>,
    finder: AhoCorasick,
    batch: Vec<Passage>,
    batch_bytes: usize,
    found: Vec<Leak>,
}

impl<'a> Search<'a> {
    pub fn new(held: &'a [(String, String)]) -> Result<Self> {
        let keys = held.iter().filter(|(_, value)| value.trim().len() >= SHORTEST_KEY);
        let forms: Vec<_> =
            keys.flat_map(|(name, value)| forms(value.trim()).into_iter().map(|form| (name.as_str(), form))).collect();
        let finder = AhoCorasick::new(forms.iter().map(|(_, form)| form)).map_err(Error::bug)?;
        Ok(Self { forms, finder, batch: Vec::new(), batch_bytes: 0, found: Vec::new() })
    }

    pub fn add(&mut self, passage: Passage) -> Result<()> {
        self.batch_bytes += passage.new.len() + passage.old.iter().map(Vec::len).sum::<usize>();
        self.batch.push(passage);
        if self.batch_bytes > BATCH_BYTES { self.scan() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Vec<Leak>> {
        self.scan()?;
        Ok(self.found)
    }

    fn scan(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let texts: Vec<_> = batch.iter().map(|passage| text::decode(&passage.new)).collect();
        let scanner = RULES.scanner_for(&texts)?;
        for (Passage { path, old, .. }, new) in batch.iter().zip(&texts) {
            let held = self.finder.find_iter(new.as_bytes()).map(|hit| &self.forms[hit.pattern()]);
            let held = held.map(|(name, form)| (format!("the value of {name}"), form.clone()));
            let known = scanner.scan_bytes(path, new.as_bytes()).into_iter().map(|finding| {
                let secret = &new.as_bytes()[finding.secret_start_offset..finding.secret_end_offset];
                // A rule that goes by the file's name alone points at nothing in it.
                let secret = if secret.is_empty() { format!("{path}\0{new}") } else { text::decode(secret).into() };
                (format!("what looks like a secret ({}, line {})", finding.rule_id, finding.line), secret)
            });
            let old = LazyLock::new(|| old.iter().map(|version| text::decode(version)).collect::<Vec<_>>());
            let added = held.chain(known).filter(|(_, secret)| !old.iter().any(|version| version.contains(secret)));
            self.found.extend(added.map(|(what, secret)| Leak { path: path.clone(), what, secret }));
        }
        Ok(())
    }
}

/// The value, and what it becomes inside base64 at each of the three offsets, as in a Basic header.
fn forms(value: &str) -> Vec<String> {
    let encoded = (0..3).map(|skip| {
        let rest = &value.as_bytes()[skip..];
        BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3])
    });
    [value.to_owned()].into_iter().chain(encoded).collect()
}

/// A file's name can hold a secret too.
pub fn hidden(path: &str, found: &[Leak]) -> String {
    found.iter().fold(path.to_owned(), |path, leak| path.replace(&leak.secret, "[secret]"))
}

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::bundled().expect("the library's rules are valid"));

/// Compiling every rule takes seconds, so only those whose keywords occur are compiled.
struct Rules {
    /// The rule file, less its rules.
    frame: Table,
    rules: Vec<Value>,
    keywords: AhoCorasick,
    /// The rule of each keyword.
    owners: Vec<usize>,
}

impl Rules {
    fn bundled() -> Option<Self> {
        let mut frame: Table = secrets_scanner::rules::BUNDLED_RULES.parse().ok()?;
        let Value::Array(mut rules) = frame.remove("rules")? else { return None };
        // Kingfisher's rules count on trying each match against its service, and alone they flag ordinary code.
        rules.retain(|rule| !rule.get("id").and_then(Value::as_str).is_some_and(|id| id.starts_with("kingfisher")));
        let (owners, keywords): (Vec<_>, Vec<_>) =
            rules.iter().enumerate().flat_map(|(at, rule)| keywords_of(rule).map(move |word| (at, word))).unzip();
        let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(keywords).ok()?;
        Some(Self { frame, rules, keywords, owners })
    }

    fn scanner_for(&self, texts: &[impl AsRef<str>]) -> Result<Scanner> {
        let hits = texts.iter().flat_map(|text| self.keywords.find_overlapping_iter(text.as_ref()));
        let wanted: HashSet<_> = hits.map(|hit| self.owners[hit.pattern()]).collect();
        let rules = self.rules.iter().enumerate();
        let rules = rules.filter(|(at, rule)| wanted.contains(at) || keywords_of(rule).next().is_none());
        let mut file = self.frame.clone();
        file.insert("rules".to_owned(), Value::Array(rules.map(|(_, rule)| rule.clone()).collect()));
        // A `gitleaks:allow` comment is a model's say, and only the user may allow a secret.
        let config = ScanConfig { honor_allow_markers: false, capture_context: false, ..ScanConfig::default() };
        Ok(Scanner::from_toml(&file.to_string()).map_err(Error::bug)?.with_config(config))
    }
}

fn keywords_of(rule: &Value) -> impl Iterator<Item = &str> {
    rule.get("keywords").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

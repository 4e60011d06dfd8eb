//! The rules that `secrets_scanner` bundles. Compiling them all takes seconds, so each waits until it is needed.
//!
//! A rule's pattern is compiled once one of its keywords appears, and its own allow-lists once a match looks random.
//! The shared allow-list costs the most, and waits for a match that the rule's own lists let through.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::Regex;
use secrets_scanner::entropy::shannon_entropy_bytes;
use secrets_scanner::rules::BUNDLED_RULES;
use secrets_scanner::rules::validation::compile_bytes_regex;
use secrets_scanner::{Finding, ScanConfig, Scanner};
use serde::Deserialize;
use toml::Table;

use super::secret::{Secret, fingerprint};

const VALID: &str = "a test compiles every bundled rule";
const RULE_HEADER: &str = "\n[[rules]]\n";
/// They end a rule, and are most of the file's entries. Only a scanner reads them.
const ALLOW_LISTS: &str = "\n[[rules.allowlists]]";
/// Kingfisher's rules count on trying each match against its service, and alone they flag ordinary code.
const KINGFISHER_ID: &str = "\nid = \"kingfisher";
/// The classes of gitleaks are ASCII. Unicode's would take many times the memory.
const ASCII: &str = "(?-u)";
/// Many patterns start with the rest of a variable's name. It decides no match, and slows the search.
const NAME_PREFIX: &str = r"[\w.-]{0,50}?";
/// In every other rule, the first group that matches is the value.
const RULES_WITHOUT_VALUE_GROUP: [&str; 2] = ["jwt-base64", "microsoft-teams-webhook"];

pub static RULES: LazyLock<Rules> = LazyLock::new(Rules::bundled);

/// Ahead of their first use.
pub fn load_rules() {
    LazyLock::force(&RULES);
}

pub struct Rules {
    /// What stands before the rules in their file, such as the allow-list that they share.
    preamble: &'static str,
    rules: Vec<Rule>,
    keywords: AhoCorasick,
    /// The rule of each keyword.
    owners: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Rule {
    id: String,
    #[serde(default)]
    keywords: Vec<String>,
    /// `None` if the rule goes by the file's name alone.
    regex: Option<String>,
    path: Option<String>,
    /// The least that a secret has, in bits for each byte.
    entropy: Option<f64>,
    #[serde(rename = "secretGroup")]
    group: Option<usize>,
    #[serde(skip)]
    source: &'static str,
    #[serde(skip)]
    pattern: OnceLock<Regex>,
    #[serde(skip)]
    own_scanner: OnceLock<Scanner>,
    #[serde(skip)]
    full_scanner: OnceLock<Scanner>,
}

impl Rules {
    fn bundled() -> Self {
        let mut sources = BUNDLED_RULES.split(RULE_HEADER);
        let preamble = sources.next().expect(VALID);
        let sources = sources.filter(|source| !source.contains(KINGFISHER_ID));
        let head = |source: &'static str| source.split_once(ALLOW_LISTS).map_or(source, |(head, _)| head);
        let rules = Vec::from_iter(sources.map(|source| Rule { source, ..toml::from_str(head(source)).expect(VALID) }));
        let (owners, keywords): (Vec<_>, Vec<_>) =
            rules.iter().enumerate().flat_map(|(at, rule)| rule.keywords.iter().map(move |word| (at, word))).unzip();
        let keywords =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(keywords);
        Self { preamble, rules, keywords: keywords.expect(VALID), owners }
    }

    /// Those with a keyword in the text, and those that need none.
    pub fn relevant_to(&self, text: &str) -> impl Iterator<Item = &Rule> + use<'_> {
        let mut is_relevant: Vec<_> = self.rules.iter().map(|rule| rule.keywords.is_empty()).collect();
        self.keywords.find_overlapping_iter(text).for_each(|hit| is_relevant[self.owners[hit.pattern()]] = true);
        self.rules.iter().zip(is_relevant).filter_map(|(rule, is_relevant)| is_relevant.then_some(rule))
    }
}

impl Rule {
    /// The lines are left for the caller to count.
    pub fn find<'a>(&'static self, path: &str, text: &'a str) -> Vec<Secret<'a>> {
        let secret = |value, identity: &str, range| Secret {
            rule: self.id.as_str().into(),
            is_held: false,
            line: 0,
            value,
            fingerprint: fingerprint(identity),
            range,
        };
        if self.regex.is_none() {
            let is_named = self.pattern().is_match(path.as_bytes()) && !self.scan(path, b"").is_empty();
            return Vec::from_iter(is_named.then(|| secret(text, &format!("{path}\0{text}"), 0..0)));
        }
        let mut found = Vec::new();
        for lines in self.matching_lines(text) {
            let passage = text[lines.clone()].as_bytes();
            if !self.has_random_value(passage) {
                continue;
            }
            let in_text = |range: Range<usize>| {
                text.floor_char_boundary(lines.start + range.start)..text.ceil_char_boundary(lines.start + range.end)
            };
            for finding in self.scan(path, passage) {
                let value = in_text(self.value(passage, &finding));
                let identity = if self.group.is_some() {
                    value.clone()
                } else {
                    in_text(finding.start_offset..finding.end_offset)
                };
                found.push(secret(&text[value.clone()], &text[identity], value));
            }
        }
        found
    }

    /// The whole lines around each match of the pattern. No two ranges overlap.
    fn matching_lines(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, mut passages) = (text.as_bytes(), Vec::<Range<usize>>::new());
        let is_line_end = |byte: &u8| *byte == b'\n';
        for hit in self.pattern().find_iter(bytes) {
            if passages.last().is_some_and(|last| hit.end() <= last.end) {
                continue;
            }
            let end = bytes[hit.end()..].iter().position(is_line_end).map_or(bytes.len(), |at| hit.end() + at + 1);
            match passages.last_mut() {
                Some(last) if hit.start() < last.end => last.end = end,
                _ => passages.push(bytes[..hit.start()].iter().rposition(is_line_end).map_or(0, |at| at + 1)..end),
            }
        }
        passages
    }

    /// The scanner asks the same, but has to compile the allow-lists first. Most matches in code are plain words.
    fn has_random_value(&self, passage: &[u8]) -> bool {
        let (Some(least), Some(group)) = (self.entropy, self.value_group()) else { return true };
        self.pattern().captures_iter(passage).any(|groups| {
            let value = groups.get(group).filter(|value| !value.is_empty());
            value.is_none_or(|value| shannon_entropy_bytes(value.as_bytes()) >= least)
        })
    }

    /// The library knows only one group of each rule, and a rule with alternatives has several.
    fn value(&self, passage: &[u8], finding: &Finding) -> Range<usize> {
        let groups = self.value_group().zip(self.pattern().captures_at(passage, finding.start_offset));
        let group = groups.and_then(|(first, groups)| groups.iter().skip(first).flatten().next());
        group.map_or(finding.start_offset..finding.end_offset, |group| group.range())
    }

    fn value_group(&self) -> Option<usize> {
        let has_one = self.pattern().captures_len() > 1 && !RULES_WITHOUT_VALUE_GROUP.contains(&self.id.as_str());
        self.group.or((has_one && self.regex.is_some()).then_some(1))
    }

    fn pattern(&self) -> &Regex {
        self.pattern.get_or_init(|| {
            let pattern = self.regex.as_ref().or(self.path.as_ref()).expect(VALID);
            compile_bytes_regex(&format!("{ASCII}{}", pattern.replace(NAME_PREFIX, ""))).expect(VALID)
        })
    }

    /// The matches that pass the rule's paths, its least entropy and every allow-list.
    fn scan(&self, path: &str, passage: &[u8]) -> Vec<Finding> {
        if self.own_scanner.get_or_init(|| self.scanner("")).scan_bytes(path, passage).is_empty() {
            return Vec::new();
        }
        self.full_scanner.get_or_init(|| self.scanner(RULES.preamble)).scan_bytes(path, passage)
    }

    fn scanner(&self, preamble: &str) -> Scanner {
        let mut file: Table = format!("{preamble}{RULE_HEADER}{}", self.source).parse().expect(VALID);
        let rule = file.get_mut("rules").and_then(|rules| rules.get_mut(0)?.as_table_mut()).expect(VALID);
        rule.extend(self.regex.iter().map(|regex| ("regex".to_owned(), format!("{ASCII}{regex}").into())));
        rule.extend(self.value_group().map(|group| ("secretGroup".to_owned(), toml::Value::Integer(group as i64))));
        // The keyword may stand on another line than the match.
        rule.remove("keywords");
        // A model can write a `gitleaks:allow` comment, and only the user may allow a secret.
        let config = ScanConfig { honor_allow_markers: false, capture_context: false, ..ScanConfig::default() };
        Scanner::from_toml(&file.to_string()).expect(VALID).with_config(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_rule_compiles() {
        let file: Table = BUNDLED_RULES.parse().unwrap();
        let ids = file["rules"].as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap());
        assert!(ids.filter(|id| !id.starts_with("kingfisher")).eq(RULES.rules.iter().map(|rule| rule.id.as_str())));
        for rule in &RULES.rules {
            for preamble in ["", RULES.preamble] {
                assert_eq!(rule.scanner(preamble).engine().rule_count(), 1, "{}", rule.id);
            }
        }
    }

    #[test]
    fn a_rule_is_compiled_only_as_far_as_the_text_calls_for() {
        let rules: &'static Rules = Box::leak(Box::new(Rules::bundled()));
        let text = "Tokens from GitHub start with ghp_. The API is new, especially this.\n";
        assert!(rules.relevant_to(text).all(|rule| rule.find("notes.md", text).is_empty()));
        let has_pattern = |id: &str| rules.rules.iter().any(|rule| rule.id == id && rule.pattern.get().is_some());
        assert!(has_pattern("github-pat") && !has_pattern("private-key"));
        assert!(rules.rules.iter().all(|rule| rule.own_scanner.get().is_none()));
        let code = "let key = default_registry_name;\n";
        assert!(rules.relevant_to(code).all(|rule| rule.find("main.rs", code).is_empty()));
        assert!(rules.rules.iter().any(|rule| rule.own_scanner.get().is_some()));
        assert!(rules.rules.iter().all(|rule| rule.full_scanner.get().is_none()));
    }
}

//! `policies/recipes.toml`, as types. That file explains the language.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

pub static RULES: LazyLock<Rules> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../policies/recipes.toml")).expect("the embedded rules are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub depth: usize,
    pub max_projects: usize,
    pub skip: Vec<String>,
    pub tools: Vec<Tool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub manifests: Vec<String>,
    pub looks_in: Vec<String>,
    #[serde(rename = "if")]
    pub all_of: List<Condition>,
    #[serde(rename = "unless")]
    pub none_of: List<Condition>,
    pub needs: Value,
    pub members: Value,
    pub wraps: Option<Value>,
    pub setup: Value,
    pub warm_up: Value,
    pub checks: Value,
    pub start: Value,
    pub leftovers: Vec<String>,
    pub values: BTreeMap<String, Value>,
}

pub type Value = List<Source>;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Source {
    Text(String),
    Table {
        #[serde(default, rename = "if")]
        all_of: List<Condition>,
        #[serde(default, rename = "unless")]
        none_of: List<Condition>,
        #[serde(flatten)]
        origin: Origin,
    },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Origin {
    Text { text: String },
    Files(FileQuery),
    Folders(FolderQuery),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileQuery {
    pub file: List<String>,
    pub key: Option<String>,
    #[serde(default)]
    pub matches: List<Pattern>,
    pub among: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FolderQuery {
    pub folders: Value,
    #[serde(default)]
    pub except: Value,
    #[serde(default)]
    pub with: List<Condition>,
    #[serde(default)]
    pub without: List<Condition>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub enum Condition {
    File(String),
    Value { name: String, first: Option<String> },
}

impl From<String> for Condition {
    fn from(text: String) -> Self {
        let (subject, first) = text.split_once('=').map_or((&*text, None), |(left, right)| (left, Some(right.into())));
        match subject.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => Self::Value { name: name.into(), first },
            None => Self::File(text),
        }
    }
}

/// A regex that is compiled when it is first needed, since a repository needs few of them.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    /// With groups, a match that fills none is passed over. That is how a rule skips comments.
    pub fn finds(&self, text: &str) -> Vec<String> {
        let regex = self.compiled.get_or_init(|| Regex::new(&self.text).expect("the embedded rules are valid"));
        let first = usize::from(regex.captures_len() > 1);
        let finds = regex.captures_iter(text).filter_map(|groups| groups.iter().skip(first).flatten().next());
        finds.map(|found| found.as_str().to_owned()).collect()
    }
}

/// A list, whose brackets may be left out around a single item.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum List<T> {
    Many(Vec<T>),
    One(Box<T>),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Many(items) => items,
            Self::One(item) => std::slice::from_ref(item),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::scope::PLACEHOLDER;
    use super::*;

    /// Regexes and names are looked at only when a repository leads to them, so this looks at them all.
    #[test]
    fn every_regex_compiles_and_every_name_has_a_value() {
        fn visit(value: &toml::Value, key: &str, tool: &Tool, names: &Regex) {
            match value {
                toml::Value::Table(table) => table.iter().for_each(|(key, value)| visit(value, key, tool, names)),
                toml::Value::Array(items) => items.iter().for_each(|item| visit(item, key, tool, names)),
                toml::Value::String(text) if key == "matches" => drop(Regex::new(text).unwrap()),
                other => {
                    let unfilled = PLACEHOLDER.replace_all(other.as_str().unwrap(), "");
                    assert!(!names.is_match(&unfilled), "{other}");
                    for (_, [name]) in names.captures_iter(other.as_str().unwrap()).map(|found| found.extract()) {
                        let is_given = ["manifest", "folder", "inner"].contains(&name);
                        assert!(is_given || tool.values.contains_key(name), "{name} in {:?}", tool.manifests);
                    }
                }
            }
        }
        let written: toml::Table = include_str!("../../../policies/recipes.toml").parse().unwrap();
        let names = Regex::new(r"\{([a-z0-9_]+)(?:\.\.\.)?\}").unwrap();
        for (table, tool) in written["tools"].as_array().unwrap().iter().zip(&RULES.tools) {
            visit(table, "", tool, &names);
        }
    }
}

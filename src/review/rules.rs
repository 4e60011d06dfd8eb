//! The four layers of rules. For each file, the first layer with a match wins.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::patterns::Patterns;
use super::request::ReviewRequest;
use crate::config::{Folders, file};
use crate::error::{Result, ReviewError};

const REPOSITORY_FILE: &str = ".pm/rules.toml";
const BUILT_IN: &str = include_str!("../../policies/review-rules.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleFile {
    rule: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    name: Option<String>,
    paths: Vec<String>,
    text: String,
}

#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Rule {
    /// Its name and its layer, for the user.
    pub label: String,
    #[serde(skip)]
    pub text: Arc<str>,
}

type Layer = Vec<(Patterns, Rule)>;

pub struct Rules(Vec<Layer>);

impl Rules {
    /// `paths` holds every path that they will be asked about.
    pub fn load(request: &ReviewRequest, folders: &Folders, paths: &str) -> Result<Self> {
        let mut layers = Vec::new();
        if let Some(path) = &request.rule_file {
            layers.push(layer_in(path)?.ok_or_else(|| ReviewError::NoRuleFile { path: path.display().to_string() })?);
        }
        if let Some(bytes) = request.repo.file_at(&request.trusted, REPOSITORY_FILE)? {
            layers.push(layer(file::parse(&bytes, REPOSITORY_FILE)?, REPOSITORY_FILE)?);
        }
        layers.extend(layer_in(&folders.config.join("rules.toml"))?);
        layers.push(built_in(paths)?);
        Ok(Self(layers))
    }

    pub fn of(&self, path: &str) -> Vec<Rule> {
        let matches = self.0.iter().map(|layer| layer.iter().filter(|(patterns, _)| patterns.matches(path)));
        let mut matches = matches.map(|found| Vec::from_iter(found.map(|(_, rule)| rule.clone())));
        matches.find(|rules| !rules.is_empty()).unwrap_or_default()
    }
}

/// Compiling a pattern is slow, so only those whose plain parts occur in `paths` are. Their one wildcard is `*`.
fn built_in(paths: &str) -> Result<Layer> {
    let mut written: RuleFile = file::parse(BUILT_IN.as_bytes(), "built-in")?;
    for rule in &mut written.rule {
        rule.paths.retain(|pattern| pattern.split(['*', '/']).all(|part| paths.contains(part)));
    }
    layer(written, "built-in")
}

fn layer_in(path: &Path) -> Result<Option<Layer>> {
    file::read(path)?.map(|written| layer(written, &path.display().to_string())).transpose()
}

fn layer(written: RuleFile, source: &str) -> Result<Layer> {
    let compile = |WrittenRule { name, paths, text }| {
        let label = format!("{} ({source})", name.unwrap_or_else(|| paths.join(" ")));
        Ok((Patterns::new(&paths, source)?, Rule { label, text: text.into() }))
    };
    written.rule.into_iter().map(compile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_file_gets_its_own_built_in_rules() {
        let names = |path| {
            Rules(vec![built_in(path).unwrap()])
                .of(path)
                .iter()
                .map(|rule| rule.label.replace(" (built-in)", ""))
                .collect::<Vec<_>>()
        };
        let all = file::parse::<RuleFile>(BUILT_IN.as_bytes(), "built-in").unwrap().rule;
        let is_plain = |pattern: &String| !pattern.contains(['?', '[', '{', '!', '\\']);
        assert!(all.len() >= 20 && all.iter().all(|rule| rule.name.is_some() && rule.paths.iter().all(is_plain)));
        assert_eq!(names("src/deep/lib.rs"), ["Rust"]);
        assert_eq!(names(".github/workflows/ci.yml"), ["CI workflows", "YAML"]);
        assert_eq!(names("app/resources/mapper/user.xml"), ["Mapper XML"]);
        assert_eq!(names("deploy/Dockerfile"), ["Dockerfiles"]);
        assert!(names("notes.txt").is_empty());
    }
}

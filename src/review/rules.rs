//! The four layers of rules. For each file, the first layer with a match wins.

use std::path::Path;

use serde::Deserialize;

use super::Assignment;
use super::patterns::Patterns;
use crate::config::{Folders, file};
use crate::error::{Error, Result};
use crate::git::Repo;

const REPOSITORY_FILE: &str = ".pm/rules.toml";
const BUILT_IN: &str = include_str!("../../policies/review-rules.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    paths: Vec<String>,
    text: String,
}

pub struct Rule {
    /// Its name and its layer, for the user.
    pub label: String,
    pub text: String,
    paths: Patterns,
}

pub struct Rules(Vec<Vec<Rule>>);

impl Rules {
    pub fn load(repo: &Repo, folders: &Folders, assignment: &Assignment) -> Result<Self> {
        let mut layers = Vec::new();
        if let Some(path) = &assignment.rule_file {
            let missing =
                || Error::wrong(format!("There is no rule file {}.", path.display()), "Check the path after --rule.");
            layers.push(layer_in(path)?.ok_or_else(missing)?);
        }
        if let Some(bytes) = repo.file_at(&assignment.trusted, REPOSITORY_FILE)? {
            layers.push(layer(file::parse(&bytes, REPOSITORY_FILE)?, REPOSITORY_FILE)?);
        }
        layers.extend(layer_in(&folders.config.join("rules.toml"))?);
        layers.push(built_in()?);
        Ok(Self(layers))
    }

    pub fn of(&self, path: &str) -> Vec<&Rule> {
        let mut matches =
            self.0.iter().map(|layer| layer.iter().filter(|rule| rule.paths.matches(path)).collect::<Vec<_>>());
        matches.find(|rules| !rules.is_empty()).unwrap_or_default()
    }
}

fn built_in() -> Result<Vec<Rule>> {
    layer(file::parse(BUILT_IN.as_bytes(), "built-in")?, "built-in")
}

fn layer_in(path: &Path) -> Result<Option<Vec<Rule>>> {
    file::read(path)?.map(|written| layer(written, &path.display().to_string())).transpose()
}

fn layer(written: RuleFile, source: &str) -> Result<Vec<Rule>> {
    let compile = |Written { name, paths, text }| {
        let label = format!("{} ({source})", name.unwrap_or_else(|| paths.join(" ")));
        Ok(Rule { label, text, paths: Patterns::new(&paths, source)? })
    };
    written.rule.into_iter().map(compile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_file_gets_its_own_built_in_rules() {
        let rules = Rules(vec![built_in().unwrap()]);
        let names = |path| rules.of(path).iter().map(|rule| rule.label.replace(" (built-in)", "")).collect::<Vec<_>>();
        assert!(rules.0[0].len() >= 20);
        assert_eq!(names("src/deep/lib.rs"), ["Rust"]);
        assert_eq!(names(".github/workflows/ci.yml"), ["CI workflows", "YAML"]);
        assert_eq!(names("app/resources/mapper/user.xml"), ["Mapper XML"]);
        assert_eq!(names("deploy/Dockerfile"), ["Dockerfiles"]);
        assert!(names("notes.txt").is_empty());
    }
}

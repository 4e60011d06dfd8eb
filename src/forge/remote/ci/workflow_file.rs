//! Reads from a workflow's file whether it runs on a PR's new commit.

use std::collections::HashMap;

use regex::Regex;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

/// A forge looks at no more of a change than this.
const MOST_PATHS: usize = 300;
/// With each alias written out.
const MOST_BYTES: usize = 4 << 20;
const MOST_DEPTH: usize = 64;

const SKIP_MARKS: [&str; 5] = ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

pub struct WorkflowFile {
    pub path: String,
    yaml: Yaml,
}

pub struct Trigger<'a> {
    /// `None` if the head is in a fork.
    pub branch: Option<&'a str>,
    pub base: &'a str,
    /// Those that the PR changes.
    pub paths: &'a [String],
}

impl WorkflowFile {
    /// `None` if it is not YAML of a sane size.
    pub fn read(path: String, text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        expanded_size(text).filter(|size| *size <= MOST_BYTES)?;
        Some(Self { path, yaml: YamlLoader::load_from_str(text).ok()?.into_iter().next()? })
    }

    pub fn name(&self) -> &str {
        self.yaml["name"].as_str().unwrap_or(&self.path)
    }

    /// Whether it runs on each head of the PR. Where that can't be told, the answer is no.
    pub fn must_run(&self, Trigger { branch, base, paths }: &Trigger<'_>) -> bool {
        let on_pr = self.filters_of("pull_request").is_some_and(|filters| {
            let types = &filters["types"];
            (types.is_badvalue() || ["opened", "synchronize"].iter().all(|kind| words(types).contains(kind)))
                && passes(filters, "branches", base)
                && (!has(filters, "paths") || paths.iter().take(MOST_PATHS).any(|path| passes(filters, "paths", path)))
        });
        // A push's paths are those since the push before, which the PR does not show.
        let on_push = self.filters_of("push").zip(*branch).is_some_and(|(filters, branch)| {
            (has(filters, "branches") || !has(filters, "tags"))
                && passes(filters, "branches", branch)
                && !has(filters, "paths")
        });
        on_pr || on_push
    }

    /// `None` if the workflow does not run on the event.
    fn filters_of(&self, event: &str) -> Option<&Yaml> {
        let on = &self.yaml["on"];
        (!on[event].is_badvalue() || words(on).contains(&event)).then(|| &on[event])
    }
}

/// Whether a commit's message tells CI to leave it alone.
pub fn skips_ci(message: &str) -> bool {
    let last_line = message.trim_end().lines().last().unwrap_or_default();
    SKIP_MARKS.iter().any(|mark| message.contains(mark))
        || ["skip-checks:true", "skip-checks: true"].contains(&last_line)
}

/// One word stands for a list of it.
fn words(yaml: &Yaml) -> Vec<&str> {
    yaml.as_vec().map_or(std::slice::from_ref(yaml), Vec::as_slice).iter().filter_map(Yaml::as_str).collect()
}

fn has(filters: &Yaml, key: &str) -> bool {
    !filters[key].is_badvalue() || !filters[&*format!("{key}-ignore")].is_badvalue()
}

fn passes(filters: &Yaml, key: &str, name: &str) -> bool {
    (filters[key].is_badvalue() || is_listed(&filters[key], name))
        && !is_listed(&filters[&*format!("{key}-ignore")], name)
}

/// The last pattern that matches decides, and one that starts with `!` says no.
fn is_listed(patterns: &Yaml, name: &str) -> bool {
    let matches = |pattern: &&str| regex_of(pattern.trim_start_matches('!')).is_some_and(|regex| regex.is_match(name));
    words(patterns).into_iter().rfind(matches).is_some_and(|pattern| !pattern.starts_with('!'))
}

/// These are no globs: `?` and `+` repeat the character before them.
fn regex_of(pattern: &str) -> Option<Regex> {
    let (mut regex, mut rest) = (String::from("^"), pattern);
    while let Some(first) = rest.chars().next() {
        let (length, part) = match first {
            '*' if rest.starts_with("**/") => (3, "(?:.*/)?".into()),
            '*' if rest.starts_with("**") => (2, ".*".into()),
            '*' => (1, "[^/]*".into()),
            '?' | '+' => (1, first.into()),
            '[' => rest.find(']').map(|end| (end + 1, rest[..=end].into()))?,
            '\\' => rest[1..].chars().next().map(|next| (1 + next.len_utf8(), regex::escape(&next.to_string())))?,
            _ => (first.len_utf8(), regex::escape(&first.to_string())),
        };
        regex += &part;
        rest = &rest[length..];
    }
    Regex::new(&(regex + "$")).ok()
}

/// The loader copies what an alias names, so a few lines could fill the memory.
fn expanded_size(text: &str) -> Option<usize> {
    let (mut parser, mut size) = (Parser::new_from_str(text), 0_usize);
    let (mut open, mut anchors) = (Vec::new(), HashMap::new());
    while size <= MOST_BYTES {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(value, _, anchor, _) => {
                anchors.insert(anchor, value.len() + size_of::<Yaml>());
                size += value.len() + size_of::<Yaml>();
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MOST_DEPTH => return None,
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, size));
                size += size_of::<Yaml>();
            }
            Event::SequenceEnd | Event::MappingEnd => {
                anchors.extend(open.pop().map(|(anchor, at)| (anchor, size - at)))
            }
            Event::Alias(anchor) => size += anchors.get(&anchor)?,
            _ => {}
        }
    }
    Some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn must_run(on: &str) -> bool {
        let trigger = Trigger { branch: Some("pm/one"), base: "release/v10", paths: &["docs/a.md".into()] };
        WorkflowFile::read("ci.yml".into(), &format!("{on}\njobs:\n  paths: git push\n")).unwrap().must_run(&trigger)
    }

    #[test]
    fn only_a_workflow_that_must_run_is_waited_for() {
        for due in [
            "on: push",
            "'on': [push, pull_request]",
            "on:\n  push:\n    branches: [main]\n    paths: [src/**]\n\n  pull_request:",
            "on: {pull_request: {branches: 'release/v[0-9]+'}}",
            "on: {pull_request: {branches: ['**', '!release/*', '*/v10?']}}",
            "on: {pull_request: {paths: ['docs/**/*.md'], types: [opened, synchronize]}}",
            "on: {push: {branches: &b ['pm/**'], tags: ['v*']}, pull_request: {branches: *b}}",
        ] {
            assert!(must_run(due), "{due}");
        }
        for not_due in [
            "on:\n  push:\n    tags: ['v*']",
            "on: schedule # not pull_request",
            "on: {pull_request: {types: [closed]}}",
            "on: {pull_request: {branches: [main, '*']}}",
            "on: {pull_request: {branches-ignore: ['release/**']}}",
            "on: {pull_request: {paths-ignore: ['**.md']}}",
            "on: {push: {paths: ['docs/**']}}",
            "on: {push: {branches: ['[']}}",
        ] {
            assert!(!must_run(not_due), "{not_due}");
        }
    }

    #[test]
    fn a_file_whose_aliases_explode_is_not_loaded() {
        let levels = String::from_iter((1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
        assert!(WorkflowFile::read("ci.yml".into(), &format!("on: push\na0: &a0 x\n{levels}")).is_none());
    }

    #[test]
    fn a_mark_or_a_trailer_skips_ci() {
        assert_eq!(["Docs [skip ci]", "Docs\n\n\nskip-checks: true\n", "Skip CI"].map(skips_ci), [true, true, false]);
    }
}

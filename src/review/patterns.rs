//! Paths in the skip list and in rules, written as in `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Result, ReviewError};

pub struct Patterns(Gitignore);

impl Patterns {
    /// `source` says where they came from.
    pub fn new(patterns: &[String], source: &str) -> Result<Self> {
        let wrong = |error| ReviewError::WrongPattern { file: source.into(), said: format!("{error}") };
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let rooted = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, rooted.unwrap_or(pattern)).map_err(wrong)?;
        }
        Ok(Self(builder.build().map_err(wrong)?))
    }

    /// `path` starts at the repository's root.
    pub fn matches(&self, path: &str) -> bool {
        // The crate's own walk goes up to the root, where `*/` would match every file.
        let places = Path::new(path.trim_start_matches('/')).ancestors().filter(|place| *place != Path::new(""));
        let mut matches = places.enumerate().map(|(level, place)| self.0.matched(place, level > 0));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn a_pattern_names_a_file_or_any_folder_above_it(
            start in "(\\.?/)?",
            parts in prop::collection::vec("a|\\.a|账 b|\\*", 1..3),
            only_folders: bool,
            path in prop::collection::vec("a|\\.a|账 b", 1..4),
        ) {
            let pattern = format!("{start}{}{}", parts.join("/"), if only_folders { "/" } else { "" });
            let fits = |names: &[String]| {
                names.len() == parts.len() && parts.iter().zip(names).all(|(part, name)| part == "*" || part == name)
            };
            let is_rooted = !start.is_empty() || parts.len() > 1;
            let mut ends = 1..=path.len() - usize::from(only_folders);
            let expected = ends.any(|end| fits(&path[if is_rooted { 0 } else { end - 1 }..end]));
            prop_assert_eq!(Patterns::new(&[pattern], "test").unwrap().matches(&path.join("/")), expected);
        }

        #[test]
        fn any_pattern_is_used_or_refused_by_its_source(pattern in "[-a*?/!#.,\\[\\]{}\\\\ ]{0,8}", path in "[a. ]?a(/[a. ]?a)?") {
            match Patterns::new(&[pattern], "rules.toml") {
                Ok(patterns) => prop_assert_eq!(patterns.matches(&format!("/{path}")), patterns.matches(&path)),
                Err(error) => prop_assert!(error.cause.to_string().starts_with("rules.toml has a wrong path")),
            }
        }
    }
}

//! Paths in the skip list and in rules, written as in `.gitignore`.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Error, Result};

pub struct Patterns(Gitignore);

impl Patterns {
    /// `source` says where they came from.
    pub fn new(patterns: &[String], source: &str) -> Result<Self> {
        let wrong = |error| Error::wrong(format!("{source} has a wrong path: {error}."), "Write it as in .gitignore.");
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let rooted = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, rooted.unwrap_or(pattern)).map_err(wrong)?;
        }
        builder.build().map(Self).map_err(wrong)
    }

    /// `path` starts at the repository's root.
    pub fn matches(&self, path: &str) -> bool {
        self.0.matched_path_or_any_parents(path.trim_start_matches('/'), false).is_ignore()
    }
}

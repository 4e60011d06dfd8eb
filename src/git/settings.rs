//! git's own settings, as git resolves them. libgit2 misses conditional includes and `GIT_CONFIG_GLOBAL`.

use super::Repo;
use crate::error::{Error, IoContext, Result};
use crate::text;

impl Repo {
    /// Each name and value, in git's order: the last of a name wins. Sections and keys are in lower case.
    pub fn settings(&self) -> Result<Vec<(String, String)>> {
        let listed = self.bare_command().args(["config", "--list", "-z"]).output().on("run", "git")?;
        if !listed.status.success() {
            return Err(Error::wrong(text::decode(&listed.stderr).trim(), "Mend git's settings, then try again."));
        }
        let listed = String::from_utf8_lossy(&listed.stdout);
        // A name with no value is a flag that is set.
        let entries = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(last(&self.settings()?, name).map(str::to_owned))
    }

    /// Who gives the word here, as in `Name <address>`.
    pub fn user(&self) -> Result<String> {
        let settings = self.settings()?;
        Ok(match (last(&settings, "user.name"), last(&settings, "user.email")) {
            (Some(name), Some(email)) => format!("{name} <{email}>"),
            (name, email) => name.or(email).unwrap_or("the user").to_owned(),
        })
    }
}

fn last<'a>(settings: &'a [(String, String)], name: &str) -> Option<&'a str> {
    settings.iter().rfind(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

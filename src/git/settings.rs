//! git's own settings, as git resolves them. libgit2 misses conditional includes and `GIT_CONFIG_GLOBAL`.

use std::path::Path;

use super::command::plain_command;
use super::{GitCommand, Repo};
use crate::error::{GitError, IoContext, Result};
use crate::text;

impl Repo {
    /// Each name and value, in git's order: the last of a name wins. Sections and keys are in lower case.
    pub fn settings(&self) -> Result<Vec<(String, String)>> {
        Ok(self.recent_settings.get(|| settings_in(&self.root))?.clone())
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(last(&self.settings()?, name).map(str::to_owned))
    }

    /// Writes to the repository's own settings file.
    pub fn write_settings(&self, settings: &[(&str, &str)]) -> Result<()> {
        let mut file = self.objects()?.config()?;
        self.recent_settings.clear();
        Ok(settings.iter().try_for_each(|(name, value)| file.set_str(name, value))?)
    }

    /// The user, as in `Name <address>`.
    pub fn user(&self) -> Result<String> {
        let settings = self.settings()?;
        Ok(match (last(&settings, "user.name"), last(&settings, "user.email")) {
            (Some(name), Some(email)) => format!("{name} <{email}>"),
            (name, email) => name.or(email).unwrap_or("the user").to_owned(),
        })
    }

    /// The address that the user's commits are written under.
    pub async fn author_address(&self) -> Result<String> {
        match self.git("var").arg("GIT_AUTHOR_IDENT").text().await {
            Ok(identity) => Ok(identity.split(['<', '>']).nth(1).unwrap_or_default().to_owned()),
            Err(error) => Err(self.explain(error).await),
        }
    }
}

impl GitCommand {
    /// Overrides the user's settings for this command. Call it once at most.
    pub(super) fn settings(self, settings: &[(&str, &str)]) -> Self {
        let inherited: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        let git = self.env("GIT_CONFIG_COUNT", (inherited + settings.len()).to_string());
        (inherited..).zip(settings).fold(git, |git, (index, (key, value))| {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value)
        })
    }
}

/// The pager that `git COMMAND` would use in a folder, which need not be in a repository.
pub fn pager(folder: &Path, command: &str) -> Result<Option<String>> {
    let own = last(&settings_in(folder)?, &format!("pager.{command}")).map(str::to_owned);
    let pager = match own.as_deref().map(git2::Config::parse_bool) {
        Some(Ok(false)) => None,
        Some(Err(_)) if std::env::var_os("GIT_PAGER").is_none() => own,
        _ => Some(ask(folder, &["var", "GIT_PAGER"])?.trim_end().to_owned()),
    };
    Ok(pager.filter(|pager| !matches!(pager.as_str(), "" | "cat")))
}

fn settings_in(folder: &Path) -> Result<Vec<(String, String)>> {
    let listed = ask(folder, &["config", "--list", "-z"])?;
    // A name with no value is a flag that is set.
    let entries = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
    Ok(entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

fn ask(folder: &Path, arguments: &[&str]) -> Result<String> {
    let answer = plain_command(folder).args(arguments).output().on("run", "git")?;
    if !answer.status.success() {
        return Err(GitError::BadSettings { said: text::decode(&answer.stderr).trim().into() }.into());
    }
    Ok(String::from_utf8_lossy(&answer.stdout).into_owned())
}

fn last<'a>(settings: &'a [(String, String)], name: &str) -> Option<&'a str> {
    settings.iter().rfind(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

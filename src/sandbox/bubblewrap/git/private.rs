//! A sandbox's own git directory, and what it borrows from the user's repository.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result, SandboxError};
use crate::files::Directory;
use crate::git::Repo;
use crate::sandbox::folders::{self, paths};
use crate::sandbox::policy::matches_pattern;
use crate::workflow::Commit;

/// Lists the files that `setup` made, for git to ignore.
pub const MADE_BY_SETUP: &str = "/sandbox/home/.made-by-setup";
pub const BRANCH: &str = "refs/heads/task";

/// The user's settings that decide how files become objects.
const SHARED_SETTINGS: [&str; 7] =
    ["core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "filter.*", "hooks.*", "i18n.commitencoding"];

/// Makes the directory, in a place where no worker has been.
pub fn create(repo: &Repo, folder: &Path, at: &Commit) -> Result<()> {
    let format = if at.as_str().len() == 64 { "sha256" } else { "sha1" };
    let version = u8::from(format != "sha1");
    let mut config =
        format!("[core]\nrepositoryformatversion = {version}\n[include]\npath = {}/gitconfig\n", paths::INPUTS);
    config.extend((version > 0).then(|| format!("[extensions]\nobjectformat = {format}\n")));
    folders::save(&folder.join("config"), config)?;
    folders::save(&folder.join("HEAD"), format!("ref: {BRANCH}\n"))?;
    folders::save(&folder.join(BRANCH), format!("{at}\n"))?;
    // Builds take their version from `git describe`.
    let tags: String = repo.tags()?.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
    folders::save(&folder.join("packed-refs"), tags)?;
    let objects = real(&repo.common_dir().join("objects"))?;
    folders::save(&folder.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    folders::make(&folder.join("info"))?;
    symlink(MADE_BY_SETUP, folder.join("info/exclude")).on("make", folder)?;
    for name in ["shallow", "info/attributes"] {
        if let Ok(content) = fs::read(repo.common_dir().join(name)) {
            folders::save(&folder.join(name), content)?;
        }
    }
    Ok(())
}

/// False once a worker has deleted a part that git can't do without, or the user has moved the repository.
pub fn is_whole(repo: &Repo, folder: &Path) -> Result<bool> {
    let (objects, alternates) = (real(&repo.common_dir().join("objects"))?, folder.join("objects/info/alternates"));
    let objects = objects.as_os_str().as_encoded_bytes();
    // A worker could have left a pipe or a huge file there.
    let is_plain = alternates.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == objects.len() as u64);
    let has_parts = ["HEAD", "config", "index", "refs"].iter().all(|name| folder.join(name).symlink_metadata().is_ok());
    Ok(has_parts && is_plain && fs::read(alternates).is_ok_and(|named| named == objects))
}

/// A git directory's objects, those that it borrows in turn, and its LFS files.
pub fn object_stores(git_dir: &Path) -> BTreeSet<PathBuf> {
    let (mut stores, mut open) = (BTreeSet::new(), vec![git_dir.join("objects"), git_dir.join("lfs/objects")]);
    while let Some(named) = open.pop() {
        let Ok(store) = named.canonicalize() else { continue };
        if stores.insert(store.clone()) {
            let borrowed = fs::read_to_string(store.join("info/alternates")).unwrap_or_default();
            let borrowed = borrowed.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            open.extend(borrowed.map(|line| store.join(line)));
        }
    }
    stores
}

/// Writes the user's git settings and ignore rules among the sandbox's inputs.
pub fn write_settings(repo: &Repo, home: &Path, inputs: &Path, ignored: &str) -> Result<()> {
    let settings = repo.settings()?;
    let setting = |name: &str| settings.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.as_str());
    let path =
        |name| setting(name).map(|path| path.strip_prefix("~/").map_or_else(|| path.into(), |rest| home.join(rest)));
    let read = |path: PathBuf| fs::read(path).unwrap_or_default();
    let users = |key, default| read(path(key).unwrap_or_else(|| home.join(".config/git").join(default)));
    let own = format!("{ignored}\n{}\n", Directory::DRAFT);
    let excludes = [users("core.excludesfile", "ignore"), read(repo.common_dir().join("info/exclude")), own.into()];
    folders::save(&inputs.join("excludes"), excludes.join(&b'\n'))?;
    folders::save(&inputs.join("attributes"), users("core.attributesfile", "attributes"))?;

    let mut own = String::new();
    for (name, value) in
        settings.iter().filter(|(name, _)| SHARED_SETTINGS.iter().any(|pattern| matches_pattern(pattern, name)))
    {
        set(&mut own, name, value);
    }
    set(&mut own, "core.excludesFile", &format!("{}/excludes", paths::INPUTS));
    set(&mut own, "core.attributesFile", &format!("{}/attributes", paths::INPUTS));
    for (name, value) in [("gc.auto", "0"), ("maintenance.auto", "false"), ("core.fsync", "none")] {
        set(&mut own, name, value);
    }
    // An LFS file that the user has not fetched stays a pointer.
    set(&mut own, "lfs.skipDownloadErrors", "true");
    folders::save(&inputs.join("gitconfig"), own)?;

    // These hold for the repositories that a project's tests make, too.
    let mut system = String::new();
    for (name, default) in [("user.name", "rolegate"), ("user.email", "rolegate@localhost")] {
        set(&mut system, name, setting(name).unwrap_or(default));
    }
    folders::save(&inputs.join("identity"), system)
}

/// Appends one setting in the syntax of git's files.
fn set(config: &mut String, name: &str, value: &str) {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let (section, key) = name.rsplit_once('.').unwrap_or_default();
    let section = section.split_once('.').map_or(section.into(), |(section, sub)| format!("{section} {}", quoted(sub)));
    let _ = writeln!(config, "[{section}]\n{key} = {}", quoted(value));
}

/// A pattern for git's ignore rules that matches this one path.
pub fn exact_pattern(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
    format!("/{}\n", escaped.collect::<String>())
}

/// A partial clone fetches a commit's files on demand, which only the host can do.
pub async fn fetch_missing(repo: &Repo, commit: &Commit) -> Result<()> {
    if !repo.is_partial_clone()? {
        return Ok(());
    }
    // Counting lines needs every file, and git asks for them in one batch.
    let everything = ["-r", "--shortstat", repo.empty_root()?.as_str(), commit.as_str()].map(str::to_owned);
    let counted = repo.git("diff-tree").args(everything).bytes().await;
    counted.map(drop).map_err(|error| SandboxError::PartialClone { inner: error.cause }.into())
}

pub fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().on("find", path)
}

//! A sandbox's own git directory, and what it borrows from the user's repository.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::files::Directory;
use crate::git::{Repo, STREAMING_SETTINGS};
use crate::sandbox::folders::{self, paths};
use crate::sandbox::user_files::UserFiles;
use crate::workflow::Commit;

/// Lists the files that `setup` made, for git to ignore.
pub const MADE_BY_SETUP: &str = "/sandbox/home/.made-by-setup";
pub const BRANCH: &str = "refs/heads/task";

/// Makes the directory, in a place where no agent has been.
pub fn create(repo: &Repo, user: &UserFiles, folder: &Path, at: &Commit) -> Result<()> {
    let format = if at.is_sha256() { "sha256" } else { "sha1" };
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
    let given = [("shallow", &repo.shallow_commits().into_bytes()), ("info/attributes", &user.own_attributes.0)];
    let mut given = given.into_iter().filter(|(_, content)| !content.is_empty());
    given.try_for_each(|(name, content)| folders::save(&folder.join(name), content))
}

/// False once an agent has deleted a part that git can't do without, or the user has moved the repository.
pub fn is_whole(repo: &Repo, folder: &Path) -> Result<bool> {
    let (objects, alternates) = (real(&repo.common_dir().join("objects"))?, folder.join("objects/info/alternates"));
    let objects = objects.as_os_str().as_encoded_bytes();
    // An agent could have left a pipe or a huge file there.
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
pub fn write_settings(user: &UserFiles, inputs: &Path, ignored: &str) -> Result<()> {
    let own = format!("\n{ignored}\n{}\n", Directory::DRAFT);
    folders::save(&inputs.join("excludes"), [&user.excludes.0, own.as_bytes()].concat())?;
    folders::save(&inputs.join("attributes"), &user.attributes.0)?;

    let mut own = String::new();
    for (name, value) in &user.git_settings {
        set(&mut own, name, value);
    }
    set(&mut own, "core.excludesFile", &format!("{}/excludes", paths::INPUTS));
    set(&mut own, "core.attributesFile", &format!("{}/attributes", paths::INPUTS));
    let streaming = STREAMING_SETTINGS.iter().filter_map(|setting| setting.split_once('='));
    for (name, value) in streaming.chain([("gc.auto", "0"), ("maintenance.auto", "false"), ("core.fsync", "none")]) {
        set(&mut own, name, value);
    }
    // An LFS file that the user has not fetched stays a pointer.
    set(&mut own, "lfs.skipDownloadErrors", "true");
    folders::save(&inputs.join("gitconfig"), own)?;

    // These hold for the repositories that a project's tests make, too.
    let mut system = String::new();
    set(&mut system, "user.name", user.name.as_deref().unwrap_or("rolegate"));
    set(&mut system, "user.email", user.email.as_deref().unwrap_or("rolegate@localhost"));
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

pub fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().on("find", path)
}

//! Which files a model means by a path or a glob.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use super::source::FileSource;

/// Where a model's commands find the repository. The tools take it for the root of a commit too.
pub const ROOT: &str = "/sandbox/work";
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn resolve(source: &dyn FileSource, given: &str) -> Result<String, String> {
    follow_links(given, |path| source.link(path)).ok_or_else(|| format!("{given} leads through too many links."))
}

/// The path with its links followed: from the root if it lies within, and otherwise absolute. `None` if they loop.
pub fn follow_links(given: &str, mut link: impl FnMut(&str) -> Option<PathBuf>) -> Option<String> {
    let name = |path: &Path| path.strip_prefix(ROOT).unwrap_or(path).display().to_string();
    let (mut done, mut rest, mut links) = (PathBuf::from(ROOT), PathBuf::from(given), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Some(name(&done)) };
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(done.pop()),
            part => done.push(part),
        }
        rest = parts.as_path().to_owned();
        if let Some(target) = link(&name(&done)) {
            links += 1;
            if links > MAX_LINKS {
                return None;
            }
            done.pop();
            rest = target.join(rest);
        }
    }
}

/// The files that a file, a folder or a glob stands for, in order. It is an error if its folder holds none.
pub fn select(source: &dyn FileSource, given: &str) -> Result<Vec<String>, String> {
    let (listed, parts) = (source.paths()?, Vec::from_iter(given.split_inclusive('/')));
    let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count();
    // What exists is meant as it stands, as in `app/[id]/*.tsx`.
    for length in (plain..=parts.len()).rev() {
        let base = resolve(source, &parts[..length].concat())?;
        let mut files = Vec::from_iter(listed.iter().filter(|path| Path::new(path).starts_with(&base)).cloned());
        if files.is_empty() && !base.is_empty() {
            files = source.unlisted(&base);
        }
        if !files.is_empty() {
            files.sort();
            return matching(files, &base, &parts[length..].concat());
        }
    }
    let base = parts[..plain].concat();
    let advice = source.advice_if_missing(&resolve(source, &base)?);
    Err(format!("There is no file at or under {}.{advice}", if base.is_empty() { "the root" } else { &base }))
}

/// A glob that matches only folders stands for what they hold.
fn matching(files: Vec<String>, base: &str, glob: &str) -> Result<Vec<String>, String> {
    if glob.is_empty() {
        return Ok(files);
    }
    let matches = |glob: &str| {
        let glob = GlobBuilder::new(glob).literal_separator(true).build().map_err(|error| error.to_string())?;
        let matcher = glob.compile_matcher();
        let is_match = |path: &&String| Path::new(path).strip_prefix(base).is_ok_and(|rest| matcher.is_match(rest));
        Ok(Vec::from_iter(files.iter().filter(is_match).cloned()))
    };
    let found = matches(glob)?;
    if found.is_empty() { matches(&format!("{}/**", glob.trim_end_matches('/'))) } else { Ok(found) }
}

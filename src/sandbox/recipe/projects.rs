//! Finds the projects in a commit.

use std::collections::{BTreeMap, BTreeSet};

use super::rules::{RULES, Tool, Value};
use super::scope::Scope;
use super::tree::{self, Tree};
use crate::sandbox::policy::matches_pattern;

/// One tool's part of a repository. Its commands start at the repository's top.
pub struct Project {
    pub manifest: String,
    /// One of these programs will do.
    pub needs: Vec<String>,
    pub setup: Vec<String>,
    pub warm_up: Vec<String>,
    pub checks: Vec<String>,
    pub start: Option<String>,
    pub is_at_top: bool,
    pub leftovers: Vec<String>,
}

/// From the top down, and within a folder in the order of the rules.
pub fn find(tree: &Tree) -> Vec<Project> {
    let (mut projects, mut tested) = (Vec::new(), BTreeSet::new());
    let mut files = Vec::from_iter(tree.paths.iter().map(|path| tree::split(path)));
    let patterns = BTreeSet::from_iter(RULES.tools.iter().flat_map(|tool| &tool.manifests).map(String::as_str));
    let wildcards = Vec::from_iter(patterns.iter().filter(|pattern| pattern.contains('*')));
    files.retain(|(_, name)| patterns.contains(name) || wildcards.iter().any(|pattern| matches_pattern(pattern, name)));
    for tool in &RULES.tools {
        let is_manifest = |name| tool.manifests.iter().any(|pattern| matches_pattern(pattern, name));
        let folders = files.iter().filter(|(_, name)| is_manifest(name)).map(|(folder, _)| (*folder).into()).collect();
        let top = Scope { tree, tool, folders: &folders, folder: "", inner: &[] };
        let roots = roots(top, &tested);
        for (folder, members) in &roots {
            let inner = roots.keys().filter(|other| *other != folder && tree::is_within(folder, other));
            let inner = Vec::from_iter(inner.map(|other| (*other).to_owned()));
            let project = Project::of(Scope { folder, inner: &inner, ..top }, members);
            if !project.checks.is_empty() {
                tested.extend(members.iter().chain([folder]).map(|folder| (*folder).to_owned()));
            }
            projects.push(((depth(folder), (*folder).to_owned()), project));
        }
    }
    projects.sort_by(|(one, _), (other, _)| one.cmp(other));
    projects.into_iter().map(|(_, project)| project).collect()
}

/// The folders of one tool's projects, each with its members.
fn roots<'a>(top: Scope<'a>, tested: &BTreeSet<String>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut candidates = Vec::from_iter(top.folders.iter().filter(|folder| is_searched(folder, top.tool)));
    candidates.sort_by_key(|folder| depth(folder));
    let mut roots = BTreeMap::<_, BTreeSet<_>>::new();
    for scope in candidates.into_iter().map(|folder| top.at(folder)) {
        let is_member = roots.values().any(|members| members.contains(scope.folder));
        if !is_member && scope.passes(&top.tool.all_of, &top.tool.none_of) && !only_wraps(scope, tested) {
            // A member may lie beside its root, and so have come first.
            let members = scope.members();
            roots.retain(|root, _| !members.contains(root));
            roots.insert(scope.folder, members);
        }
    }
    roots
}

fn is_searched(folder: &str, tool: &Tool) -> bool {
    let is_skipped = |name: String| {
        !tool.looks_in.contains(&name) && RULES.skip.iter().any(|pattern| matches_pattern(pattern, &name))
    };
    depth(folder) <= RULES.depth && !folder.split('/').map(str::to_lowercase).any(is_skipped)
}

/// Whether its check would only run the tests of other projects again.
fn only_wraps(scope: Scope<'_>, tested: &BTreeSet<String>) -> bool {
    let Some(steps) = scope.tool.wraps.as_ref().map(|steps| scope.texts(steps)) else { return false };
    let below = || tested.iter().filter(|folder| tree::is_within(scope.folder, folder));
    // `test-web-ui` names `web-ui`, and `build` does not name `ui`.
    let words = |text: &str| format!(" {} ", text.replace(|c: char| !c.is_alphanumeric(), " "));
    let names_one =
        |step: &String| below().map(|folder| words(tree::split(folder).1)).any(|name| words(step).contains(&name));
    tested.contains(scope.folder) || !steps.is_empty() && steps.iter().all(names_one)
}

fn depth(folder: &str) -> usize {
    folder.split_terminator('/').count()
}

impl Project {
    fn of(scope: Scope<'_>, members: &BTreeSet<&str>) -> Self {
        let Scope { tree, tool, folder, .. } = scope;
        let commands = |value: &Value| scope.texts(value).iter().map(|command| in_folder(folder, command)).collect();
        let folders = Vec::from_iter([folder].into_iter().chain(members.iter().copied()));
        Self {
            manifest: scope.manifest().unwrap_or(folder).into(),
            needs: scope.texts(&tool.needs),
            setup: commands(&tool.setup),
            warm_up: commands(&tool.warm_up),
            checks: commands(&tool.checks),
            start: scope.texts(&tool.start).first().map(|command| in_folder(folder, command)),
            is_at_top: folder.is_empty(),
            leftovers: tool.leftovers.iter().flat_map(|pattern| leftovers(pattern, &folders, tree)).collect(),
        }
    }
}

fn in_folder(folder: &str, command: &str) -> String {
    let path = if folder.starts_with('-') { format!("./{folder}") } else { folder.into() };
    // Only a NUL can't be quoted, and git allows none in a path.
    let path = shlex::try_quote(&path).unwrap_or_default();
    match folder {
        "" => command.into(),
        _ if command.contains(['|', ';']) => format!("cd {path} && {{ {command}; }}"),
        _ => format!("cd {path} && {command}"),
    }
}

/// A pattern must not hide new files in a folder that the repository tracks.
fn leftovers(pattern: &str, folders: &[&str], tree: &Tree) -> Vec<String> {
    let name = pattern.trim_matches('/');
    if !pattern.starts_with('/') {
        let is_tracked = tree.paths.iter().flat_map(|path| path.split('/')).any(|part| matches_pattern(name, part));
        return Vec::from_iter((!is_tracked).then(|| pattern.to_owned()));
    }
    let untracked = folders.iter().filter(|folder| !tree.has(&tree::join(folder, name)));
    untracked.map(|folder| format!("/{}", tree::join(&literal(folder), &pattern[1..]))).collect()
}

/// A folder's path as a pattern in `.gitignore`, which has no way to write a line break.
fn literal(folder: &str) -> String {
    let escape = |letter| match letter {
        '*' | '?' | '[' | '\\' => format!("\\{letter}"),
        '\n' | '\r' => "?".into(),
        _ => letter.into(),
    };
    folder.chars().map(escape).collect()
}

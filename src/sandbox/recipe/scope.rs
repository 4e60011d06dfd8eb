//! What a tool's rules come to in one folder.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::rules::{Condition, FileQuery, FolderQuery, Origin, Source, Tool, Value};
use super::tree::{self, Tree};
use crate::sandbox::policy::matches_pattern;

/// `{name}`, or `{name...}` with the rest of its word and the space before that.
pub(super) static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{([a-z0-9_]+)\}|(^| )([^ {]*)\{([a-z0-9_]+)\.\.\.\}([^ {;]*)").expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub tree: &'a Tree,
    pub tool: &'a Tool,
    /// All that have one of the tool's manifests, at any depth.
    pub folders: &'a BTreeSet<String>,
    pub folder: &'a str,
    /// The folders of the tool's other projects within this one.
    pub inner: &'a [String],
}

enum Item {
    /// The rules' own words.
    Written(String),
    /// The repository's.
    Found(String),
}

impl Item {
    fn text(self) -> String {
        let (Self::Written(text) | Self::Found(text)) = self;
        text
    }

    fn for_shell(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Written(text) => Some(text.into()),
            Self::Found(text) => shlex::try_quote(text).ok(),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn at(self, folder: &'a str) -> Self {
        Self { folder, inner: &[], ..self }
    }

    pub fn texts(&self, value: &Value) -> Vec<String> {
        self.items(value).map(Item::text).collect()
    }

    pub fn passes(&self, all_of: &[Condition], none_of: &[Condition]) -> bool {
        let holds = |condition| self.holds(condition);
        all_of.iter().all(holds) && !none_of.iter().any(holds)
    }

    /// Of several that fit one pattern, the shortest name is likeliest to stand for the whole.
    pub fn manifest(&self) -> Option<&'a str> {
        let files = tree::select(&self.tree.paths, self.folder, "*");
        self.tool.manifests.iter().find_map(|pattern| {
            let fitting = files.iter().filter(|path| matches_pattern(pattern, tree::split(path).1));
            fitting.min_by_key(|path| path.len()).copied()
        })
    }

    /// The folders that this one's manifest names, and those that theirs name.
    pub fn members(&self) -> BTreeSet<&'a str> {
        let (mut members, mut open) = (BTreeSet::from([self.folder]), vec![self.folder]);
        while let Some(folder) = open.pop() {
            for member in self.at(folder).texts(&self.tool.members) {
                open.extend(tree::select(self.folders, folder, &member).into_iter().filter(|new| members.insert(new)));
            }
        }
        members.remove(self.folder);
        members
    }

    fn holds(&self, condition: &Condition) -> bool {
        match condition {
            Condition::File(glob) => self.files(glob).next().is_some(),
            Condition::Value { name, first } => {
                self.named(name).next().is_some_and(|item| first.as_ref().is_none_or(|first| item.text() == *first))
            }
        }
    }

    fn named(&self, name: &str) -> Box<dyn Iterator<Item = Item> + '_> {
        let found = |path: &str| Item::Found(tree::relative(self.folder, path));
        match name {
            "manifest" => Box::new(self.manifest().into_iter().map(found)),
            "folder" => Box::new((!self.folder.is_empty()).then(|| Item::Found(self.folder.into())).into_iter()),
            "inner" => Box::new(self.inner.iter().map(String::as_str).map(found)),
            _ => Box::new(self.tool.values.get(name).into_iter().flat_map(|value| self.items(value))),
        }
    }

    /// Lazy, since most callers want only the first.
    fn items(&self, value: &Value) -> impl Iterator<Item = Item> {
        value.iter().flat_map(|source| match source {
            Source::Table { all_of, none_of, .. } if !self.passes(all_of, none_of) => Vec::new(),
            Source::Text(text) | Source::Table { origin: Origin::Text { text }, .. } => {
                match text.strip_prefix('{').and_then(|rest| rest.strip_suffix("...}")) {
                    Some(name) if !name.contains('}') => self.named(name).collect(),
                    _ => self.fill(text).map(Item::Written).into_iter().collect(),
                }
            }
            Source::Table { origin: Origin::Files(query), .. } => {
                self.read(query).into_iter().map(Item::Found).collect()
            }
            Source::Table { origin: Origin::Folders(query), .. } => self.list(query).map(Item::Found).collect(),
        })
    }

    fn fill(&self, template: &str) -> Option<String> {
        let (mut filled, mut done) = (String::new(), 0);
        for groups in PLACEHOLDER.captures_iter(template) {
            let place = groups.get_match();
            filled += &template[done..place.start()];
            done = place.end();
            if let Some(name) = groups.get(1) {
                filled += &self.named(name.as_str()).next()?.for_shell()?;
                continue;
            }
            for (number, item) in self.named(&groups[4]).enumerate() {
                filled.extend([if number == 0 { &groups[2] } else { " " }, &groups[3], &item.for_shell()?, &groups[5]]);
            }
        }
        Some(filled + &template[done..])
    }

    fn files(&self, glob: &str) -> impl Iterator<Item = &'a str> {
        let files = tree::select(&self.tree.paths, self.folder, glob).into_iter();
        files.filter(|path| !self.inner.iter().any(|folder| tree::is_within(folder, path)))
    }

    fn read(&self, query: &FileQuery) -> Vec<String> {
        let files = query.file.iter().flat_map(|glob| self.files(glob));
        let mut finds: Vec<String> = match &query.key {
            Some(key) => files.flat_map(|path| at_key(path, &self.tree.text(path), key)).collect(),
            None if query.matches.is_empty() => files.map(|path| tree::relative(self.folder, path)).collect(),
            None => files.map(|path| self.tree.text(path)).collect(),
        };
        for pattern in query.matches.iter() {
            finds = finds.iter().flat_map(|text| pattern.finds(text)).collect();
        }
        match &query.among {
            Some(wanted) => wanted.iter().filter(|text| finds.contains(text)).cloned().collect(),
            None => finds,
        }
    }

    fn list(&self, query: &FolderQuery) -> impl Iterator<Item = String> {
        let select = |glob: &str| tree::select(self.folders, self.folder, glob);
        let (negated, globs): (Vec<_>, Vec<_>) =
            self.texts(&query.folders).into_iter().partition(|glob| glob.starts_with('!'));
        let mut listed: BTreeSet<_> = globs.iter().flat_map(|glob| select(glob)).collect();
        for glob in self.texts(&query.except).iter().chain(&negated).map(|glob| glob.trim_start_matches('!')) {
            for folder in [glob, glob.trim_end_matches("/**"), &format!("{glob}/**")].into_iter().flat_map(select) {
                listed.remove(folder);
            }
        }
        listed.retain(|folder| *folder != self.folder && self.at(folder).passes(&query.with, &query.without));
        listed.into_iter().map(|folder| tree::relative(self.folder, folder))
    }
}

/// A file that can't be parsed has nothing, and its own tool says why.
fn at_key(path: &str, text: &str, key: &str) -> Vec<String> {
    let document: Option<Json> =
        if path.ends_with(".toml") { toml::from_str(text).ok() } else { serde_json::from_str(text).ok() };
    match document.as_ref().and_then(|document| key.split('.').try_fold(document, |value, name| value.get(name))) {
        Some(Json::String(text)) => vec![text.clone()],
        Some(Json::Array(items)) => items.iter().filter_map(Json::as_str).map(str::to_owned).collect(),
        // An empty table is there all the same.
        Some(Json::Object(table)) if table.is_empty() => vec![String::new()],
        Some(Json::Object(table)) => table.keys().cloned().collect(),
        _ => Vec::new(),
    }
}

//! Reads a commit's instructions, through links and imports that stay inside it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::{imports, is_only_imports};
use super::{Instructions, Section, folders_above, join};
use crate::error::Result;
use crate::git::change::{Attributes, FileVersion, ObjectReader};
use crate::git::{FileKind, Repo};
use crate::workflow::Commit;
use crate::{files, text};

/// What a folder may have, in the order in which it is shown.
const NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const ATTRIBUTES: &str = ".gitattributes";
/// What lies in these was written for another project.
const VENDORED: &str = "vendor vendored _vendor third_party third-party thirdparty 3rdparty node_modules \
    bower_components .yarn Pods site-packages .venv";

/// Of one folder's files and imports together. A nested folder's has to fit in a tool's result.
const TOP_BYTES: usize = 64_000;
const NESTED_BYTES: usize = 32_000;
const MAX_FILES_PER_FOLDER: usize = 100;
const MAX_FILE_BYTES: usize = 4 << 20;
/// As in Claude Code.
const MAX_HOPS: usize = 4;

pub struct Reader<'a> {
    repo: &'a Repo,
    commit: &'a Commit,
    objects: ObjectReader,
    /// Each path that was looked up, and the file that is there.
    versions: BTreeMap<String, Option<FileVersion>>,
    /// For each folder, the ids of the contents that it shows whole.
    shown: BTreeMap<String, BTreeSet<String>>,
    found: Instructions,
}

/// A file that a folder's instructions lead to.
struct Wanted {
    path: String,
    importer: Option<String>,
    hops: usize,
}

impl<'a> Reader<'a> {
    pub fn new(repo: &'a Repo, commit: &'a Commit) -> Result<Self> {
        let (versions, shown, found) = Default::default();
        Ok(Self { repo, commit, objects: ObjectReader::open(repo)?, versions, shown, found })
    }

    pub fn read(mut self) -> Result<Instructions> {
        // In this order, a folder comes before those below it.
        for (folder, names) in self.folders()? {
            let text = self.folder(&folder, &names)?;
            if !text.is_empty() {
                self.found.sections.insert(folder, Section { names, text });
            }
        }
        Ok(Instructions { sources: self.versions.into_keys().collect(), ..self.found })
    }

    /// Each folder that has instructions of the project's own, and their files.
    fn folders(&mut self) -> Result<BTreeMap<String, Vec<String>>> {
        let (names, skipped) = ([NAMES[0], NAMES[1], ATTRIBUTES], Vec::from_iter(VENDORED.split_whitespace()));
        let all = self.objects.files_named(self.commit, &names, &skipped)?;
        let (attributes, files): (Vec<_>, Vec<_>) = all.into_iter().partition(|file| file.path.ends_with(ATTRIBUTES));
        let has_nested = files.iter().any(|file| !folder_of(&file.path).is_empty());
        // Asking for an attribute takes an index of the whole commit, so it is done only where the answer can be yes.
        let mut names_vendored = |file| self.content(file).is_some_and(|content| content.contains("linguist-vendored"));
        let is_asked = has_nested && attributes.iter().filter(|file| names_vendored(file)).count() > 0;
        let attributes = is_asked.then(|| Attributes::at(self.repo, self.commit)).transpose()?;

        let mut folders = BTreeMap::<String, Vec<String>>::new();
        for file in files {
            let folder = folder_of(&file.path);
            let is_vendored = |attributes: &Attributes| attributes.is_set(&file.path, "linguist-vendored") == Ok(true);
            if folder.is_empty() || !attributes.as_ref().is_some_and(is_vendored) {
                folders.entry(folder.to_owned()).or_default().push(file.path.clone());
                self.versions.insert(file.path.clone(), Some(file));
            }
        }
        for (folder, paths) in &mut folders {
            paths.sort_by_key(|path| NAMES.iter().position(|name| *name == &path[folder.len()..]));
        }
        Ok(folders)
    }

    /// The folder's own files come first, and then each hop's imports, so that an import never crowds out its importer.
    fn folder(&mut self, folder: &str, names: &[String]) -> Result<String> {
        let above = folders_above(folder).chain([""]).filter_map(|above| self.shown.get(above));
        let mut seen = BTreeSet::from_iter(above.flatten().cloned());
        let mut queue =
            VecDeque::from_iter(names.iter().map(|path| Wanted { path: path.clone(), importer: None, hops: 0 }));
        let (mut section, mut count) = (String::new(), 0);
        let mut room = if folder.is_empty() { TOP_BYTES } else { NESTED_BYTES };
        let mut visited = BTreeSet::new();
        while let Some(wanted) = queue.pop_front() {
            let Some(file) = self.resolve(&wanted.path)?.filter(|file| visited.insert(file.path.clone())) else {
                continue;
            };
            count += 1;
            if count > MAX_FILES_PER_FOLDER {
                section += "[More files are imported than can be shown. Read those that you need.]\n\n";
                break;
            }
            let Some(content) = self.content(&file) else {
                section += &format!("{}[It can't be shown here. Read it if you need it.]\n\n", wanted.heading(folder));
                continue;
            };
            // The same words import other files from another folder, so a copy is still followed.
            if wanted.hops < MAX_HOPS {
                let paths = imports(&content).into_iter().filter_map(|path| join(parent(&file.path), &path));
                queue.extend(paths.map(|path| Wanted {
                    path,
                    importer: Some(file.path.clone()),
                    hops: wanted.hops + 1,
                }));
            }
            if is_only_imports(&content) || !seen.insert(file.id()) {
                continue;
            }
            let part = start_of(&content, room);
            room -= part.len();
            section += &wanted.heading(folder);
            section.extend((!part.is_empty()).then(|| text::fenced(part) + "\n\n"));
            if part.len() == content.len() {
                self.shown.entry(folder.to_owned()).or_default().insert(file.id());
            } else {
                let (path, line) = (text::one_line(&file.path), part.lines().count() + 1);
                section += &format!("[There is no room for more. Read on in {path}, from line {line}.]\n\n");
            }
        }
        Ok(section)
    }

    /// The regular file that a path leads to. Any part of the path may be a link.
    fn resolve(&mut self, path: &str) -> Result<Option<FileVersion>> {
        let is_inside = |path: &str| !path.is_empty() && !path.starts_with('/');
        let mut failure = Ok(());
        let end = files::follow_links(path, |step| {
            let version = is_inside(step).then(|| self.version(step))?;
            let link = version.map_err(|error| failure = Err(error)).ok()??;
            (link.kind() == FileKind::Link).then(|| self.content(&link))?.map(Into::into)
        });
        failure?;
        let Some(end) = end.filter(|end| is_inside(end)) else { return Ok(None) };
        Ok(self.version(&end)?.filter(|file| file.kind() != FileKind::Link && file.kind().is_blob()))
    }

    fn version(&mut self, path: &str) -> Result<Option<FileVersion>> {
        if !self.versions.contains_key(path) {
            self.versions.insert(path.to_owned(), self.objects.version(self.commit, path)?);
        }
        Ok(self.versions[path].clone())
    }

    /// `None` if it is missing, huge or binary.
    fn content(&mut self, file: &FileVersion) -> Option<String> {
        let Ok(size) = self.objects.size(Some(file)) else {
            self.found.missing.insert(file.path.clone());
            return None;
        };
        let bytes = (size <= MAX_FILE_BYTES).then(|| self.objects.bytes(Some(file)))?.ok()?;
        Some(text::decode(&bytes).replace("\r\n", "\n")).filter(|content| !content.contains('\0'))
    }
}

impl Wanted {
    fn heading(&self, folder: &str) -> String {
        let scope = if folder.is_empty() { "the whole repository" } else { folder };
        let importer = self.importer.as_ref().map(|importer| format!(", which {importer} imports")).unwrap_or_default();
        text::one_line(&format!("## For {scope}: {}{importer}", self.path)) + "\n\n"
    }
}

fn parent(path: &str) -> &str {
    folders_above(path).last().unwrap_or_default()
}

/// The folder that an `AGENTS.md` or a `CLAUDE.md` governs.
fn folder_of(path: &str) -> &str {
    let folders = NAMES.iter().rev().filter_map(|name| path.strip_suffix(name));
    folders.into_iter().find(|folder| folder.is_empty() || folder.ends_with('/')).unwrap_or_default()
}

/// As many whole lines as fit. Half a line could hold half a secret, which no mask would know.
fn start_of(content: &str, room: usize) -> &str {
    if content.len() <= room {
        return content;
    }
    content[..content.floor_char_boundary(room)].rfind('\n').map_or("", |end| &content[..=end])
}

//! Finds the settings files of the user's tools, and puts a filtered copy in the place of each.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{HostView, find_trusted, real};
use crate::sandbox::bubblewrap::mirrors::FilteredSettings;
use crate::sandbox::paths;
use crate::sandbox::policy::{Format, POLICY, SettingsFile};
use crate::text;

impl HostView {
    pub(super) fn add_mirror_settings(&mut self) {
        for file in &POLICY.settings {
            let others = file.also.iter().flat_map(|path| self.copies(file, path, &[]));
            for (sources, target) in Vec::from_iter(others.chain(self.copies(file, &file.path, &file.from))) {
                let read = |path| text::decode(&fs::read(path).unwrap_or_default()).into_owned();
                let copy = file.filter(&Vec::from_iter(sources.iter().map(read)).join("\n"), &self.home);
                let text = self.take(copy);
                // Outside the home, an empty copy still has the original to cover.
                if !text.is_empty() || !target.starts_with(paths::HOME) {
                    self.files.insert(target, text);
                }
            }
        }
    }

    /// Shows the files that the settings name, and returns their text.
    pub(super) fn take(&mut self, settings: FilteredSettings) -> String {
        for path in &settings.needs {
            self.show(path);
        }
        settings.text
    }

    /// Each copy's sources, and its path in the sandbox.
    fn copies(&self, file: &SettingsFile, path: &String, from: &[String]) -> Vec<(Vec<PathBuf>, PathBuf)> {
        if let Some(paths) = self.in_homes(path) {
            return paths.into_iter().filter(|path| path.is_file()).map(|path| (vec![path.clone()], path)).collect();
        }
        let target = PathBuf::from(path.replacen('~', paths::HOME, 1));
        let mut sources = self.find(from.iter().chain([path]));
        sources.retain(|path| path.is_file());
        if path.contains('*') {
            let copy = |source: &PathBuf| Some((vec![source.clone()], target.with_file_name(source.file_name()?)));
            return sources.iter().filter_map(copy).collect();
        }
        // Gradle runs all its scripts, where other tools read one file.
        if file.format != Format::GradleScripts {
            sources.truncate(1);
        }
        Vec::from_iter((!sources.is_empty() || file.template.is_some()).then_some((sources, target)))
    }

    /// Covers the policy's `hidden` folders, where a mount would show them.
    pub(super) fn hide_logins(&mut self) {
        let folders = POLICY.hidden.iter().filter_map(|path| self.in_homes(path)).flatten();
        let is_shown = |folder: &PathBuf| folder.is_dir() && self.mounts.iter().any(|mount| folder.starts_with(mount));
        let folders = Vec::from_iter(folders.filter(is_shown));
        self.hidden.extend(folders);
    }

    /// The real paths that one such as `{java}/lib` stands for. `None` if it names no program.
    fn in_homes(&self, path: &str) -> Option<BTreeSet<PathBuf>> {
        let (program, name) = path.strip_prefix('{')?.split_once("}/")?;
        Some(self.homes(program).into_iter().map(|home| real(&home.join(name))).collect())
    }

    /// The folders in which a program is installed.
    fn homes(&self, program: &str) -> Vec<PathBuf> {
        let Some(homes) = POLICY.homes.get(program) else {
            return self.machine.path_folders().filter_map(|bin| bin.parent().map(Path::to_owned)).collect();
        };
        let on_path = find_trusted(homes.program.as_ref(), &self.machine, &self.untrusted);
        let on_path = on_path.and_then(|file| real(&file).ancestors().nth(2).map(Path::to_owned));
        on_path.into_iter().chain(self.find(&homes.folders)).collect()
    }
}

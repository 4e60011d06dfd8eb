//! The user's compilers and version managers, and the PATH that leads to them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{HostView, leads_into};
use crate::sandbox::paths;
use crate::sandbox::policy::{POLICY, Shims};
use crate::text;

/// It has a line for each tool, and the nearest line of each counts.
const TOOL_VERSIONS: &str = ".tool-versions";

impl HostView {
    pub(super) fn add_toolchains(&mut self) {
        // An environment in the user's checkout would run the user's code in place of the task's.
        let mut folders = Vec::from_iter(self.machine.path_folders().filter(|path| !leads_into(path, &self.untrusted)));
        for (name, manager) in &POLICY.toolchains {
            let root = self.machine.variable(name).map(PathBuf::from);
            let root = root.or_else(|| self.find(&manager.folders).into_iter().next());
            let Some(root) = root.filter(|root| self.show(root)) else { continue };
            self.env.insert(name.clone(), root.display().to_string());
            self.env.extend(manager.env.clone());
            if let Some(shims) = &manager.shims {
                self.add_shims(&root, shims, &mut folders);
            }
        }
        for folder in self.find(&POLICY.programs) {
            self.show(&folder);
        }
        let mut path = [".venv/bin", ".local/bin"].map(|folder| format!("{}/{folder}", paths::HOME)).to_vec();
        for folder in folders {
            let is_toolchain = |root: &&Path| POLICY.toolchain_marks.iter().any(|mark| root.join(mark).exists());
            let root = folder.parent().filter(is_toolchain).filter(|root| *root != self.home.join(".local"));
            if root.is_some_and(|root| self.show(root)) || self.show(&folder) {
                path.push(folder.display().to_string());
            }
        }
        self.env.insert("PATH".into(), path.join(":"));
    }

    pub(super) fn add_version_files(&mut self, checkout: &Path) {
        for name in &POLICY.version_files {
            let found = checkout.ancestors().skip(1).filter_map(|folder| fs::read(folder.join(name)).ok());
            let mut texts = Vec::from_iter(found.map(|bytes| text::decode(&bytes).into_owned()));
            if name != TOOL_VERSIONS {
                texts.truncate(1);
            }
            let mut tools = BTreeSet::new();
            let lines = texts.iter().flat_map(|text| text.lines());
            let lines = lines.filter(|line| name != TOOL_VERSIONS || tools.insert(line.split_whitespace().next()));
            let copy = String::from_iter(lines.flat_map(|line| [line, "\n"]));
            self.files.extend((!copy.is_empty()).then(|| (Path::new(paths::WORK).with_file_name(name), copy)));
        }
    }

    pub(super) fn add_browsers(&mut self) {
        for browsers in &POLICY.browsers {
            for folder in self.find(&browsers.from) {
                if self.show(&folder) {
                    self.browsers.push((folder, &browsers.in_home));
                }
            }
        }
    }

    fn add_shims(&mut self, root: &Path, shims: &Shims, path: &mut Vec<PathBuf>) {
        let folder = root.join(&shims.folder);
        // Each links to the manager's own program, which need not be on PATH.
        let program =
            fs::read_dir(&folder).into_iter().flatten().flatten().find_map(|shim| shim.path().read_link().ok());
        let has_shims = program.is_some_and(|program| self.show(&program));
        // The user's shell chose versions for the folder that it was in. Shims choose for each command's own.
        if has_shims && let Some(place) = path.iter().position(|entry| entry.starts_with(root.join(&shims.before))) {
            path.insert(place, folder);
        }
    }
}

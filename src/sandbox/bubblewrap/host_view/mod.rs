//! The part of the user's machine that every sandbox sees: the policy and the user's settings, applied.

mod settings_files;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;

use super::mirrors::{java_options, without_logins};
use super::network::PROXY_PORT;
use crate::config::sandbox::SandboxSettings;
use crate::config::{Folders, expand_home};
use crate::error::{Result, SandboxError};
use crate::git::Repo;
use crate::sandbox::paths;
use crate::sandbox::policy::{POLICY, matches_pattern};

/// The program and the environment that sandboxes are started from.
#[derive(Clone, Debug)]
pub struct Machine {
    /// rolegate's own binary.
    pub program: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Machine {
    /// Whether a sandbox can start on this system at all.
    pub const HAS_SANDBOXES: bool = cfg!(target_os = "linux");

    pub fn current() -> Self {
        let env = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { program: std::env::current_exe().unwrap_or_default(), env: env.collect() }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn path_folders(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.variable("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    }

    fn upstream_proxy(&self) -> Result<Matcher> {
        let either = |name: &str| self.variable(name).or(self.variable(&name.to_uppercase())).unwrap_or_default();
        let builder = Matcher::builder().all(either("all_proxy")).no(either("no_proxy"));
        let builder = builder.http(either("http_proxy")).https(either("https_proxy"));
        Ok(builder.build_strict().map_err(|_| SandboxError::BadProxy)?)
    }
}

#[derive(Clone)]
pub struct HostView {
    pub machine: Machine,
    pub settings: SandboxSettings,
    pub bubblewrap: PathBuf,
    pub upstream: Arc<Matcher>,
    /// Read-only, each at its own path.
    pub mounts: BTreeSet<PathBuf>,
    /// The user's own folders that lie within a mount, as a repository in `/opt` does, and those that hold logins.
    pub hidden: BTreeSet<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Package managers' settings, by their paths in the sandbox.
    pub files: BTreeMap<PathBuf, String>,
    /// The browsers that a tool keeps for the user, each with the folder of the home where that tool looks.
    pub browsers: Vec<(PathBuf, &'static str)>,
    home: PathBuf,
    /// The folders whose files a repository or an agent decides, by their real paths.
    untrusted: Vec<PathBuf>,
    /// Folders that no sandbox may see as a whole.
    private: BTreeSet<PathBuf>,
}

impl HostView {
    pub fn new(machine: &Machine, repo: Option<&Repo>, folders: &Folders, settings: SandboxSettings) -> Result<Self> {
        if !Machine::HAS_SANDBOXES {
            return Err(SandboxError::NeedsLinux.into());
        }
        // From a linked worktree, the main checkout counts too.
        let main = repo.and_then(|repo| Repo::discover(repo.common_dir()).ok());
        let checkouts = repo.into_iter().chain(&main).flat_map(|repo| [repo.root(), repo.common_dir()]);
        let untrusted: Vec<_> = checkouts.chain([folders.state.as_path()]).map(real).collect();
        let bubblewrap = find_trusted("bwrap".as_ref(), machine, &untrusted).ok_or(SandboxError::NoBubblewrap)?;
        let private = [&folders.home, &folders.config, &folders.state].into_iter().chain(&untrusted);
        let private: BTreeSet<_> = private.flat_map(|folder| [folder.clone(), real(folder)]).collect();
        let mounts: BTreeSet<_> = POLICY.system.iter().flat_map(|pattern| existing(pattern.as_ref())).collect();
        let is_shown = |folder: &&PathBuf| folder.exists() && mounts.iter().any(|one| folder.starts_with(one));
        let hidden = private.iter().filter(is_shown).cloned().collect();
        let (upstream, home, machine) = (machine.upstream_proxy()?.into(), folders.home.clone(), machine.clone());
        let (env, files, browsers) = Default::default();
        let mut view = Self {
            machine,
            settings,
            bubblewrap,
            upstream,
            mounts,
            hidden,
            env,
            files,
            browsers,
            home,
            untrusted,
            private,
        };
        view.add_toolchains();
        repo.into_iter().for_each(|repo| view.add_version_files(repo.root()));
        view.add_browsers();
        view.add_variables();
        view.add_mirror_settings();
        view.hide_logins();
        view.add_users_settings()?;
        Ok(view)
    }

    /// Finds an agent's program by its name or its absolute path, and shows what it is installed as.
    /// Returns the command that runs it in the sandbox.
    pub fn add_agent(&mut self, command: &[String]) -> Result<Vec<OsString>> {
        let name = command.first().map_or("", String::as_str);
        let missing = || SandboxError::NoAgentProgram { program: name.into() };
        let found = self.expand(name).and_then(|path| find_trusted(&path, &self.machine, &self.untrusted));
        let found = found.ok_or_else(missing)?;
        let file = real(&found);
        // A package from npm needs those beside it.
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        self.show(packages.unwrap_or(&file)).then_some(()).ok_or_else(missing)?;
        // A version manager's shim goes by the name that it is called by.
        let program = if name.contains('/') { file } else { found };
        Ok([program.into()].into_iter().chain(command.iter().skip(1).map(OsString::from)).collect())
    }

    fn add_variables(&mut self) {
        for (name, value) in &self.machine.env.clone() {
            let names_files = POLICY.path_variables.contains(name);
            if names_files {
                for path in value.split([':', ' ']).chain([value.as_str()]) {
                    self.show(Path::new(path));
                }
            }
            if names_files || POLICY.variables.iter().any(|pattern| matches_pattern(pattern, name)) {
                self.env.insert(name.clone(), without_logins(value));
            }
            if POLICY.java_variables.contains(name) {
                let options = self.take(java_options(value));
                self.env.extend((!options.is_empty()).then(|| (name.clone(), options)));
            }
        }
        let proxy = |name: &String| (name.clone(), format!("http://127.0.0.1:{PROXY_PORT}"));
        self.env.extend(POLICY.proxy_variables.iter().map(proxy));
        self.env.extend(POLICY.fixed.clone());
        self.env.insert("HOME".into(), paths::HOME.into());
    }

    fn add_users_settings(&mut self) -> Result<()> {
        for mount in &self.settings.mounts.clone() {
            let path = expand_home(&mount.0, &self.home);
            if !self.show(&path) {
                return Err(SandboxError::BadMount { path: path.display().to_string(), exists: path.exists() }.into());
            }
        }
        let passed = self.settings.pass_env.iter().filter_map(|name| self.machine.env.get_key_value(name));
        self.env.extend(passed.chain(&self.settings.env).map(|(name, value)| (name.clone(), value.clone())));
        Ok(())
    }

    /// Mounts a path unless a mount already covers it. False if it is missing or would show too much.
    fn show(&mut self, path: &Path) -> bool {
        let target = real(path);
        if !path.is_absolute() || !path.exists() || self.private.iter().any(|folder| folder.starts_with(&target)) {
            return false;
        }
        // A link within a mount leads nowhere unless its target is mounted too.
        for path in [target, path.components().collect()] {
            let is_known = |above: &&Path| self.mounts.contains(*above) || self.hidden.contains(*above);
            if path.ancestors().find(is_known).is_none_or(|above| self.hidden.contains(above)) {
                self.mounts.retain(|below| !below.starts_with(&path));
                self.mounts.insert(path);
            }
        }
        true
    }

    /// What exists of these patterns, in their order.
    fn find<'a>(&self, patterns: impl IntoIterator<Item = &'a String>) -> Vec<PathBuf> {
        patterns.into_iter().filter_map(|pattern| self.expand(pattern)).flat_map(|path| existing(&path)).collect()
    }

    /// Fills in a leading `~` or `$NAME`. `None` if the variable is not set.
    fn expand(&self, path: &str) -> Option<PathBuf> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let Some(name) = first.strip_prefix('$') else { return Some(expand_home(path, &self.home)) };
        // A version manager's folder is known even where the user has not set its variable.
        let start = self.machine.variable(name).or(self.env.get(name).map(String::as_str))?;
        Some(Path::new(start).join(rest).components().collect())
    }
}

fn find_trusted(program: &Path, machine: &Machine, untrusted: &[PathBuf]) -> Option<PathBuf> {
    let path = std::env::join_paths(machine.path_folders()).ok();
    which::which_in_all(program, path, "/").ok()?.find(|found| !leads_into(found, untrusted))
}

/// True even if a link in one of the folders leads out again.
fn leads_into(path: &Path, folders: &[PathBuf]) -> bool {
    path.ancestors().map(real).any(|part| folders.iter().any(|folder| part.starts_with(folder)))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The paths that fit a pattern, each of whose names may have a `*`.
fn existing(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern {
        let Some(part) = part.to_str().filter(|part| part.contains('*')) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
        let fitting = entries.filter(|entry| matches_pattern(part, &entry.file_name().to_string_lossy()));
        paths = fitting.map(|entry| entry.path()).collect();
    }
    paths.retain(|path| path.exists());
    paths.sort();
    paths
}

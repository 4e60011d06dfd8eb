//! The part of the user's machine that every sandbox sees: the policy and the user's settings, applied.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;

use super::mirrors::without_logins;
use super::network::PROXY_PORT;
use super::policy::{Policy, SettingsFile, fits};
use super::protocol::place;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::text;

/// Where sandboxes are started from.
#[derive(Clone, Debug)]
pub struct Machine {
    /// rolegate's own binary.
    pub program: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Machine {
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
        builder.http(either("http_proxy")).https(either("https_proxy")).build_strict().map_err(|_| {
            Error::wrong(
                "One of http_proxy, https_proxy and all_proxy is not a proxy's address.",
                "Correct or unset it.",
            )
        })
    }
}

pub struct View {
    pub bubblewrap: PathBuf,
    pub program: PathBuf,
    /// Read-only, each at its own path.
    pub mounts: BTreeSet<PathBuf>,
    /// The user's own folders that lie within a mount, as a repository in `/opt` does.
    pub hidden: BTreeSet<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Package managers' settings, by their paths inside.
    pub files: BTreeMap<PathBuf, String>,
    pub upstream: Arc<Matcher>,
}

impl View {
    pub fn survey(machine: &Machine, repo: &Repo, folders: &Folders, settings: &SandboxSettings) -> Result<Self> {
        Ok(Survey::of(machine, Some(repo), folders, settings)?.view)
    }

    /// A view that also shows an agent's program, and that program's path. `repo` is the one at hand, if any.
    pub fn survey_for(
        program: &str,
        machine: &Machine,
        repo: Option<&Repo>,
        folders: &Folders,
        settings: &SandboxSettings,
    ) -> Result<(Self, PathBuf)> {
        let mut survey = Survey::of(machine, repo, folders, settings)?;
        let found = survey.program(program).ok_or_else(|| {
            Error::wrong(
                format!("The agent's program `{program}` is not installed outside the repository, or not on PATH."),
                "Install it, or give its absolute path in `command` under the agent's settings.",
            )
        })?;
        Ok((survey.view, found))
    }
}

/// The folders whose files a repository or a worker decides, by their real paths.
struct Foreign(Vec<PathBuf>);

impl Foreign {
    fn of(repo: Option<&Repo>, folders: &Folders) -> Self {
        // From a linked worktree, the main checkout counts too.
        let main = repo.and_then(|repo| Repo::discover(repo.common_dir()).ok());
        let own = repo.into_iter().chain(&main).flat_map(|repo| [repo.root(), repo.common_dir()]);
        Self(own.chain([folders.state.as_path()]).map(real).collect())
    }

    /// Whether the path leads into one of them, even if a link there leads out again.
    fn holds(&self, path: &Path) -> bool {
        path.ancestors().map(real).any(|part| self.0.iter().any(|folder| part.starts_with(folder)))
    }

    fn find_outside(&self, program: &Path, machine: &Machine) -> Option<PathBuf> {
        let path = std::env::join_paths(machine.path_folders()).ok();
        which::which_in_all(program, path, "/").ok()?.find(|found| !self.holds(found))
    }
}

struct Survey<'a> {
    view: View,
    machine: &'a Machine,
    policy: &'a Policy,
    home: &'a Path,
    foreign: Foreign,
    /// Folders that no sandbox may see as a whole.
    private: BTreeSet<PathBuf>,
}

impl<'a> Survey<'a> {
    fn of(machine: &'a Machine, repo: Option<&Repo>, folders: &'a Folders, settings: &SandboxSettings) -> Result<Self> {
        let foreign = Foreign::of(repo, folders);
        let bubblewrap = foreign.find_outside("bwrap".as_ref(), machine).ok_or_else(|| {
            Error::wrong(
                "Workers run in a sandbox, and bubblewrap (`bwrap`) is not on PATH.",
                "Install the package `bubblewrap`, as with `sudo apt install bubblewrap`. It needs Linux, so on \
                 another system use a Linux VM or WSL 2.",
            )
        })?;
        let private = [&folders.home, &folders.config, &folders.state].map(PathBuf::as_path).into_iter();
        let private = private.chain(foreign.0.iter().map(PathBuf::as_path));
        let private = private.flat_map(|folder| [folder.to_path_buf(), real(folder)]).collect();
        let (program, upstream) = (machine.program.clone(), machine.upstream_proxy()?.into());
        let (mounts, hidden, env, files) = Default::default();
        let view = View { bubblewrap, program, mounts, hidden, env, files, upstream };
        let policy = Policy::builtin();
        let mut survey = Self { view, machine, policy, home: &folders.home, foreign, private };
        survey.system();
        survey.toolchains();
        survey.variables();
        survey.mirror_settings();
        survey.users_own(settings)?;
        Ok(survey)
    }

    fn system(&mut self) {
        self.view.mounts.extend(self.policy.system.iter().flat_map(|pattern| existing(pattern)));
        let is_shown =
            |folder: &&PathBuf| folder.exists() && self.view.mounts.iter().any(|one| folder.starts_with(one));
        self.view.hidden = self.private.iter().filter(is_shown).cloned().collect();
    }

    fn toolchains(&mut self) {
        for (name, default) in &self.policy.toolchains {
            let folder = self.machine.variable(name).map(PathBuf::from).or_else(|| self.expand(default));
            if let Some(folder) = folder.filter(|folder| self.show(folder)) {
                self.view.env.insert(name.clone(), folder.display().to_string());
            }
        }
        for folder in self.policy.programs.iter().filter_map(|folder| self.expand(folder)).collect::<Vec<_>>() {
            self.show(&folder);
        }
        let mut path = [".venv/bin", ".local/bin"].map(|folder| format!("{}/{folder}", place::HOME)).to_vec();
        for folder in self.path_folders() {
            let is_toolchain = |root: &&Path| self.policy.toolchain_marks.iter().any(|mark| root.join(mark).exists());
            let root = folder.parent().filter(is_toolchain).filter(|root| *root != self.home.join(".local"));
            if root.is_some_and(|root| self.show(root)) || self.show(&folder) {
                path.push(folder.display().to_string());
            }
        }
        self.view.env.insert("PATH".into(), path.join(":"));
    }

    /// An environment in the user's checkout would run the user's code in place of the task's.
    fn path_folders(&self) -> Vec<PathBuf> {
        self.machine.path_folders().filter(|folder| !self.foreign.holds(folder)).collect()
    }

    /// Finds a program by its name or its absolute path, and shows what it is installed as.
    fn program(&mut self, name: &str) -> Option<PathBuf> {
        let found = self.foreign.find_outside(&self.expand(name)?, self.machine)?;
        let file = real(&found);
        // A package from npm needs those beside it.
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        // A version manager's shim goes by the name that it is called by.
        self.show(packages.unwrap_or(&file)).then(|| if name.contains('/') { file.clone() } else { found })
    }

    fn variables(&mut self) {
        for (name, value) in &self.machine.env {
            let names_files = self.policy.path_variables.contains(name);
            if names_files {
                for path in value.split([':', ' ']).chain([value.as_str()]) {
                    self.show(Path::new(path));
                }
            }
            if names_files || self.policy.variables.iter().any(|pattern| fits(pattern, name)) {
                self.view.env.insert(name.clone(), without_logins(value));
            }
        }
        let proxy = |name: &String| (name.clone(), format!("http://127.0.0.1:{PROXY_PORT}"));
        self.view.env.extend(self.policy.proxy_variables.iter().map(proxy));
        self.view.env.extend(self.policy.fixed.clone());
        self.view.env.insert("HOME".into(), place::HOME.into());
    }

    fn mirror_settings(&mut self) {
        let prefixes: BTreeSet<_> = self.machine.path_folders().filter_map(|bin| Some(real(bin.parent()?))).collect();
        for file in &self.policy.settings {
            if let Some(name) = file.path.strip_prefix("{prefix}/") {
                for path in prefixes.iter().map(|prefix| prefix.join(name)).filter(|path| path.is_file()) {
                    self.copy_settings(file, &path, real(&path));
                }
                continue;
            }
            let mut sources = file.from.iter().chain([&file.path]).filter_map(|path| self.expand(path));
            if let Some(source) = sources.find(|path| path.is_file()) {
                self.copy_settings(file, &source, file.path.replacen('~', place::HOME, 1).into());
            }
        }
    }

    fn copy_settings(&mut self, file: &SettingsFile, source: &Path, inside: PathBuf) {
        let copy = file.filter(&text::decode(&fs::read(source).unwrap_or_default()));
        for path in &copy.needs {
            self.show(path);
        }
        self.view.files.insert(inside, copy.text);
    }

    fn users_own(&mut self, settings: &SandboxSettings) -> Result<()> {
        for mount in &settings.mounts {
            let path = mount.0.strip_prefix("~").map_or(mount.0.clone(), |rest| self.home.join(rest));
            if !self.show(&path) {
                let why = if path.exists() { "holds your home, repository or settings" } else { "does not exist" };
                return Err(Error::wrong(
                    format!("`sandbox.mounts` names {}, which {why}.", path.display()),
                    "Name just the folder that the tests need.",
                ));
            }
        }
        let passed = settings.pass_env.iter().filter_map(|name| self.machine.env.get_key_value(name));
        self.view.env.extend(passed.chain(&settings.env).map(|(name, value)| (name.clone(), value.clone())));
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
            let is_known = |above: &&Path| self.view.mounts.contains(*above) || self.view.hidden.contains(*above);
            if path.ancestors().find(is_known).is_none_or(|above| self.view.hidden.contains(above)) {
                self.view.mounts.retain(|below| !below.starts_with(&path));
                self.view.mounts.insert(path);
            }
        }
        true
    }

    /// Fills in a leading `~` or `$NAME`. `None` if the variable is not set.
    fn expand(&self, path: &str) -> Option<PathBuf> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let start = match first.strip_prefix('$') {
            Some(name) => Path::new(self.machine.variable(name)?),
            None if first == "~" => self.home,
            None => return Some(path.into()),
        };
        Some(start.join(rest).components().collect())
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn existing(pattern: &str) -> Vec<PathBuf> {
    let candidates = match Path::new(pattern).parent().filter(|_| pattern.ends_with('*')) {
        Some(folder) => fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
        None => vec![PathBuf::from(pattern)],
    };
    candidates.into_iter().filter(|path| fits(pattern, &path.to_string_lossy()) && path.exists()).collect()
}

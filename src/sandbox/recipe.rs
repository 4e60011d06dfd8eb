//! The commands that set a project up and check it: the repository's own, or those that its manifests imply.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::policy::matches_pattern;
use crate::config::RepoConfig;
use crate::error::Result;
use crate::files::{CommitFiles, FileSource};
use crate::git::Repo;
use crate::text;
use crate::workflow::Commit;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The manifests that the commands come from. Empty if nothing was inferred.
    pub inferred_from: Vec<String>,
    /// The tools that manifests call for and this machine lacks. Nothing was inferred from those.
    pub lacking: Vec<String>,
    /// Builds that run on the base alone, so that tasks start warm. They may fail.
    pub warm_up: Vec<String>,
    /// What the project's tools leave behind, as patterns that git ignores in the sandbox.
    pub leftovers: Vec<String>,
}

impl Recipe {
    pub fn for_base(repo: &Repo, base: &Commit, config: &RepoConfig) -> Result<Self> {
        Self::with_tools(repo, base, config, |_| true)
    }

    pub fn with_tools(
        repo: &Repo,
        base: &Commit,
        config: &RepoConfig,
        has_tool: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let project = Project { files: CommitFiles::open(repo, base)?, paths: OnceCell::new() };
        let mut recipe = Self::default();
        let parts =
            [("cargo", cargo(&project)), ("node", node(&project)), ("python3", python(&project)), ("go", go(&project))];
        for (tool, part) in parts.into_iter().filter_map(|(tool, part)| Some((tool, part?))) {
            recipe.leftovers.extend(part.leftovers);
            if !has_tool(tool) {
                recipe.lacking.extend((config.setup.is_none() || config.checks.is_none()).then(|| tool.to_owned()));
                continue;
            }
            if config.setup.is_none() || config.checks.is_none() && !part.checks.is_empty() {
                recipe.inferred_from.extend(part.inferred_from);
            }
            if config.setup.is_none() {
                recipe.warm_up.extend(part.warm_up);
            }
            recipe.setup.extend(part.setup);
            recipe.checks.extend(part.checks);
        }
        // A pattern must not hide new files in a folder that the repository tracks.
        recipe.leftovers.retain(|pattern| !project.tracks(pattern));
        recipe.setup = config.setup.clone().unwrap_or(recipe.setup);
        recipe.checks = config.checks.clone().unwrap_or(recipe.checks);
        Ok(recipe)
    }

    fn of(manifest: &str, setup: &[&str], checks: &[&str], leftovers: &[&str]) -> Self {
        let owned = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect();
        let inferred_from = owned(&[manifest]);
        Self {
            setup: owned(setup),
            checks: owned(checks),
            inferred_from,
            leftovers: owned(leftovers),
            ..Self::default()
        }
    }
}

struct Project {
    files: CommitFiles,
    paths: OnceCell<Vec<String>>,
}

impl Project {
    fn has(&self, name: &str) -> bool {
        self.files.has_at_top(name)
    }

    /// Whether a tracked path has the name in a leftover's pattern.
    fn tracks(&self, pattern: &str) -> bool {
        match pattern.trim_end_matches('/').strip_prefix('/') {
            Some(name) => self.has(name),
            None => self
                .paths()
                .iter()
                .flat_map(|path| path.split('/'))
                .any(|name| matches_pattern(pattern.trim_end_matches('/'), name)),
        }
    }

    fn paths(&self) -> &[String] {
        self.paths.get_or_init(|| self.files.paths().unwrap_or_default())
    }

    fn text(&self, path: &str) -> Option<String> {
        self.files.bytes(path).ok().map(|bytes| text::decode(&bytes).into_owned())
    }
}

fn cargo(project: &Project) -> Option<Recipe> {
    project.has("Cargo.toml").then(|| Recipe {
        warm_up: vec!["cargo test --workspace --no-run".into()],
        ..Recipe::of("Cargo.toml", &["cargo fetch"], &["cargo test --workspace"], &["/target/", "/Cargo.lock"])
    })
}

fn go(project: &Project) -> Option<Recipe> {
    project.has("go.mod").then(|| Recipe {
        warm_up: vec!["go test -run '^$' ./...".into()],
        ..Recipe::of("go.mod", &["go mod download"], &["go test ./..."], &[])
    })
}

fn node(project: &Project) -> Option<Recipe> {
    let manifest: serde_json::Value = serde_json::from_str(&project.text("package.json")?).unwrap_or_default();
    let named = manifest["packageManager"].as_str().unwrap_or_default();
    let uses = |tool: &str, lock| named.starts_with(tool) || named.is_empty() && project.has(lock);
    let frozen = |lock, flag| if project.has(lock) { flag } else { "" };
    let (tool, install) = if uses("pnpm", "pnpm-lock.yaml") {
        ("pnpm", format!("pnpm install{}", frozen("pnpm-lock.yaml", " --frozen-lockfile")))
    } else if uses("yarn", "yarn.lock") {
        let is_modern = project.has(".yarnrc.yml") || !named.is_empty() && !named.starts_with("yarn@1.");
        let flag = if is_modern { " --immutable" } else { " --frozen-lockfile" };
        ("yarn", format!("yarn install{}", frozen("yarn.lock", flag)))
    } else if project.has("package-lock.json") || project.has("npm-shrinkwrap.json") {
        ("npm", "npm ci --no-audit --no-fund".into())
    } else {
        ("npm", "npm install --no-audit --no-fund --no-package-lock".into())
    };
    // `npm init` writes a test script that only fails.
    let has_tests = manifest["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let test = format!("{tool} test");
    let checks: &[&str] = if has_tests { &[&test] } else { &[] };
    let leftovers = ["node_modules/", "/.nyc_output/", "/package-lock.json"];
    let mut recipe = Recipe::of("package.json", &[&install], checks, &leftovers);
    if tool != "npm" {
        // The user's own copy often lives in a cache in their home, which the sandbox doesn't have.
        let get = match named.split('+').next().unwrap_or_default() {
            "" => tool,
            // Later versions of Yarn are not packages of their own.
            version if tool == "yarn" && !version.starts_with("yarn@1.") => "corepack",
            version => version,
        };
        let get = shlex::try_quote(get).unwrap_or_default();
        recipe.setup.insert(0, format!("{tool} --version || npm install --global --prefix ~/.local {get}"));
    }
    Some(recipe)
}

/// The names that projects give to the dependencies of their tests, the likeliest first.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// Installs into `~/.venv`, which is first on the sandbox's PATH.
fn python(project: &Project) -> Option<Recipe> {
    let manifests = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
    let manifest = manifests.into_iter().find(|name| project.has(name))?;
    let pyproject: serde_json::Value =
        project.text("pyproject.toml").and_then(|text| toml::from_str(&text).ok()).unwrap_or_default();
    let has_tests = project.paths().iter().any(|path| {
        let name = path.rsplit('/').next().unwrap_or(path);
        name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
    });
    let installs = if project.has("uv.lock") {
        vec![with_own_copy("uv", "UV_PROJECT_ENVIRONMENT=~/.venv", "sync --frozen --inexact", &pyproject["project"])]
    } else if project.has("poetry.lock") {
        vec![with_own_copy("poetry", "VIRTUAL_ENV=~/.venv", "install", &serde_json::Value::Null)]
    } else {
        pip_installs(project, &pyproject)
    };
    let checks: &[&str] = if has_tests { &["python -m pytest"] } else { &[] };
    let leftovers = ["__pycache__/", "*.egg-info/", ".pytest_cache/", ".hypothesis/", "/.coverage", "/.venv/"];
    let mut recipe =
        Recipe::of(manifest, &["test -x ~/.venv/bin/python || python3 -m venv ~/.venv"], checks, &leftovers);
    recipe.setup.extend(installs);
    recipe.setup.extend(has_tests.then(|| "python -m pytest --version || python -m pip install pytest".to_owned()));
    Some(recipe)
}

/// Runs a tool that reads a lock file, from an environment apart from the project's.
fn with_own_copy(tool: &str, variable: &str, arguments: &str, project: &serde_json::Value) -> String {
    let extra =
        test_group(&project["optional-dependencies"]).map(|name| format!(" --extra {name}")).unwrap_or_default();
    let get = format!("python3 -m venv ~/.{tool} && ~/.{tool}/bin/pip install {tool}");
    format!("test -x ~/.{tool}/bin/{tool} || {{ {get}; }} && {variable} ~/.{tool}/bin/{tool} {arguments}{extra}")
}

fn pip_installs(project: &Project, pyproject: &serde_json::Value) -> Vec<String> {
    let mut wanted = Vec::new();
    if project.has("setup.py") || pyproject["project"].is_object() || pyproject["build-system"].is_object() {
        // The extras of a `setup.py` can't be read without running it, and pip only warns of one that is missing.
        let unread = if pyproject["project"].is_object() { None } else { Some("test,tests,testing") };
        let extras = test_group(&pyproject["project"]["optional-dependencies"]).or(unread);
        wanted.push(extras.map_or("-e .".into(), |extras| format!("-e '.[{extras}]'")));
    }
    let for_tests = TEST_GROUPS.iter().flat_map(|name| {
        ["requirements-*.txt", "requirements_*.txt", "*-requirements.txt", "requirements/*.txt", "*/requirements.txt"]
            .map(|pattern| pattern.replace('*', name))
    });
    let for_tests = for_tests.into_iter().find(|path| project.paths().contains(path));
    let lists = project.has("requirements.txt").then(|| "requirements.txt".to_owned()).into_iter().chain(for_tests);
    wanted.extend(lists.map(|path| format!("-r {path}")));
    let mut commands = Vec::new();
    if let Some(group) = test_group(&pyproject["dependency-groups"]) {
        commands.push("python -m pip install 'pip>=25.1'".to_owned());
        wanted.push(format!("--group {group}"));
    }
    commands.extend((!wanted.is_empty()).then(|| format!("python -m pip install {}", wanted.join(" "))));
    commands
}

fn test_group(groups: &serde_json::Value) -> Option<&'static str> {
    TEST_GROUPS.into_iter().find(|name| groups.get(name).is_some())
}

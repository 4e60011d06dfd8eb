//! What is inferred from a project's manifests.

use rolegate::sandbox::Recipe;

use crate::rig::{Rig, commit, sh};

const TESTED: &str = r#"{"scripts": {"test": "node test.js"}}"#;
const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;

fn infer(files: &[(&str, &str)], config: &str) -> Recipe {
    let rig = Rig::new();
    rig.world.commit(files);
    Recipe::for_base(&rig.repo(), &rig.head(), &toml::from_str(config).unwrap()).unwrap()
}

fn checks(files: &[(&str, &str)]) -> Vec<String> {
    infer(files, "").checks
}

#[test]
fn start_is_inferred_only_where_it_is_plain() {
    let (both, one) = (r#"{"scripts": {"dev": "vite", "start": "node ."}}"#, r#"{"scripts": {"start": "node ."}}"#);
    for (files, config, start) in [
        (&[("package.json", both), ("pnpm-lock.yaml", ""), ("web/package.json", one)][..], "", Some("pnpm run dev")),
        (&[("web/package.json", one)], "", Some("cd web && npm run start")),
        (
            &[("web/package.json", one), ("api/package.json", one)],
            "",
            Some("(cd api && npm run start) & (cd web && npm run start) & wait -n"),
        ),
        (
            &[("a/package.json", one), ("b/package.json", one), ("c/package.json", one), ("d/package.json", one)],
            "",
            None,
        ),
        (&[("requirements.txt", "flask"), ("app.py", "app = Flask(__name__)")], "", Some("python -m flask run")),
        (&[("requirements.txt", "flask"), ("app.py", "app = Flask('a')\napp.run()")], "", Some("python app.py")),
        (&[("package.json", TESTED)], "", None),
        (&[("package.json", one)], "start = ''", None),
        (&[("package.json", one)], "start = 'make up'", Some("make up")),
    ] {
        assert_eq!(infer(files, config).start.as_deref(), start, "{files:?}");
    }
}

#[test]
fn each_kind_of_project_gets_its_own_commands() {
    let package = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    let pyproject = ("pyproject.toml", "[project.optional-dependencies]\ntests = []");
    for (files, install, check) in [
        (&[("Cargo.toml", "")][..], "cargo fetch", "cargo test --workspace"),
        (&[("go.mod", "")], "go mod download", "go test ./..."),
        (&[package], "--no-package-lock", "npm test"),
        (&[package, ("package-lock.json", "")], "npm ci", "npm test"),
        (&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test"),
        (&[package, ("yarn.lock", ""), (".yarnrc.yml", "")], "yarn install --immutable", "yarn test"),
        (&[pyproject, ("tests/test_a.py", "")], "pip install -e '.[tests]'", "python -m pytest"),
        (&[pyproject, ("uv.lock", ""), ("a_test.py", "")], "uv sync", "python -m pytest"),
        (&[pyproject, ("manage.py", ""), ("shop/tests.py", "")], "pip install", "python manage.py test"),
        (&[package, ("bun.lock", "")], "bun install --frozen-lockfile", "bun run test"),
        (&[("package.json", "{}"), ("bun.lockb", ""), ("a.test.ts", "")], "bun install", "bun test"),
        (&[("pom.xml", ""), ("build.gradle", "")], "mvn -B validate", "mvn -B test"),
        (
            &[("pom.xml", ""), ("mvnw", ""), (".mvn/wrapper/maven-wrapper.properties", "")],
            "./mvnw",
            "bash ./mvnw -B test",
        ),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "gradle --quiet help", "gradle test"),
        (
            &[("build.gradle", ""), ("gradlew", ""), ("gradle/wrapper/gradle-wrapper.jar", "")],
            "./gradlew",
            "bash ./gradlew test",
        ),
        (&[("Gemfile", ""), ("spec/a_spec.rb", "")], "bundle install", "bundle exec rspec"),
        (&[("Gemfile", ""), ("Rakefile", ""), ("test/test_a.rb", "")], "bundle install", "bundle exec rake test"),
        (&[("A b.csproj", r#"Include="xunit""#)], "dotnet restore", "dotnet test ./'A b.csproj'"),
    ] {
        let recipe = infer(files, "");
        assert!(recipe.setup.iter().any(|command| command.contains(install)), "{recipe:?}");
        assert_eq!((recipe.checks, recipe.inferred_from), (vec![check.to_owned()], vec![files[0].0.to_owned()]));
    }
}

#[test]
fn the_repositorys_own_commands_win() {
    let recipe = infer(&[("Cargo.toml", "")], "setup = []\nchecks = ['make']");
    assert!(recipe.setup.is_empty() && recipe.warm_up.is_empty() && recipe.inferred_from.is_empty());
    assert_eq!(recipe.checks, ["make"]);
    assert_eq!(infer(&[("Cargo.toml", "")], "checks = ['make']").setup, ["cargo fetch"]);
}

#[test]
fn a_project_without_tests_gets_no_check() {
    assert!(infer(&[("package.json", PLACEHOLDER), ("requirements.txt", "")], "").checks.is_empty());
    assert_eq!(infer(&[("notes.txt", "")], ""), Recipe::default());
}

#[test]
fn a_lock_file_is_a_leftover_only_if_the_repository_has_none() {
    let ignores_lock = |files| infer(files, "").leftovers.contains(&"/Cargo.lock".to_owned());
    assert!(ignores_lock(&[("Cargo.toml", "")]) && !ignores_lock(&[("Cargo.toml", ""), ("Cargo.lock", "")]));
}

#[test]
fn a_folder_that_the_repository_tracks_is_no_leftover() {
    let ignores_modules = |files| infer(files, "").leftovers.contains(&"node_modules/".to_owned());
    assert!(ignores_modules(&[("package.json", "{}")]));
    assert!(!ignores_modules(&[("package.json", "{}"), ("test/node_modules/a.js", "")]));
}

#[test]
fn a_manifest_at_the_top_gets_these_very_commands() {
    let venv = "test -x ~/.venv/bin/python || python3 -m venv ~/.venv";
    let own = |tool| {
        format!("test -x ~/.{tool}/bin/{tool} || {{ python3 -m venv ~/.{tool} && ~/.{tool}/bin/pip install {tool}; }}")
    };
    let uv = own("uv") + " && UV_PROJECT_ENVIRONMENT=~/.venv ~/.uv/bin/uv sync --frozen --inexact --extra test";
    let poetry = own("poetry") + " && VIRTUAL_ENV=~/.venv ~/.poetry/bin/poetry install";
    let pyproject =
        ("pyproject.toml", "project.optional-dependencies = { dev = [], test = [] }\ndependency-groups.dev = []");
    let lists =
        [("setup.py", ""), ("requirements.txt", ""), ("requirements-dev.txt", ""), ("tests/requirements.txt", "")];
    let get = |tool, package| format!("{tool} --version || npm install --global --prefix ~/.local {package}");
    for (files, setup) in [
        (&[pyproject, ("uv.lock", "")][..], &[venv, &uv][..]),
        (&[pyproject, ("poetry.lock", "")], &[venv, &poetry]),
        (&[pyproject], &[venv, "python -m pip install 'pip>=25.1'", "python -m pip install -e '.[test]' --group dev"]),
        (
            &lists,
            &[venv, "python -m pip install -e '.[test,tests,testing]' -r requirements.txt -r tests/requirements.txt"],
        ),
        (
            &[("setup.cfg", ""), ("test_a.py", "")],
            &[venv, "python -m pytest --version || python -m pip install pytest"],
        ),
        (
            &[("package.json", r#"{"packageManager": "pnpm@9.1.0+sha512.a"}"#)],
            &[&get("pnpm", "pnpm@9.1.0"), "pnpm install"],
        ),
        (
            &[("package.json", r#"{"packageManager": "yarn@4.1.0"}"#), ("yarn.lock", "")],
            &[&get("yarn", "corepack"), "yarn install --immutable"],
        ),
        (&[("package.json", "not JSON"), ("yarn.lock", "")], &[&get("yarn", "yarn"), "yarn install --frozen-lockfile"]),
    ] {
        assert_eq!(infer(files, "").setup, setup);
    }
}

#[test]
fn projects_count_two_folders_deep_and_not_among_examples() {
    let folders = ["client", "services/api", "a/b/c", "Examples/one", "tests/one", "lib/vendor", "docs", ".github"];
    let paths = folders.map(|folder| format!("{folder}/package.json"));
    let mut files = Vec::from_iter(paths.iter().map(|path| (path.as_str(), TESTED)));
    files.extend([("package.json", "{}"), ("server/go.mod", "")]);
    let recipe = infer(&files, "");
    assert_eq!(recipe.checks, ["cd client && npm test", "cd server && go test ./...", "cd services/api && npm test"]);
    assert_eq!(
        recipe.inferred_from,
        ["package.json", "client/package.json", "server/go.mod", "services/api/package.json"]
    );
}

#[test]
fn a_workspace_covers_its_members_and_no_others() {
    let cmake = "project(a)\nenable_testing()";
    let projects = "Project(\"{1}\") = \"A\", \"..\\tests\\A\\A.csproj\", \"{2}\"\r\n";
    for (files, found) in [
        (
            &[
                ("Cargo.toml", "workspace.exclude = ['b']"),
                ("a/Cargo.toml", ""),
                ("b/c/Cargo.toml", ""),
                ("d/Cargo.toml", "[workspace]"),
            ][..],
            &["Cargo.toml", "d/Cargo.toml", "b/c/Cargo.toml"][..],
        ),
        (
            &[
                ("package.json", r#"{"workspaces": {"packages": ["./p/*", "!p/b"]}}"#),
                ("p/a/package.json", ""),
                ("p/b/package.json", ""),
            ],
            &["package.json", "p/b/package.json"],
        ),
        (
            &[
                ("pnpm-workspace.yaml", "packages:\n  # b\n  - 'p/**'\n  - a-1/\nother:\n  - b"),
                ("p/a/package.json", ""),
                ("a-1/package.json", ""),
                ("b/package.json", ""),
            ],
            &["pnpm-workspace.yaml", "b/package.json"],
        ),
        (
            &[
                ("pom.xml", "<module>a</module><!-- <module>b</module> -->"),
                ("a/pom.xml", "<module>../c</module>"),
                ("b/pom.xml", ""),
                ("c/pom.xml", ""),
            ],
            &["pom.xml", "b/pom.xml"],
        ),
        (
            &[
                ("settings.gradle.kts", "includeBuild(\"c\")"),
                ("a/build.gradle", ""),
                ("b/settings.gradle", ""),
                ("c/settings.gradle", ""),
            ],
            &["settings.gradle.kts", "b/settings.gradle"],
        ),
        (
            &[("go.work", "use (\n\t./a\n\t// ./b\n)\nuse ./c"), ("a/go.mod", ""), ("b/go.mod", ""), ("c/go.mod", "")],
            &["go.work", "b/go.mod"],
        ),
        (
            &[
                ("pyproject.toml", "tool.uv.workspace.members = ['p/*']"),
                ("p/a/pyproject.toml", ""),
                ("b/pyproject.toml", ""),
            ],
            &["pyproject.toml", "b/pyproject.toml"],
        ),
        (&[("setup.py", ""), ("app/requirements.txt", "")], &["setup.py"]),
        (
            &[
                ("CMakeLists.txt", "project(x)\nadd_subdirectory(a)"),
                ("a/CMakeLists.txt", cmake),
                ("b/CMakeLists.txt", cmake),
                ("c/CMakeLists.txt", ""),
            ],
            &["CMakeLists.txt", "b/CMakeLists.txt"],
        ),
        (
            &[
                ("src/A.sln", projects),
                ("src/A.Samples.sln", ""),
                ("tests/A/A.csproj", "\"xunit\""),
                ("tests/B/B.csproj", "\"NUnit\""),
            ],
            &["src/A.sln", "tests/B/B.csproj"],
        ),
    ] {
        assert_eq!(infer(files, "").inferred_from, found);
    }
}

#[test]
fn a_workspace_with_no_test_script_runs_its_members_tests() {
    let (root, member) = (("package.json", r#"{"workspaces": ["p/*"]}"#), ("p/a/package.json", TESTED));
    assert_eq!(checks(&[root, member]), ["npm test --workspaces --if-present"]);
    assert_eq!(checks(&[("pnpm-workspace.yaml", "packages: [p/*]"), member]), ["pnpm --recursive test"]);
    assert_eq!(checks(&[root, ("p/a/package.json", "{}")]), [""; 0]);
    assert_eq!(
        checks(&[root, member, ("p/b c/package.json", TESTED), ("p/new/package.json", PLACEHOLDER)]),
        [r#"for member in p/a 'p/b c'; do (cd "./$member" && npm test) || exit; done"#]
    );
}

#[test]
fn each_python_project_has_its_own_environment_and_its_own_tests() {
    let (top, api) = (("requirements.txt", ""), [("api/requirements.txt", ""), ("api/test_a.py", "")]);
    let own = "cd api && . .venv/bin/activate && python -m pytest";
    assert_eq!(checks(&[top, api[0], api[1]]), [own]);
    let both = infer(&[top, ("test_b.py", ""), api[0], api[1]], "");
    assert_eq!(both.checks, ["python -m pytest --ignore=api", own]);
    assert!(both.setup.contains(&"cd api && . .venv/bin/activate && python -m pip install -r requirements.txt".into()));
}

#[test]
fn a_makefile_gives_a_check_unless_it_has_no_such_target_or_only_repeats_others() {
    let make = |text| ("Makefile", text);
    assert_eq!(checks(&[make("test: build\n"), ("ui/package.json", TESTED)]), ["make test", "cd ui && npm test"]);
    assert_eq!(checks(&[make("lint check: all\n"), ("lib/Makefile", "test:")]), ["make check", "cd lib && make test"]);
    assert_eq!(checks(&[make("test:\n\t$(MAKE) -C lib test\n"), ("lib/Makefile", "test:")]), ["make test"]);
    assert_eq!(checks(&[make(".PHONY: test\ntest := 1\n# test:\nunit-test:\n\ttest: a\n")]), [""; 0]);
    assert_eq!(checks(&[make("test:\n\tgo test\n"), ("go.mod", "")]), ["go test ./..."]);
    assert_eq!(checks(&[make("test:\n\t./run\n"), ("package.json", "{}")]), ["make test"]);
    let (web, own) = (("web/package.json", TESTED), "cd web && npm test");
    assert_eq!(checks(&[make("test: test-web ## All\n\t@echo done\n"), web]), [own]);
    assert_eq!(checks(&[make("test: test-web\n\t./unit\n"), web]), ["make test", own]);
}

#[test]
fn cmake_turns_its_tests_on_and_keeps_out_of_a_tracked_folder() {
    let lists = ("CMakeLists.txt", "project(a)\noption(A_BUILD_TESTS \"\" OFF)\ninclude(CTest)");
    let recipe = infer(&[lists, ("build/notes", "")], "");
    assert_eq!(recipe.setup, ["cmake -S . -B cmake-build -DA_BUILD_TESTS=ON"]);
    assert_eq!(recipe.leftovers, ["/cmake-build/"]);
    assert_eq!(infer(&[("CMakeLists.txt", "project(a)")], ""), Recipe::default());
}

#[test]
fn the_projects_past_the_limit_and_the_missing_tools_are_named() {
    let rig = Rig::new();
    let paths = Vec::from_iter((10..23).map(|number| format!("p{number}/go.mod")));
    rig.world.commit(&Vec::from_iter(paths.iter().map(|path| (path.as_str(), ""))));
    let with = |has_go| Recipe::with_tools(&rig.repo(), &rig.head(), &Default::default(), |_| has_go).unwrap();
    assert_eq!((with(true).checks.len(), with(true).left_out), (12, vec!["p22/go.mod".to_owned()]));
    assert_eq!((with(false).checks.len(), with(false).lacking), (0, vec!["go".to_owned()]));
}

#[tokio::test]
async fn a_folders_name_is_only_text_to_the_shell_and_to_git() {
    let mut rig = Rig::new();
    let folders = ["-a", "it's [$(touch ran)]*", "two\nlines"];
    let paths = folders.map(|folder| [format!("{folder}/Makefile"), format!("{folder}/pom.xml")]);
    rig.world.commit(&paths.each_ref().map(|[makefile, _]| (makefile.as_str(), "test:\n\t@echo tested\n")));
    rig.recipe = Recipe::for_base(&rig.repo(), &rig.head(), &Default::default()).unwrap();
    let passed = rig.worktree().await.check().await.unwrap().unwrap();
    assert_eq!(Vec::from_iter(passed.iter().map(|check| check.output.trim())), ["tested"; 3]);

    let mut rig = Rig::new();
    rig.world.commit(&paths.each_ref().map(|[_, pom]| (pom.as_str(), "")));
    rig.recipe = Recipe::for_base(&rig.repo(), &rig.head(), &Default::default()).unwrap();
    let workspace = rig.worktree().await;
    sh(&workspace, r#"for folder in ./*/ .; do mkdir "$folder/target"; touch "$folder/target/a"; done"#).await;
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "A target/a");
}

#[test]
fn a_hook_that_calls_the_projects_own_tools_gets_them_installed() {
    let pyproject =
        "[project.optional-dependencies]\ntest = []\nlint = []\ntyping = []\ndocs = []\n[dependency-groups]\ndev = []";
    let install = |language: &str| {
        let hooks = format!("repos:\n- repo: local\n  hooks:\n  - id: ruff\n    language: {language}\n");
        infer(&[("pyproject.toml", pyproject), (".pre-commit-config.yaml", &hooks)], "").setup.pop().unwrap()
    };
    assert_eq!(install("python"), "python -m pip install -e '.[test]' --group dev");
    assert_eq!(install("system"), format!("{} --editable=.[lint] --editable=.[typing] --group=dev", install("python")));
}

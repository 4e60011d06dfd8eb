//! What is inferred from a project's manifests.

use rolegate::sandbox::Recipe;

use crate::rig::Rig;

fn infer(files: &[(&str, &str)], config: &str) -> Recipe {
    let rig = Rig::new();
    rig.world.commit(files);
    Recipe::for_base(&rig.repo(), &rig.head(), &toml::from_str(config).unwrap()).unwrap()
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
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert!(infer(&[("package.json", placeholder), ("requirements.txt", "")], "").checks.is_empty());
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

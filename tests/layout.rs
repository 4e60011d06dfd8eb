//! Holds the code to the table of layers in `docs/architecture.md`.
#![cfg(test)]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// From the top down.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    section.lines().filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0.to_owned())).collect()
}

/// Each source file's path under `src`, its layer, and its code without comments.
fn sources() -> Vec<(String, String, String)> {
    let src = Path::new(ROOT).join("src");
    let files = ignore::Walk::new(&src).flatten().filter(|file| file.path().extension().is_some_and(|end| end == "rs"));
    let source = |file: ignore::DirEntry| {
        let path = file.path().strip_prefix(&src).unwrap().display().to_string();
        let layer = path.split(['/', '.']).next().unwrap().to_owned();
        let text = fs::read_to_string(file.path()).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (path, layer, code)
    };
    files.map(source).filter(|(_, layer, _)| layer != "lib" && layer != "main").collect()
}

/// The top-level modules that the code of the file at `path` names.
fn imports(path: &str, code: &str) -> BTreeSet<String> {
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})")).unwrap();
    let tokens = Regex::new(r"\w+|\S").unwrap();
    let mut named = BTreeSet::new();
    for found in root.find_iter(code) {
        let (mut nesting, mut starts_a_path) = (0, true);
        for token in tokens.find_iter(&code[found.end()..]).map(|token| token.as_str()) {
            nesting += i32::from(token == "{") - i32::from(token == "}");
            if starts_a_path && token != "{" {
                named.insert(token.to_owned());
            }
            starts_a_path = nesting == 1 && matches!(token, "{" | ",");
            if nesting == 0 {
                break;
            }
        }
    }
    named
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let code = "use crate::{git::{Repo, Tree}, text};\nfn f() { crate::cli::main(); super::super::store::open() }";
    assert_eq!(Vec::from_iter(imports("roles/check.rs", code)), ["cli", "git", "store", "text"]);
}

#[test]
fn the_table_lists_every_module() {
    let modules: BTreeSet<_> = sources().into_iter().map(|(_, layer, _)| layer).collect();
    assert_eq!(modules, layers().into_iter().collect());
}

#[test]
fn imports_point_down() {
    let layers = layers();
    for (path, layer, code) in sources() {
        let above: Vec<_> = layers.iter().take_while(|other| **other != layer).collect();
        for module in imports(&path, &code) {
            assert!(!above.contains(&&module), "src/{path} imports `{module}`, which is above it");
            let may_store = ["cli", "serve", "supervisor", "store"].contains(&layer.as_str());
            assert!(module != "store" || may_store, "src/{path} imports `store`");
        }
    }
}

#[test]
fn the_rules_do_no_io() {
    let io = Regex::new(r"\b(tokio|git2|rusqlite|rand|fs|net|process|env)::|::now\(").unwrap();
    for (path, _, code) in
        sources().into_iter().filter(|(_, layer, _)| ["workflow", "messages", "policy"].contains(&layer.as_str()))
    {
        assert_eq!(io.find(&code).map(|found| found.as_str()), None, "in src/{path}");
    }
}

/// The files that match the pattern, outside the given folders. Their own tests don't count.
fn strays(pattern: &str, homes: &[&str]) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found =
        sources().into_iter().filter(|(_, _, code)| pattern.is_match(code.split("#[cfg(test)]").next().unwrap()));
    let (at_home, strays): (Vec<_>, _) =
        found.map(|(path, ..)| path).partition(|path| homes.iter().any(|home| path.starts_with(home)));
    assert!(!at_home.is_empty(), "{pattern} matches nothing");
    strays
}

#[test]
fn only_git_knows_git2() {
    assert_eq!(strays(r"\bgit2\b", &["git/"]), [""; 0]);
}

#[test]
fn only_the_front_ends_word_errors_of_their_own() {
    let homes = ["cli/", "serve/", "messages/", "error/mod.rs"];
    assert_eq!(strays(r"Error::(wrong|refused)\(|Cause::Worded", &homes), [""; 0]);
}

#[test]
fn only_messages_and_the_front_ends_choose_a_language() {
    assert_eq!(
        strays(r"\b(tr|explain|say)! ?[({]", &["cli/", "serve/", "messages/", "language.rs", "config/language.rs"]),
        [""; 0]
    );
}

#[test]
fn only_one_folder_needs_linux() {
    let folder = "sandbox/bubblewrap/";
    assert_eq!(strays("(?i)bubblewrap|bwrap", &[folder, "sandbox/mod.rs", "error/sandbox.rs"]), [""; 0]);
    let calls = "os::linux|target_os|prctl|dumpable|death_signal|subreaper|sysinfo|pidfd|memfd|abstract_name|--reflink";
    assert_eq!(strays(calls, &[folder]), [""; 0]);
    // This does without it where there is none.
    assert_eq!(strays(r#""/(proc|sys)\b"#, &[folder, "cli/shutdown.rs"]), [""; 0]);
}

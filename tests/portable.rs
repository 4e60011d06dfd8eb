//! Keeps bubblewrap, and all else that needs Linux, in one folder.
#![cfg(test)]

use std::fs;
use std::path::Path;

use regex::Regex;

const LINUX_FOLDER: &str = "sandbox/bubblewrap/";

/// The source files outside that folder whose code, comments aside, matches the pattern.
fn files_with(pattern: &str) -> Vec<String> {
    let (src, pattern) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Regex::new(pattern).unwrap());
    let is_match = |line: &str| !line.trim_start().starts_with("//") && pattern.is_match(line);
    let files = ignore::WalkBuilder::new(&src).sort_by_file_path(Ord::cmp).build().flatten();
    files
        .filter(|file| file.path().extension().is_some_and(|end| end == "rs"))
        .filter(|file| fs::read_to_string(file.path()).unwrap().lines().any(is_match))
        .map(|file| file.path().strip_prefix(&src).unwrap().display().to_string())
        .filter(|path| !path.starts_with(LINUX_FOLDER))
        .collect()
}

#[test]
fn only_its_errors_and_its_parent_name_bubblewrap() {
    assert_eq!(files_with("(?i)bubblewrap|bwrap"), ["error/sandbox.rs", "sandbox/mod.rs"]);
}

#[test]
fn no_other_code_makes_a_call_that_only_linux_has() {
    let calls =
        "os::linux|prctl|dumpable|death_signal|subreaper|sysinfo|pidfd|memfd|abstract_name|tiocgptpeer|--reflink";
    assert_eq!(files_with(calls), [""; 0]);
}

#[test]
fn only_code_that_can_do_without_proc_reads_it() {
    let with_fallback = ["cli/shutdown.rs", "cli/view/pager.rs", "store/snapshot.rs", "supervisor/socket.rs"];
    let mut found = files_with(r#""/(proc|sys)\b|target_os"#);
    found.retain(|path| !with_fallback.contains(&path.as_str()));
    assert_eq!(found, [""; 0]);
}

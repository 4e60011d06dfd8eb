//! `read`, `grep` and `glob`, which must answer alike for a commit and for its checkout.

use std::fs::File;
use std::os::unix::fs::symlink;

use rolegate::files::{CommitFiles, Directory, FileSource, Query};
use rolegate::git::Repo;
use serde_json::{Value, json};
use support::World;

use crate::{OneFile, utf16};

fn world() -> World {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    world.write("app.rc", utf16("RATE 2\r\n", u16::to_le_bytes));
    for (link, target) in [("link.py", "lib/tax.py"), ("source", "lib"), ("loop", "loop")] {
        symlink(target, world.repo.join(link)).unwrap();
    }
    world.git(&["add", "."]);
    world.commit(&[
        (".gitignore", "*.log\nbuild/\n"),
        (".ignore", "lib\n"),
        (".github/ci.yml", "RATE: 1\n"),
        ("app/[id]/page.tsx", "RATE 3\n"),
        ("build/kept.log", "RATE 4\n"),
        ("image.bin", "RATE\0"),
        ("lib.txt", "RATE 5\n"),
        ("lib/tax.py", "RATE = 19\n"),
    ]);
    world
}

fn ask(source: &dyn FileSource, tool: &str, arguments: &Value) -> String {
    Query::from_call(tool, arguments)
        .unwrap()
        .unwrap()
        .answer(source)
        .map_or_else(|refusal| refusal, |output| output.text)
}

/// The commit's answer. The checkout's may only add advice to it.
fn on_both(world: &World, tool: &str, arguments: Value) -> String {
    let repo = Repo::discover(&world.repo).unwrap();
    let commit = CommitFiles::open(&repo, &repo.resolve("HEAD").unwrap().unwrap()).unwrap();
    let (answer, other) = (ask(&commit, tool, &arguments), ask(&Directory(world.repo.clone()), tool, &arguments));
    assert_eq!(other.split(" If it is an untracked").next().unwrap(), answer, "{tool} {arguments}");
    answer
}

#[test]
fn every_tracked_file_is_searched() {
    let world = world();
    let found = ".github/ci.yml:1:RATE: 1\napp.rc:1:RATE 2\napp/[id]/page.tsx:1:RATE 3\nbuild/kept.log:1:RATE 4\n\
                 lib.txt:1:RATE 5\nlib/tax.py:1:RATE = 19\n";
    assert_eq!(on_both(&world, "grep", json!({"pattern": "RATE"})), found);
    world.git(&["update-index", "--split-index"]);
    assert_eq!(on_both(&world, "glob", json!({"pattern": "**/*.log"})), "build/kept.log\n");
}

#[test]
fn each_tool_takes_each_spelling_of_a_path() {
    let world = world();
    for folder in ["lib", "./lib", "lib/", "/sandbox/work/lib", "app/../lib", "source", "l?b"] {
        let file = format!("{folder}/tax.py");
        for scope in [folder, &file] {
            assert_eq!(on_both(&world, "grep", json!({"pattern": "RATE", "path": scope})), "lib/tax.py:1:RATE = 19\n");
            assert_eq!(on_both(&world, "glob", json!({"pattern": scope})), "lib/tax.py\n");
        }
        assert_eq!(on_both(&world, "glob", json!({"pattern": "*.py", "path": folder})), "lib/tax.py\n");
    }
    for path in ["./lib/tax.py", "/sandbox/work/lib/tax.py", "app/../lib/tax.py", "source/tax.py", "link.py"] {
        assert_eq!(on_both(&world, "read", json!({"path": path})), "1\tRATE = 19\n");
    }
    assert_eq!(on_both(&world, "glob", json!({"pattern": "app/[id]/*.tsx"})), "app/[id]/page.tsx\n");
    assert_eq!(on_both(&world, "read", json!({"path": "loop"})), "loop leads through too many links.");
}

#[test]
fn no_file_is_told_apart_from_no_match() {
    let world = world();
    let grep = |path| on_both(&world, "grep", json!({"pattern": "nowhere", "path": path}));
    assert_eq!(grep("lib"), "No line matches.");
    assert_eq!(grep("li"), "There is no file at or under li.");
    assert_eq!(
        grep("*.tsx"),
        "No file matches *.tsx, so nothing was searched. `**/*.tsx` would look in subfolders too."
    );
    assert_eq!(grep("image.bin"), "No line matches.\n[1 of the files could not be searched. image.bin is binary.]");
    assert_eq!(on_both(&world, "glob", json!({"pattern": "lib/*.rs"})), "No file matches.");
    assert_eq!(on_both(&world, "glob", json!({"pattern": "src/*.rs"})), "There is no file at or under src/.");
}

#[test]
fn a_checkout_has_its_new_files_and_its_ignored_ones_only_by_name() {
    let world = world();
    world.write("../excludes", "/vendor/\n");
    world.git(&["config", "core.excludesFile", world.repo.with_file_name("excludes").to_str().unwrap()]);
    world.write(".git/info/exclude", "/.venv/\n");
    for path in ["lib/new.py", "run.log", "vendor/a.py", ".venv/b.py"] {
        world.write(path, "fresh\n");
    }
    std::fs::remove_file(world.repo.join("lib.txt")).unwrap();
    let grep = |path| ask(&Directory(world.repo.clone()), "grep", &json!({"pattern": "fresh", "path": path}));
    assert_eq!(grep("."), "lib/new.py:1:fresh\n");
    assert_eq!([grep("run.log"), grep("vendor/*.py")], ["run.log:1:fresh\n", "vendor/a.py:1:fresh\n"]);
}

#[test]
fn a_file_that_is_too_large_is_named() {
    let file = OneFile::new("one\n");
    File::create(file.0.path().join("huge")).unwrap().set_len(65 << 20).unwrap();
    let said = file.call("grep", json!({"pattern": "one", "path": "."})).unwrap();
    assert_eq!(said, "f:1:one\n\n[1 of the files could not be searched. huge is over the limit of 64 MiB.]");
}

#[test]
fn context_lines_are_shown_once_and_a_long_line_shows_its_match() {
    let file = OneFile::new("hit\na\nhit\nb\nc\nd\nhit");
    let said = file.call("grep", json!({"pattern": "hit", "context": 1})).unwrap();
    assert_eq!(said, "f:1:hit\nf-2-a\nf:3:hit\nf-4-b\n--\nf-6-d\nf:7:hit\n");
    let said = OneFile::new(format!("{0}hit{0}", "é".repeat(5_000))).call("grep", json!({"pattern": "hit"})).unwrap();
    assert!(said.contains("éhité") && said.len() < 600 && said.lines().count() == 1, "{said}");
}

#[test]
fn a_long_file_says_where_to_go_on() {
    let file = OneFile::new("a line\n".repeat(10_000));
    let page = file.call("read", json!({})).unwrap();
    let shown = page.lines().count() - 1;
    assert!(page.ends_with(&format!("[{} more lines were cut. Go on with offset {}.]", 10_000 - shown, shown + 1)));
    assert_eq!(file.call("read", json!({"offset": 10_000})).unwrap(), "10000\ta line\n");
}

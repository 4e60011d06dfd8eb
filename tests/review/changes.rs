//! Naming a change, and comparing two.

use rolegate::git::Repo;
use rolegate::git::change::ChangedFile;
use rolegate::workflow::Commit;

use super::*;

fn reviewed(world: &World, options: &[&str]) -> Value {
    world.rolegate(&[&["review", "--format", "json"], options].concat()).exits(0).json()["coverage"]["reviewed"].clone()
}

#[test]
fn a_range_starts_at_the_merge_base_and_a_commit_at_its_first_parent() {
    let world = world();
    let root = world.tip("HEAD");
    world.git(&["checkout", "-q", "-b", "topic"]);
    world.commit(&[("topic.py", "t = 1\n")]);
    world.git(&["checkout", "-q", "main"]);
    world.commit(&[("later.py", "m = 1\n")]);
    assert_eq!(reviewed(&world, &["--from", "main", "--to", "topic"]), json!(["topic.py"]));
    assert_eq!(reviewed(&world, &["--commit", &root]), json!(["README.md", "shop.py"]));
    world.git(&["merge", "-q", "--no-ff", "-m", "Bring in the topic", "topic"]);
    assert_eq!(reviewed(&world, &["--commit", "HEAD"]), json!(["topic.py"]));
    assert!(shown(&world, "Bring in the topic"));
    world.rolegate(&["review", "--from", "no-such"]).exits(2).says("`no-such` names no commit");
    world.rolegate(&["review", "--post"]).exits(2).says("--pr");
}

#[test]
fn a_shallow_clones_oldest_commit_is_not_taken_for_a_root() {
    let mut world = changed(&[], &[("a.py", "a = 1\n")]);
    let clone = world.root.join("clone");
    world.git(&["clone", "-q", "--depth", "1", &format!("file://{}", world.repo.display()), clone.to_str().unwrap()]);
    world.repo = clone;
    review(&world, &[]).exits(2).says("--deepen");
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    let before = [("AGENTS.md", "@[r].md"), ("[r].md", "marker-rules"), ("a.py", "marker_old = 1\n")];
    let mut world = changed(&before, &[("a.py", "a = 2\n")]);
    world.commit(&[("AGENTS.md", "Later"), ("[r].md", "Later too"), ("a.py", "a = 3\n")]);
    world.git(&["config", "uploadpack.allowFilter", "true"]);
    world.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}", world.repo.display()), "../clone"]);
    world.repo = world.root.join("clone");
    assert_eq!(reviewed(&world, &["--commit", "HEAD^"]), json!(["a.py"]));
    assert!(shown(&world, "-marker_old") && shown(&world, "marker-rules"));
}

#[test]
fn a_repository_with_sha256_ids_is_reviewed_too() {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    std::fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.git(&["init", "-q", "--object-format=sha256"]);
    world.commit(&[(".gitattributes", "b.py linguist-generated\n"), ("a.py", "a = 1\n")]);
    world.write("a.py", "a = 2\n");
    world.write("b.py", "b = 2\n");
    assert_eq!(reviewed(&world, &[]), json!(["a.py"]));
}

#[test]
fn uncommitted_work_is_read_and_left_exactly_as_it_was() {
    let world = changed(&[], &[(".gitignore", "ignored.py\n"), ("gone.py", "g = 1\n")]);
    for path in ["shop.py", "staged.py", "new folder/untracked.py", "ignored.py"] {
        world.write(path, format!("name = '{path}'\n"));
    }
    world.git(&["add", "staged.py"]);
    world.git(&["update-index", "--split-index"]);
    world.git(&["init", "-q", "nested"]);
    std::fs::remove_file(world.repo.join("gone.py")).unwrap();
    let state = || (std::fs::read(world.repo.join(".git/index")).unwrap(), world.git(&["for-each-ref"]));
    let before = state();
    assert_eq!(reviewed(&world, &[]), json!(["gone.py", "new folder/untracked.py", "shop.py", "staged.py"]));
    assert_eq!(state(), before);
}

#[test]
fn a_repository_with_no_commit_can_be_reviewed() {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    world.rolegate(&["review"]).exits(0).says("There is nothing to review.");
    world.write("first.py", "f = 1\n");
    assert_eq!(reviewed(&world, &[]), json!(["first.py"]));
}

#[test]
fn a_new_file_that_looks_like_a_secret_reaches_neither_the_prompt_nor_a_tool() {
    let world = world();
    for path in [".env", "staged.pem", "meant.key"] {
        world.write(path, "TOKEN=marker_secret\n");
    }
    world.git(&["add", "staged.pem"]);
    world.git(&["add", "--intent-to-add", "meant.key"]);
    world.write("app.py", "a = 1\n");
    for command in ["review", "scan"] {
        let prying = [
            ("read", json!({"path": ".env"})),
            ("diff", json!({"path": ".env"})),
            ("grep", json!({"pattern": "TOKEN"})),
        ];
        world.model.queue(Role::Reviewer, prying.map(|(tool, arguments)| Reply::call(tool, arguments)));
        let verdict = world.rolegate(&[command, "--format", "json"]).exits(0).json();
        assert_eq!(column(&verdict["coverage"]["skipped"], "path"), json!([".env", "meant.key", "staged.pem"]));
    }
    assert!(shown(&world, "No line matches.") && !shown(&world, "marker_secret"));
}

#[test]
fn a_change_is_the_same_on_another_base_unless_its_own_lines_or_modes_differ() {
    let world = world();
    let repo = Repo::discover(&world.repo).unwrap();
    let commit = |files: &[(&str, &str)]| world.commit(files).parse::<Commit>().unwrap();
    let first = (commit(&[("a.txt", "a\nb\n"), ("b.bin", "\0")]), commit(&[("a.txt", "a\nc\nd\n"), ("b.bin", "\0x")]));
    let is_same = |text, binary| {
        let other =
            (commit(&[("a.txt", "top\nz\nb\n"), ("b.bin", "\0")]), commit(&[("a.txt", text), ("b.bin", binary)]));
        repo.is_same_change((&first.0, &first.1), (&other.0, &other.1)).unwrap()
    };
    assert!(is_same("top\nz\nc\nd\n", "\0x"));
    assert!(!is_same("top\nz\nc\n d\n", "\0x") && !is_same("top\nz\nc\nd\n", "\0y"));

    world.git(&["checkout", "-q", first.1.as_str()]);
    world.git(&["update-index", "--chmod=+x", "a.txt"]);
    assert!(!repo.is_same_change((&first.0, &first.1), (&first.0, &commit(&[]))).unwrap());

    let file = |path: &str, added, removed| ChangedFile { path: path.into(), added, removed };
    assert_eq!(repo.changed_files(&first.0, &first.1).unwrap(), [file("a.txt", 2, 1), file("b.bin", 0, 0)]);
    assert_eq!(
        repo.patch(&first.0, &first.1).unwrap().trim_end(),
        world.git(&["diff", first.0.as_str(), first.1.as_str()])
    );
}

#[test]
fn a_secret_that_is_typed_into_a_tracked_file_is_not_sent() {
    let world = changed(&[], &[(".env", "TOKEN=\n"), ("staged.env", "TOKEN=\n"), ("same.env", "A=1\n")]);
    world.write(".env", "TOKEN=marker_secret\n");
    world.write("staged.env", "TOKEN=marker_secret\n");
    world.git(&["add", "staged.env"]);
    world.write("same.env", "A=1\n");
    world.write("app.py", "a = 1\n");
    for command in ["review", "scan"] {
        world.model.queue(Role::Reviewer, [Reply::call("grep", json!({"pattern": "TOKEN"}))]);
        let coverage = &world.rolegate(&[command, "--format", "json"]).exits(0).json()["coverage"];
        assert_eq!(column(&coverage["skipped"], "path"), json!([".env", "staged.env"]));
        assert!(!coverage["reviewed"].as_array().unwrap().contains(&json!(".env")));
    }
    assert!(shown(&world, "TOKEN=") && !shown(&world, "marker_secret"));
}

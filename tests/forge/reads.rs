//! Reads of the repository whose results are stored, or shown to a model.

use rolegate::files::{CommitFiles, FileSource};
use rolegate::git::{self, Repo};

use crate::rig::world;

#[test]
fn a_change_keeps_the_digest_that_older_logs_have_for_it() {
    let world = world();
    world.commit(&[("a.txt", "same\none\n")]);
    world.commit(&[("a.txt", "same\ntwo\n"), ("b.bin", "\0")]);
    let [from, to] = ["HEAD~", "HEAD"].map(|revision| world.tip(revision).parse().unwrap());
    let digest = Repo::discover(&world.repo).unwrap().change_digest(&from, &to).unwrap();
    assert_eq!(digest, "e550e754b0fd5e7609de5f25b06cf181b5008ca153fcea5606f277e6d4186f11");
}

#[test]
fn a_read_at_a_commit_says_why_it_has_no_file() {
    let world = world();
    world.commit(&[("src/a.txt", "one\n")]);
    let files = CommitFiles::open(&Repo::discover(&world.repo).unwrap(), &world.tip("HEAD").parse().unwrap()).unwrap();
    assert_eq!(files.bytes("./src/a.txt").unwrap(), b"one\n");
    assert_eq!(files.bytes("src").unwrap_err(), "src is not a file. `glob` lists a folder.");
    assert_eq!(files.bytes("b").unwrap_err(), "Could not read b: the path 'b' does not exist in the given tree.");
}

#[test]
fn a_branch_name_is_one_that_git_takes() {
    assert_eq!(["pm/one", "a..b", "a b", "a\0b", ""].map(git::is_branch_name), [true, false, false, false, false]);
}

#[test]
fn a_folder_whose_name_is_not_utf_8_hides_no_other_file() {
    let world = world();
    let add = r"mkdir $(printf 'caf\351') && (cd caf* && touch menu) && git add . && git commit -qm Latin-1";
    assert!(world.command("sh").args(["-c", add]).status().unwrap().success());
    let entries = Repo::discover(&world.repo).unwrap().entries_at(&world.tip("HEAD").parse().unwrap()).unwrap();
    assert!(entries.contains_key("shop.py") && entries.contains_key("caf\u{fffd}/menu"), "{entries:?}");
}

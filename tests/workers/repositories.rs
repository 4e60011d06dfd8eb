//! What travels to a worker's mirror, and what does not travel twice.

use support::tool;

use super::*;
use crate::latch::Latch;

fn noise(bytes: usize) -> String {
    hex::encode(Vec::from_iter((0..bytes).map(|_| rand::random::<u8>())))
}

#[test]
fn the_history_is_stored_once_and_later_tasks_send_only_what_is_new() {
    let ((world, fleet), latch) = (world(), Latch::new());
    let stored = || files_under(&fleet.store()).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    let first = fleet.worker("first", 1);
    world.commit(&[("large", &noise(1_000_000))]);
    let task = world.ready("One", &["touch a"]);
    world.rolegate(&["merge", &task]).exits(0);
    let history = stored();
    assert!(history > 1_000_000);

    drop(first);
    world.git(&["tag", "-am", "Later", "v2"]);
    let _new = fleet.worker_with("new", 1, &latch.settings());
    add(&world, [bash(&format!("touch b; git describe; ls a large; {}", latch.command()))]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    assert!(stored() - history < history / 100, "{}", stored());
    latch.open();
    assert!(running.ends_well());
    assert!(results(&world).last().unwrap().starts_with("v2\na\nlarge"));

    world.rolegate(&["gc", "--older-than", "1ms"]).exits(0).says("Removed the history for new workers");
    world.ready("Three", &["touch c"]);
    assert_eq!(stored(), 0, "a worker with a mirror needs no history");
}

#[test]
fn a_mirror_follows_a_clone_that_is_deepened_rewritten_or_untagged() {
    let (mut world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    world.commit(&[("second", "")]);
    world.git(&["clone", "-q", "--depth=1", &format!("file://{}", world.repo.display()), "../shallow"]);
    world.repo = world.root.join("shallow");
    let seen = |title: &str| {
        world.ready(title, &["touch a; git rev-list --count HEAD; git tag"]);
        results(&world).pop().unwrap().replace("\nattempt-2-done", "").trim().replace('\n', " ")
    };
    world.git(&["tag", "old"]);
    assert_eq!(seen("Shallow"), "1 old");
    world.git(&["fetch", "-q", "--unshallow"]);
    assert_eq!(seen("Deep"), "2 old");
    world.git(&["tag", "-d", "old"]);
    world.git(&["commit", "-q", "--amend", "-m", "Rewritten"]);
    assert_eq!(seen("Rewritten"), "2");
}

#[test]
fn lfs_files_go_both_ways() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    world.command(tool("git-lfs")).args(["install", "--local", "--skip-repo"]).output().unwrap();
    world.commit(&[(".gitattributes", "*.bin filter=lfs -text\n"), ("old.bin", "old words")]);
    let task = world.ready("Work", &["tr a-z A-Z < old.bin > new.bin"]);
    world.rolegate(&["merge", &task]).exits(0);
    assert!(world.git(&["show", "main:new.bin"]).contains("oid sha256:"));
    assert_eq!(world.read("new.bin"), "OLD WORDS");
}

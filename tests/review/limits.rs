//! What is too large is refused before any model is called.

use super::*;

/// Commits one text under many names, without writing them to disk.
fn commit_copies(world: &World, text: &str, names: impl Iterator<Item = String>) {
    world.write("copied", text);
    let id = world.git(&["hash-object", "-w", "copied"]);
    let entries: Vec<_> = names.map(|name| format!("100644,{id},{name}")).collect();
    for some in entries.chunks(2_000) {
        let options = some.iter().flat_map(|entry| ["--cacheinfo", entry]);
        world.git(&["update-index", "--add"].into_iter().chain(options).collect::<Vec<_>>());
    }
    world.git(&["commit", "-q", "-m", "Add copies"]);
}

#[test]
fn too_many_files_are_refused_but_skipped_ones_do_not_count() {
    let world = changed(&[], &[(".pm/config.toml", "skip = ['vendor/']")]);
    let names = |folder| (0..10_001).map(move |number| format!("{folder}/{number}.py"));
    commit_copies(&world, "a = 1\n", names("vendor"));
    assert_eq!(verdict(&world, 0)["coverage"]["skipped"].as_array().unwrap().len(), 10_001);
    commit_copies(&world, "a = 1\n", names("src"));
    review(&world, &[]).exits(2).says("limit of 10,000 files");
    assert!(world.model.requests().is_empty());
}

#[test]
fn too_much_text_is_refused() {
    let world = world();
    commit_copies(&world, &"a".repeat(9 << 20), (0..4).map(|number| format!("{number}.txt")));
    review(&world, &[]).exits(2).says("limit of 32 MiB of text");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_file_of_too_many_lines_fails() {
    let world = changed(&[], &[("a.txt", &"\n".repeat(500_001))]);
    review(&world, &[]).exits(1).says("500,000 lines");
}

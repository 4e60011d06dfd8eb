//! Whole files.

use super::*;

fn scan(world: &World, options: &[&str]) -> Outcome {
    world.rolegate(&[&["scan", "--format", "json"], options].concat())
}

#[test]
fn paths_are_given_from_the_current_directory() {
    let mut world = changed(&[], &[("lib/b.py", BILLING), ("library/c.py", "c = 1\n"), (".gitignore", "built/\n")]);
    world.write("built/d.py", "d = 1\n");
    finds(&world, |_| vec![finding("lib/b.py", "check_owner(a)", "P1", "Ignored")]);
    world.repo.push("lib");
    let verdict = scan(&world, &[".", "../shop.py"]).exits(1).json();
    assert_eq!(
        (&verdict["coverage"]["reviewed"], column(&verdict["blockers"], "line")),
        (&json!(["lib/b.py", "shop.py"]), json!([7]))
    );
    scan(&world, &["missing"]).exits(2).says("Could not scan missing");
    scan(&world, &["../built"]).exits(2).says("nothing to scan in built");
    scan(&world, &["../.."]).exits(2).says("outside this repository");
}

#[test]
fn a_scan_that_runs_out_of_tokens_goes_on_where_it_stopped() {
    let world = changed(&[], &[("a/one.py", &filler("one", 2_000)), ("b/two.py", &filler("two", 1_900))]);
    finds(&world, |request| {
        Vec::from_iter(request.text().contains("+one_7 ").then(|| finding("a/one.py", "one_7 =", "P1", "Wrong")))
    });
    world
        .model
        .script(|request| (request.role() == Role::FactCheck).then(|| Reply::call("discard", json!({"ids": []}))));
    let limited = || scan(&world, &["a", "b", "--max-tokens", "15000"]).exits(1).json();
    let first = limited();
    assert_eq!(first["coverage"]["reviewed"], json!(["a/one.py"]));
    assert!(first["coverage"]["failed"][0]["reason"].as_str().unwrap().contains("--max-tokens"));

    let second = limited();
    assert_eq!(
        (&second["coverage"]["reviewed"], column(&second["blockers"], "line")),
        (&json!(["a/one.py", "b/two.py"]), json!([8]))
    );
    assert_eq!(world.model.requests_of(Role::Reviewer).len(), 2, "two packs, and neither twice");
    scan(&world, &["a", "b"]).exits(1);
    assert_eq!(world.model.requests_of(Role::Reviewer).len(), 4, "a finished scan starts afresh");
}

#[test]
fn a_file_that_changed_meanwhile_is_read_again() {
    let world = changed(&[], &[("login.py", &filler("one", 40))]);
    scan(&world, &["login.py", "--max-tokens", "1"]).exits(1);
    world.write("login.py", filler("mended", 40));
    scan(&world, &["login.py"]).exits(0);
    assert_eq!(world.model.requests_of(Role::Reviewer).iter().filter(|one| one.text().contains("mended_0")).count(), 2);
}

#[test]
fn the_merging_and_the_summary_can_each_be_turned_off() {
    let steps = |options: &[&str]| {
        let world = changed(&[], &[("one.py", &filler("one", 60))]);
        finds(&world, |_| vec![finding("one.py", "one_7 =", "P1", "marker-fault"); 2]);
        world.model.script(|request| {
            (request.tools().is_empty() && request.text().contains("marker-fault")).then(|| Reply::text("In sum"))
        });
        let verdict = scan(&world, options).exits(1).json();
        [verdict["blockers"].as_array().unwrap().len() == 1, verdict["summary"] == "In sum"]
    };
    assert_eq!(steps(&[]), [true, true]);
    assert_eq!(steps(&["--no-merge"]), [false, true]);
    assert_eq!(steps(&["--no-summary"]), [true, false]);
}

#[test]
fn a_scan_follows_the_skip_list_on_disk() {
    let world = world();
    world.write(".pm/config.toml", "skip = ['*.md', '.pm/']");
    assert_eq!(scan(&world, &[]).exits(0).json()["coverage"]["reviewed"], json!(["shop.py"]));
}

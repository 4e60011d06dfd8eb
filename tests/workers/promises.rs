//! What a worker is given, and what it may reach.

use base64::prelude::{BASE64_STANDARD, Engine};
use support::KEY;

use super::*;
use crate::latch::Latch;

/// As it is, and in base64 at each of the three offsets.
fn holds(bytes: &[u8], secret: &str) -> bool {
    let encoded = |skipped: usize| BASE64_STANDARD.encode(&secret.as_bytes()[skipped..][..15]);
    let text = String::from_utf8_lossy(bytes);
    [secret.into(), encoded(0), encoded(1), encoded(2)].iter().any(|form| text.contains(form))
}

#[test]
fn no_key_reaches_a_worker_temporal_or_the_store_and_no_variable_reaches_temporal() {
    const OWN: &str = "the-projects-own-secret";
    let (temporal, latch) = (Temporal::start(), Latch::new());
    let (mut world, fleet) = world_on(&temporal, "[sandbox]\ncopy = ['.env']\npass_env = ['MODEL_KEY', 'OWN']");
    let worker = fleet.worker_with("one", 1, &latch.settings());
    world.env.insert("OWN".into(), OWN.into());
    for path in [".env", ".git/hooks/notes", ".git/info/exclude", "../given.txt"] {
        world.write(path, format!("KEY={KEY}\n"));
    }
    world.git(&["config", "hooks.key", KEY]);
    let look = format!("echo in-$((1+1))-output $MODEL_KEY; cat .env; test $OWN; {}", latch.command());
    world.model.queue(Role::Developer, [bash(&look), bash("touch a"), submit()]);
    world.add_with("Work", &[], &["--attach", "../given.txt"]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    let found = |folder: &Path, secret| {
        files_under(folder).iter().any(|file| holds(&fs::read(file).unwrap_or_default(), secret))
    };
    assert!(found(&fleet.store(), OWN) && found(&worker.home, "[masked by rolegate: MODEL_KEY]"));
    assert!(!found(&fleet.store(), KEY) && !found(&worker.home, KEY));

    latch.open();
    assert!(running.ends_well());
    assert!(found(&temporal.folder(), "in-2-output [masked") && !found(&temporal.folder(), KEY));
    assert!(!found(&temporal.folder(), OWN) && !found(&fleet.store(), OWN));
}

#[test]
fn a_key_that_the_user_left_in_a_tasks_files_stays_here_until_it_is_removed() {
    let (world, fleet) = world();
    let worker = fleet.worker("one", 1);
    world.model.queue(Role::Developer, [bash("touch a"), Reply::call("ask", json!({"question": "Which?"})), submit()]);
    let task = world.add("Work", &[]);
    world.rolegate(&["run"]);
    world.rolegate_with_input(&["shell", &task], &format!("echo {KEY} > notes")).exits(0);
    world.rolegate(&["answer", &task, "That one."]).says("notes holds the value of MODEL_KEY");
    world.rolegate_with_input(&["shell", &task], "echo none > notes").exits(0);
    world.rolegate(&["retry", &task]).exits(0);
    assert_eq!(changed_files(&world, &task), "a notes");
    let mirrors = worker.home.join(".local/state/rolegate/workers/one/mirrors");
    let mirror = fs::read_dir(mirrors).unwrap().next().unwrap().unwrap().path().join("repository");
    let mut list = world.command("git");
    let objects =
        list.current_dir(mirror).args(["cat-file", "--batch-all-objects", "--batch"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&objects).contains("\nnone\n") && !holds(&objects, KEY));
}

#[test]
fn a_key_that_a_command_prints_on_a_worker_is_masked_here() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    world.commit(&[("committed", KEY), (".pm/config.toml", "checks = ['cat committed']")]);
    world.ready("Work", &["cat committed; touch a"]);
    let log = world.rolegate(&["log", "--json"]).says("[masked by rolegate: MODEL_KEY]");
    assert!(!log.stdout.contains(KEY) && !results(&world)[0].contains(KEY));
}

#[test]
fn the_worker_keeps_hosts_closed_until_the_user_allows_one() {
    let ((world, mut fleet), [proxy, latch]) = (world(), [Latch::new(), Latch::new()]);
    // It stands for the outside.
    fleet.env.insert("http_proxy".into(), proxy.url());
    proxy.open();
    let _worker = fleet.worker_with("one", 1, &latch.settings());
    let fetch = || bash("touch a; curl -sS http://wanted.invalid/");
    let task = add(&world, [fetch(), bash(&latch.command()), fetch()]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    assert_eq!((&world.task(&task)["refused_hosts"], proxy.calls()), (&json!(["wanted.invalid"]), 0));
    world.rolegate(&["allow", &task, "wanted.invalid", "--detach"]).exits(0);
    latch.open();
    assert!(running.ends_well());
    let told = results(&world);
    assert!(told[0].contains("may not reach wanted.invalid") && told[2] == "latch-passed", "{told:?}");
}

#[test]
fn a_supervisor_opens_none_of_a_workers_ports_or_folders_and_cannot_undo_its_offline() {
    let (proxy, (world, mut fleet)) = (Latch::new(), world());
    proxy.open();
    world.write("../private/file", "private-words");
    let private = world.root.join("private").display().to_string();
    world.configure(&format!(
        "{}{}\nmounts = ['{private}']\nhosts = ['wanted.invalid']",
        fleet.table,
        proxy.settings()
    ));
    fleet.env.insert("http_proxy".into(), proxy.url());
    let _worker = fleet.worker_with("one", 1, "[sandbox]\noffline = true");
    world.ready(
        "Work",
        &[&format!("touch a; cat {private}/file; {}; curl -sS http://wanted.invalid/", proxy.command())],
    );
    assert!(!results(&world)[0].contains("private-words") && proxy.calls() == 0);
}

#[test]
fn an_object_that_was_changed_in_the_store_is_refused() {
    let (world, fleet) = world();
    let first = fleet.worker("first", 1);
    world.ready("One", &["touch a"]);
    drop(first);
    let history = &files_under(&fleet.store())[0];
    fs::write(history, "Not the history").unwrap();
    let _second = fleet.worker("second", 1);
    let task = world.add("Two", &["touch b"]);
    let mut running = world.start(&["run"]);
    until_waiting(&world, &task, "does not have the content that it is named for");
    fs::remove_file(history).unwrap();
    assert!(running.ends_well());
    assert_eq!(changed_files(&world, &task), "b");
}

#[test]
fn a_developer_that_edits_by_itself_is_refused_before_it_is_paid() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    let settings = fs::read_to_string(world.config_file()).unwrap();
    fs::write(
        world.config_file(),
        settings.replace("[agents.a]\n", "[agents.a]\nkind = 'command'\ncommand = ['true']\n"),
    )
    .unwrap();
    world.add("Work", &[]);
    world.rolegate(&["run"]).says("edits files by itself");
    assert!(world.model.requests().is_empty());
    world.rolegate(&["doctor"]).exits(1).says("FAILED  developer `a`");
}

#[test]
fn the_developer_is_told_of_the_network_that_its_worker_gives_it() {
    for (settings, told) in [("", "reaches only mine.invalid"), ("offline = true", "reaches no host")] {
        let (world, fleet) = world();
        let _worker = fleet.worker_with("one", 1, &format!("[sandbox]\nhosts = ['mine.invalid']\n{settings}"));
        world.ready("Work", &["touch a"]);
        assert!(world.model.was_shown(Role::Developer, told));
    }
}

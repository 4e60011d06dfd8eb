//! The work as it happens, from another process.

use support::KEY;

use super::*;

const UNTIL_GO: &str = "until test -e go; do sleep 0.05; done";

fn go(world: &World, task: &str) {
    fs::write(format!("{}/go", world.task(task)["worktree"].as_str().unwrap()), "").unwrap();
}

fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{part} in:\n{text}")).1);
}

#[test]
fn it_follows_each_role_across_supervisors_and_ends_with_the_work() {
    let world = world();
    set(&world, json!({"setup": ["echo set-$((1+1))"], "checks": ["echo checked-$((1+2))"]}));
    let task = world.add("Work", &[]);
    let (start, end) = KEY.split_at(9);
    let key = format!(r"printf %s {start}; sleep 0.3; printf '%s \a\n' {end}");
    let read = Reply::call("read", json!({"path": "missing.txt"}));
    let first = bash(&format!("echo first-$((2+2)); {UNTIL_GO}"));
    world.model.queue(Role::Developer, [first, bash(&format!("touch a; {key}; exit 3")), read, submit()]);
    world.model.queue(Role::Reviewer, [bash("echo reviewed-$((2+3))")]);

    let mut watching = world.start(&["watch", &task]);
    until_printed(&world, "Nothing is running");
    assert!(world.model.requests().is_empty());
    let silent = || {
        let mut run = world.command(env!("CARGO_BIN_EXE_rolegate"));
        support::Background(run.arg("run").stdout(std::process::Stdio::null()).spawn().unwrap())
    };
    let supervisor = silent();
    until_printed(&world, "first-4");
    let late = world.start(&["watch"]);
    until("the late watcher", || world.background_output().matches("first-4").count() == 2);
    drop((late, supervisor));

    let _supervisor = silent();
    assert!(watching.0.wait().unwrap().success());
    let printed = world.background_output();
    let developer = ["running: touch a", "[masked by rolegate: ", r"\u{7}", "[exit status 3]", "read missing.txt"];
    let rest = ["setting up: echo", "set-2", "checking: echo", "checked-3", "reviewed-5", "is ready"];
    assert_in_order(&printed, &[&developer[..], &rest].concat());
    assert!(!printed.contains(KEY) && !world.rolegate(&["log", "--json"]).stdout.contains("first-4"));
}

#[test]
fn a_flood_is_thinned_out_and_its_end_is_shown() {
    let world = world();
    let task = world.add("Work", &[]);
    let flood = format!("echo wait-$((1+1)); {UNTIL_GO}; yes flood | head -c 30000000; echo end-$((1+1))");
    world.model.queue(Role::Developer, [bash(&flood), submit()]);
    let (mut watching, _run) = (world.start(&["watch", &task]), world.start(&["run"]));
    until_printed(&world, "wait-2");
    go(&world, &task);
    assert!(watching.0.wait().unwrap().success());
    assert_in_order(&world.background_output(), &["bytes cut", "end-2"]);
}

#[test]
fn a_refused_host_shows_at_once_and_allow_opens_it_for_the_running_sandbox() {
    let mut world = world();
    // The user's own proxy answers for every host, so nothing leaves this machine.
    let proxy = support::Server::start(axum::Router::new().fallback(async || "from-the-host"));
    world.env.extend([("http_proxy".into(), proxy.url()), ("no_proxy".into(), "127.0.0.1".into())]);
    let task = world.add("Fetch", &[]);
    let fetch = "until curl -sf http://files.invalid/; do sleep 0.1; done; touch a";
    world.model.queue(Role::Developer, [bash(fetch), submit()]);
    let _run = world.start(&["run"]);
    until_printed(&world, "the sandbox refused files.invalid");
    world.rolegate(&["allow", &task]).exits(0);
    world.expect(&task, "ready");
    assert_eq!((results(&world), count(&world, "hosts_refused")), (vec!["from-the-host".into()], 1));
}

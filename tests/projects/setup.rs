//! A developer reads while its setup runs, and is told the truth about it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use support::{Server, until};

use super::*;

/// A command that waits while the flag is up, and the flag. The developer's first result takes it down.
fn wait_for_a_first_result(world: &World) -> (Server, String, Arc<AtomicBool>) {
    let is_held = Arc::new(AtomicBool::new(false));
    let (asked, cleared) = (is_held.clone(), is_held.clone());
    let server = Server::start(Router::new().fallback(move || async move { asked.load(Ordering::SeqCst).to_string() }));
    let port = server.address.port();
    world.configure(&format!("[sandbox]\nhost_ports = [{port}]"));
    world.model.script(move |request| {
        cleared.fetch_and(request.result().is_none(), Ordering::SeqCst);
        None
    });
    let is_free = format!(r"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET / HTTP/1.0\r\n\r\n' >&3; grep -q false <&3");
    (server, format!("until {is_free} || {{ ((SECONDS > 60)) && exit 1; }}; do sleep 0.05; done"), is_held)
}

fn read() -> Reply {
    Reply::call("read", json!({"path": "shop.py"}))
}

#[test]
fn after_doctor_a_developer_reads_during_setup_on_a_moved_base_too_and_its_commands_wait() {
    let world = world();
    world.model.queue(Role::Developer, [read(), bash("cp installed copy"), submit()]);
    let (_server, wait, is_held) = wait_for_a_first_result(&world);
    set(&world, json!({"setup": [wait, "sleep 0.3; echo library > installed"]}));
    world.rolegate(&["doctor"]);
    world.commit(&[("moved.txt", "x")]);
    is_held.store(true, Ordering::SeqCst);
    let task = world.add("Use it", &[]);
    world.rolegate(&["run"]).exits(0);
    let head = world.expect(&task, "ready")["head"].as_str().unwrap().to_owned();
    assert_eq!(world.git(&["diff", "--name-only", "main", &head]), "copy");
}

#[test]
fn a_setup_that_breaks_on_a_later_base_ends_the_turn_and_the_next_try_pays_no_model() {
    let world = world();
    set(&world, json!({"setup": ["test ! -e broken"]}));
    world.ready("First", &["touch a"]);
    world.commit(&[("broken", "")]);
    let task = run(&world, "Second", [bash("touch b"), submit()]);
    assert!(waiting_for(&world, &task).contains("test ! -e broken"));
    let paid = world.model.requests().len();
    world.rolegate(&["retry", "2"]);
    assert!(waiting_for(&world, &task).contains("test ! -e broken"));
    assert_eq!((world.model.requests().len(), count(&world, "submitted")), (paid, 1));
}

#[test]
fn a_developer_whose_own_change_broke_setup_is_told_before_its_first_command() {
    let world = world();
    set(&world, json!({"setup": ["! cat broken"], "services": ["true"]}));
    let ask = Reply::call("ask", json!({"question": "Go on?"}));
    let mend = || bash("rm broken; touch a");
    let task = run(&world, "Break it", [bash("echo bad-$((1+1)) > broken"), ask, mend(), mend(), submit()]);
    world.rolegate(&["answer", "1", "Yes"]).exits(0);
    world.expect(&task, "ready");
    assert!(results(&world).iter().any(|result| result.contains("`setup` failed") && result.contains("bad-2")));
}

#[test]
fn the_prompt_says_what_was_installed_and_what_is_open() {
    let world = world();
    world.ready("First", &["touch a"]);
    let today = jiff::ZonedDateTime::now().date().year().to_string();
    for fact in ["none of its dependencies were installed", "reaches no host", std::env::consts::ARCH, &today] {
        assert!(world.model.was_shown(Role::Developer, fact), "{fact}");
    }
    world.configure("[sandbox]\nhosts = ['api.shop.test']\nhost_ports = [5432]");
    set(&world, json!({"setup": ["echo installing"]}));
    world.ready("Second", &["touch b"]);
    let second = world.model.requests_of(Role::Developer).pop().unwrap().text();
    for fact in ["echo installing", "reaches only api.shop.test", "outside the sandbox: 5432"] {
        assert!(second.contains(fact), "{fact}");
    }
    assert!(!second.contains("none of its dependencies were installed"));
}

fn changes(world: &World, task: &str) -> String {
    let head = world.expect(task, "ready")["head"].as_str().unwrap().to_owned();
    world.git(&["diff", "--name-status", "--no-renames", "main", &head]).replace(['\t', '\n'], " ")
}

#[test]
fn what_setup_does_stays_out_and_what_the_developer_does_beside_it_goes_in() {
    let world = world();
    world.commit(&[("a.lock", "1\n"), ("b.lock", "1\n"), ("c.lock", "1\n"), ("gone", ""), (".gitignore", "*.log\n")]);
    let make = "mkdir -p types build; touch types/made config.json; rm -f gone; echo more | tee -a *.lock";
    // With a service, it runs again at the second turn.
    set(&world, json!({"setup": [make], "services": ["true"]}));
    let write = |path| Reply::call("write", json!({"path": path, "content": "own"}));
    let ask = Reply::call("ask", json!({"question": "Go on?"}));
    let work = bash("touch types/own build/program; echo own >> b.lock; git add c.lock");
    let task = run(&world, "Work", [write("config.json"), write("a.log"), ask, work, submit()]);
    world.rolegate(&["answer", &task, "Yes"]).exits(0);
    assert_eq!(changes(&world, &task), "M b.lock M c.lock A config.json A types/own");
    let results = results(&world);
    assert!(!results[0].contains("ignores") && results[1].contains("Git ignores this file"), "{results:?}");
}

#[test]
fn what_an_interrupted_setup_did_stays_out_too() {
    let world = world();
    let (_server, wait, is_held) = wait_for_a_first_result(&world);
    set(&world, json!({"setup": [format!("mkdir -p out; touch out/made; echo more >> README.md; {wait}")]}));
    world.ready("First", &["touch a"]);
    is_held.store(true, Ordering::SeqCst);
    let task = world.add("Second", &["touch b"]);
    let running = world.start(&["run"]);
    let worktree = || world.task(&task)["worktree"].as_str().map(std::path::PathBuf::from);
    until("setup to begin", || worktree().is_some_and(|path| path.join("out/made").exists()));
    drop(running);
    is_held.store(false, Ordering::SeqCst);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(changes(&world, &task), "A b");
}

//! Each sandbox that runs code has services of its own.

use super::*;

/// It is busy for a while before it listens, as a database is, and it serves what is in /tmp/data.
const SERVER: &str = "mkdir -p /tmp/data; for i in $(seq 200); do /bin/true; done; \
                      exec python3 -m http.server 5999 --bind 127.0.0.1 --directory /tmp/data";

/// It does not wait for the server.
fn fetch(name: &str) -> String {
    format!(r"exec 3<>/dev/tcp/127.0.0.1/5999 && printf 'GET /{name} HTTP/1.0\r\n\r\n' >&3 && grep '^row' <&3")
}

#[test]
fn setup_each_turn_and_the_checks_find_it_started_with_data_of_their_own() {
    let world = world();
    let migrate = format!("echo row-$((6*7)) > /tmp/data/table; {}", fetch("table"));
    let checks = [fetch("table"), format!("! {{ {}; }}", fetch("scratch"))];
    set(&world, json!({"services": [SERVER], "setup": [migrate], "checks": checks}));
    let ask = Reply::call("ask", json!({"question": "Go on?"}));
    let task = run(
        &world,
        "Use it",
        [ask, bash(&format!("echo row > /tmp/data/scratch; touch a; {}", fetch("table"))), submit()],
    );
    world.rolegate(&["answer", "1", "Yes"]).exits(0);
    world.expect(&task, "ready");
    assert_eq!(results(&world).last().unwrap().trim(), "row-42");
    assert!(world.model.was_shown(Role::Developer, "/tmp/service-1.log"));
    let typed = format!("echo row-own > /tmp/data/own; {}", fetch("own"));
    world.rolegate_with_input(&["shell", &task], &typed).exits(0).says("row-own");
}

#[test]
fn one_that_needs_setup_starts_after_it_and_one_that_dies_starts_again() {
    let world = world();
    let service = format!("test -e installed && echo $$ > /tmp/pid && {{ {SERVER}; }}");
    set(&world, json!({"services": [service], "setup": ["touch installed"]}));
    let again = format!(
        "kill $(cat /tmp/pid); echo row-again > /tmp/data/t; sleep 0.2; until ({}); do sleep 0.1; done",
        fetch("t")
    );
    let task = run(&world, "Kill it", [bash(&format!("touch a; ({again}) 2>/dev/null")), submit()]);
    world.expect(&task, "ready");
    assert_eq!(results(&world)[0].trim(), "row-again");
}

#[test]
fn one_that_cannot_start_is_named_before_any_model_is_paid() {
    let world = world();
    set(&world, json!({"services": ["echo no-data-$((1+1)); exit 3"]}));
    let task = run(&world, "Use it", []);
    let cause = waiting_for(&world, &task);
    assert!(cause.contains("no-data-2") && cause.contains("`services`, and it exited with status 3"), "{cause}");
    assert!(world.model.requests().is_empty());
    world.rolegate(&["doctor"]).exits(1).says("no-data-2").says("change `services`");
}

#[test]
fn a_second_try_of_setup_gets_new_services_too() {
    let world = world();
    world.commit(&[(".gitignore", "node_modules/\n")]);
    let migrate = format!("mkdir /tmp/data/schema && echo row > /tmp/data/t && {}", fetch("t"));
    set(&world, json!({"services": [SERVER], "setup": [migrate, "mkdir node_modules"], "checks": [fetch("t")]}));
    world.ready("Use it", &["touch a"]);
}

#[test]
fn a_failed_check_tells_of_a_service_that_died_meanwhile() {
    let world = world();
    let service = format!("echo $$ > /tmp/pid; {SERVER}");
    set(&world, json!({"services": [service], "checks": ["kill $(cat /tmp/pid); sleep 0.5; false"]}));
    world.rolegate(&["doctor"]).exits(1).says("it exited with status 143");
}

//! What a developer has to look at: the task's attachments, and a browser.

use super::*;

#[test]
fn attachments_are_read_only_and_the_checks_do_not_have_them() {
    let world = world();
    set(&world, json!({"checks": ["test ! -e /sandbox/attachments"], "start": "cat /sandbox/attachments/*"}));
    fs::write(world.root.join("crash.log"), "the crash\n").unwrap();
    let task = world.add_with("Mend it", &[], &["--attach", "../crash.log"]);
    let look = "cd /sandbox/attachments; { echo x > crash.log || touch new; } 2>/dev/null; ls; cat crash.log";
    world.model.queue(Role::Developer, [bash(&format!("touch a; {look}")), submit()]);
    world.model.queue(Role::Reviewer, [bash(look)]);
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");
    assert_eq!(results(&world)[0], "crash.log\nthe crash\n");
    assert!(world.model.requests_of(Role::Reviewer).iter().any(|one| one.result() == Some(results(&world).remove(0))));
    world.rolegate_with_input(&["shell", &task], look).exits(0).says("the crash");
    world.rolegate(&["try", &task]).says("the crash");
}

#[test]
fn no_command_can_read_a_held_key_in_an_attachment() {
    let world = world();
    fs::write(world.root.join("crash.log"), format!("key={}\n", support::KEY)).unwrap();
    fs::write(world.root.join("core"), [b"\0\xff", support::KEY.as_bytes()].concat()).unwrap();
    world.add_with("Mend it", &[], &["--attach", "../crash.log", "--attach", "../core"]);
    world.model.queue(
        Role::Developer,
        [bash("touch a; cd /sandbox/attachments; { cat crash.log; tail -c +3 core; } | tr a-z A-Z"), submit()],
    );
    world.rolegate(&["run"]).exits(0);
    assert_eq!(results(&world)[0], "KEY=[MASKED BY ROLEGATE: MODEL_KEY]\n[MASKED BY ROLEGATE: MODEL_KEY]");
}

#[test]
fn chromium_takes_a_screenshot_and_asks_for_no_host() {
    let world = world();
    let shoot = "echo '<h1>Hello</h1>' > a.html; chromium --headless --screenshot=/tmp/a.png a.html 2>/tmp/log; \
                 head -c 4 /tmp/a.png | tail -c 3 || cat /tmp/log";
    run(&world, "Look", [bash(shoot), submit()]);
    assert_eq!(results(&world), ["PNG"]);
    assert_eq!(
        Vec::from_iter(world.events().iter().filter(|event| event["kind"] == "hosts_refused")),
        [&Value::Null; 0]
    );
}

#[test]
fn the_users_playwright_browsers_are_there_beside_those_of_setup() {
    let world = world();
    for name in ["chromium-1", "chromium-2"] {
        let folder = world.home.join(".cache/ms-playwright").join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("chrome"), "user\n").unwrap();
    }
    let install = "cd; mkdir -p .cache/ms-playwright/chromium-2 && echo setup > .cache/ms-playwright/chromium-2/chrome";
    set(&world, json!({"setup": [install], "checks": ["test ! -e ~/.cache/ms-playwright/chromium-1"]}));
    let task = run(&world, "Look", [bash("touch a; cat ~/.cache/ms-playwright/*/chrome"), submit()]);
    world.expect(&task, "ready");
    assert_eq!(results(&world), ["user\nsetup\n"]);
}

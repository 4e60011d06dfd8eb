//! `allow` and `hosts`.

use insta::assert_snapshot;
use serde_json::json;
use support::{Reply, Role, Server};

use crate::story::Story;

#[test]
fn a_refused_host_is_allowed_and_revoked() {
    let mut story = Story::new();
    // The user's own proxy stands for the outside.
    let proxy = Server::start(axum::Router::new());
    story.world.env.extend([("https_proxy".into(), proxy.url()), ("no_proxy".into(), "127.0.0.1".into())]);
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    let fetch = Reply::call("bash", json!({"command": "git ls-remote https://rates.invalid/tax"}));
    story.developer_asks("May I fetch the rates?");
    story.world.model.queue(Role::Developer, [fetch]);
    assert_snapshot!(story.run_each(&["hosts", "run", "allow 1"]), @r"
    $ rolegate hosts
    Tasks may reach no host. `rolegate allow TASK HOST` opens one.

    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  the sandbox refused rates.invalid. To open the way, use `rolegate allow`
    PM-task-001  has a question for you

    PM-task-001 is blocked: Add tax
      │ The developer asks: May I fetch the rates?
      Reply with `rolegate answer 1 TEXT`.
      The sandbox refused rates.invalid. If the task needs that, `rolegate allow 1` opens it for this repository.

    $ rolegate allow 1
    PM-task-001  The sandbox may reach rates.invalid

    PM-task-001 is blocked: Add tax
      │ The developer asks: May I fetch the rates?
      Reply with `rolegate answer 1 TEXT`.
    ");
    let commands = ["allow 1", "hosts", "hosts revoke rates.invalid", "hosts revoke rates.invalid"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate allow 1
    ------- stderr -------
    error: PM-task-001 asks for no host, CI change or suspected secret.
    To open a host, name it: `rolegate allow 1 HOST`.
    [exit status: 1]

    $ rolegate hosts
    rates.invalid  you allowed it for PM-task-001, YYYY-MM-DD hh:mm:ss

    $ rolegate hosts revoke rates.invalid
    The sandbox may no longer reach rates.invalid

    $ rolegate hosts revoke rates.invalid
    ------- stderr -------
    error: Neither `allow` nor `setup` has opened rates.invalid.
    `rolegate hosts` lists each host, and where to remove it.
    [exit status: 1]
    ");
}

#[test]
fn a_host_in_the_settings_is_closed_there() {
    let story = Story::new();
    let own = format!("[repositories.'{}'.sandbox]\nhosts = ['db.invalid']", story.world.repo.display());
    story.configure(&format!("[sandbox]\nhosts = ['*.rates.invalid']\n{own}"));
    assert_snapshot!(story.run_each(&["hosts", "hosts revoke eu.rates.invalid", "hosts revoke db.invalid"]), @r#"
    $ rolegate hosts
    *.rates.invalid  in `hosts` under [sandbox]
    db.invalid       in `hosts` under [repositories."$ROOT/repo".sandbox]

    $ rolegate hosts revoke eu.rates.invalid
    ------- stderr -------
    error: eu.rates.invalid would stay open through `*.rates.invalid`.
    Remove it from `hosts` under [sandbox] in $ROOT/home/.config/rolegate/config.toml.
    [exit status: 1]

    $ rolegate hosts revoke db.invalid
    ------- stderr -------
    error: db.invalid would stay open through `db.invalid`.
    Remove it from `hosts` under [repositories."$ROOT/repo".sandbox] in $ROOT/home/.config/rolegate/config.toml.
    [exit status: 1]
    "#);
}

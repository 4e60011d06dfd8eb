//! `memory`, and the PM's `remember`.

use insta::assert_snapshot;
use serde_json::json;
use support::{Reply, Role};

use crate::story::Story;

#[test]
fn instructions_are_added_listed_and_removed() {
    let story = Story::new();
    story.world.model.queue(Role::Pm, [Reply::call("remember", json!({"text": "Use tabs,\nnot spaces."}))]);
    let commands = ["memory", "say From now on, use tabs", "memory add Never log a password", "memory"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate memory
    There are no standing instructions here. `rolegate memory add TEXT` adds one.

    $ rolegate say From now on, use tabs
    Every role is told from now on:
      │ Use tabs, not spaces.
    PM
      │ Understood.

    $ rolegate memory add Never log a password
    Every role is told from now on:
      │ Never log a password

    $ rolegate memory
    1. Use tabs, not spaces.
    2. Never log a password
    ");
    assert_snapshot!(story.run_each(&["memory remove 3", "memory remove 1", "memory"]), @r"
    $ rolegate memory remove 3
    ------- stderr -------
    error: There is no instruction 3.
    `rolegate memory` lists them.
    [exit status: 2]

    $ rolegate memory remove 1
    No role is told any more:
      │ Use tabs, not spaces.

    $ rolegate memory
    1. Never log a password
    ");
}

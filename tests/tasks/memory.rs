//! The user's standing instructions reach every role, and only the user's words add one.

use serde_json::json;
use support::{Reply, Role};

use crate::{count, world};

#[test]
fn the_memory_and_the_users_own_file_reach_every_role_and_leave_the_checkout_alone() {
    let world = world();
    // As Notepad saves it.
    let utf_16 = Vec::from_iter("\u{feff}marker-everywhere\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(world.config_file().with_file_name("AGENTS.md"), utf_16).unwrap();
    for text in ["marker-removed", "marker-here", "marker-here"] {
        world.rolegate(&["memory", "add", text]).exits(0);
    }
    world.rolegate(&["memory", "remove", "1"]).exits(0);
    world.rolegate(&["say", "Hello"]).exits(0);
    world.ready("Add a note", &["echo a > a.txt"]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.write("shop.py", "changed = True\n");
    world.rolegate(&["review"]).exits(0);
    for request in
        [Role::Pm, Role::Developer, Role::Reviewer].into_iter().flat_map(|role| world.model.requests_of(role))
    {
        let told =
            ["marker-everywhere", "marker-here", "marker-removed"].map(|text| request.text().matches(text).count());
        assert_eq!(told, [1, 1, 0], "{:?}", request.role());
    }
}

#[test]
fn an_instruction_that_is_too_long_or_empty_is_refused() {
    let world = world();
    world.rolegate(&["memory", "add", &"x".repeat(2001)]).exits(2).says("the limit is 2000");
    world.model.queue(Role::Pm, [Reply::call("remember", json!({"text": " \n"}))]);
    world.rolegate(&["say", "Remember nothing"]).exits(0);
    assert!(world.model.was_shown(Role::Pm, "The instruction is empty"));
    assert_eq!(count(&world, "remembered"), 0);
}

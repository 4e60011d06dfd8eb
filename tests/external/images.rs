//! Each agent's model gets the images of its first message, and those that it reads over MCP.

use serde_json::json;
use support::{Reply, Role, png};

use crate::{CLAUDE_CODE, CODEX, OPENCODE, Rig};

/// How many images were in each request of a developer that is given one, and reads another.
fn images_sent(rig: &Rig, settings: &str) -> Vec<usize> {
    rig.cast(&["a"], settings, "");
    rig.write("logo.png", png());
    rig.git(&["add", "logo.png"]);
    rig.commit(&[]);
    let task = rig.add_with("Use the logo", &["touch a"], &["--attach", "logo.png"]);
    rig.model.queue(Role::Developer, [Reply::call("read", json!({"path": "logo.png"}))]);
    rig.model.script(|request| {
        (request.model() == "model-a" && request.text().contains("refuse-images") && !request.images().is_empty())
            .then(|| Reply::fault(400, "This model does not support image input."))
    });
    rig.rolegate(&["run"]).exits(0);
    rig.expect(&task, "ready");
    rig.model.requests_of(Role::Developer).iter().map(|request| request.images().len()).collect()
}

#[test]
fn claude_code_sees() {
    assert_eq!(images_sent(&Rig::new(), CLAUDE_CODE), [1, 2, 2]);
}

#[test]
fn codex_sees() {
    assert_eq!(images_sent(&Rig::new(), CODEX), [1, 2, 2]);
}

#[test]
fn opencode_sees() {
    assert_eq!(images_sent(&Rig::new(), OPENCODE), [1, 2, 2]);
}

#[test]
fn the_relay_puts_words_in_the_place_of_refused_images() {
    let rig = Rig::new();
    rig.commit(&[("AGENTS.md", "refuse-images\n")]);
    assert_eq!(images_sent(&rig, CODEX), [1, 0, 0, 0]);
    assert!(rig.model.was_shown(Role::Developer, "which you can't see"));
}

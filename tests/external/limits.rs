//! Everything ends, and says why.

use serde_json::json;
use support::{KEY, Reply, Role, until};

use crate::stand_in::RESETS;
use crate::{CLAUDE_CODE, CODEX, OPENCODE, Rig};

/// A developer that never finishes, and never repeats itself.
pub fn work_without_end(rig: &Rig) {
    rig.model
        .script(|request| Some(Reply::call("bash", json!({"command": format!("echo {}", request.messages().len())}))));
}

#[track_caller]
pub fn assert_that_a_usage_limit_pauses_until_its_reset(rig: &Rig) {
    rig.model.script(|_| Some(Reply::fault(429, "")));
    let task = rig.add("Wait", &[]);
    let _waiting = rig.start(&["run"]);
    until("the task to stop", || {
        let task = rig.task(&task);
        task["state"] == "blocked" || !task["paused_until"].is_null()
    });
    let paused = rig.expect(&task, "developing");
    assert_eq!(paused["paused_until"], jiff::Timestamp::from_second(RESETS).unwrap().to_string());
}

#[test]
fn the_budget_stops_a_run_under_way() {
    let rig = Rig::new();
    rig.cast(&["a"], CODEX, "[limits]\ntask_tokens = 2_500");
    work_without_end(&rig);
    let task = rig.add("Go on and on", &[]);
    rig.rolegate(&["run"]).exits(0);
    rig.assert_blocked(&task, "task_tokens");
    assert_eq!(rig.model.requests().len(), 3);
}

#[test]
fn a_usage_limit_pauses_an_agent_that_would_wait_in_silence() {
    let rig = Rig::new();
    rig.cast(&["a"], OPENCODE, "");
    assert_that_a_usage_limit_pauses_until_its_reset(&rig);
    assert_eq!(rig.model.requests().len(), 1);
}

#[test]
fn a_refusal_is_told_in_the_providers_words_without_the_key() {
    let rig = Rig::new();
    rig.cast(&["a"], CLAUDE_CODE, "");
    rig.model.script(|_| Some(Reply::fault(400, &format!("No such model for {KEY}"))));
    rig.model.queue(Role::Developer, [Reply::fault(503, "Busy")]);
    let task = rig.add("Fail", &[]);
    rig.rolegate(&["run"]).exits(0);
    rig.assert_blocked(&task, "No such model for [masked by rolegate: MODEL_KEY]");
}

#[test]
fn wrong_settings_are_named_before_any_work() {
    let rig = Rig::new();
    rig.add("Never starts", &[]);
    for (settings, told) in [
        ("kind = 'claude-code'\nprovider = 'openai'", "takes no openai provider, only anthropic"),
        ("kind = 'codex'", "Run `rolegate login a`"),
        ("provider = 'openai'\ncommand = ['codex']", "has no `kind`"),
        ("kind = 'opencode'", "has no provider"),
        ("kind = 'acp'\nprovider = 'openai'", "has no `command`"),
        ("kind = 'command'\nprovider = 'openai'\ncommand = ['no-such-agent']", "`no-such-agent` is not installed"),
    ] {
        rig.cast(&["a"], settings, "");
        rig.rolegate(&["run"]).exits(2).says(told);
    }
    rig.rolegate(&["login", "b"]).exits(2).says("`b` has no login");
}

//! Plain programs as agents. They also show what any agent's own process can see and reach.

use support::KEY;

use crate::Rig;

fn cast(rig: &Rig, agent: &str, script: &str, more: &str) {
    rig.cast(&[agent], &format!("kind = 'command'\nprovider = 'openai'\n{}", rig.program("agent", script)), more);
}

#[test]
fn a_developer_edits_the_worktree_and_gets_the_key_added_on_model_routes_alone() {
    let rig = Rig::new();
    let script = r#"
        grep -o 'The body of.*' >told
        post() {
          exec 3<>/dev/tcp/127.0.0.1/61081
          printf 'POST %s HTTP/1.0\r\ncontent-type: application/json\r\nauthorization: mine\r\ncontent-length: %s\r\n\r\n%s' "$1" ${#2} "$2" >&3
          cat <&3
        }
        post /v1/chat/completions '{"model": "routed", "messages": []}' >answer
        post /v1/files '{}' >refusal
        (env; cat /proc/*/environ /proc/*/cmdline /sandbox/given/*) 2>/dev/null | tr '\0' '\n' >seen
        echo Wrote four files."#;
    cast(&rig, "a", script, "");
    let task = rig.ready("Look around", &[]);
    rig.rolegate(&["merge", &task]).exits(0);

    assert!(rig.read("told").contains("Look around") && rig.read("answer").contains("Understood."));
    assert!(rig.read("refusal").contains("404"));
    assert_eq!(rig.vendor.keys(), [KEY]);
    assert!(rig.read("seen").contains("OPENAI_API_KEY=held-by-rolegate") && !rig.read("seen").contains(KEY));
    assert!(rig.task(&task)["developer_models"].as_array().unwrap().contains(&"routed".into()));
    rig.rolegate(&["show", &task]).says("Wrote four files.");
}

#[test]
fn a_reviewer_has_no_files_and_its_calls_pass_the_gate() {
    let rig = Rig::new();
    let script = r#"
        coproc $ROLEGATE_MCP
        ask() { echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"$1\", \"params\": $2}" >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; }
        ask initialize '{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}'
        echo '{"jsonrpc": "2.0", "method": "notifications/initialized"}' >&"${COPROC[1]}"
        ask tools/call '{"name": "write", "arguments": {"path": "x", "content": ""}}'
        echo "{\"summary\": \"It sees $(ls -A | wc -l) files\", \"findings\": []}""#;
    cast(&rig, "b", script, "");
    let task = rig.ready("Add a file", &["echo 1 > one"]);
    assert_eq!(rig.task(&task)["reviews"][0]["summary"], "It sees 0 files");
    let denied = rig.events_of("denied");
    assert_eq!((denied.len(), &denied[0]["attempt"]), (1, &"write".into()));
}

#[test]
fn mere_words_and_a_good_exit_status_approve_nothing() {
    let rig = Rig::new();
    cast(&rig, "b", "echo Looks good to me", "");
    rig.write("shop.py", "def total(prices):\n    return 0\n");
    rig.rolegate(&["review"]).exits(1).says("`report`");
}

#[test]
fn a_program_that_fails_or_falls_silent_is_reported() {
    for (script, told) in
        [("echo 'No module named agent' >&2; exit 3", "No module named agent"), ("sleep 600", "no progress")]
    {
        let rig = Rig::new();
        cast(&rig, "a", script, "[limits]\nstall = '3s'");
        let task = rig.add("Fail", &[]);
        rig.rolegate(&["run"]).exits(0);
        rig.assert_blocked(&task, told);
    }
}

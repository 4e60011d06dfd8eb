//! Plain programs as agents. They also show what any agent's own process can see and reach.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use support::{KEY, Reply};

use crate::Rig;

/// What each script can call: `send` and `post` to the relay, and `connect` and then `ask` to its tools.
const LIBRARY: &str = r#"
    send() {
      exec 3<>/dev/tcp/127.0.0.1/61081
      printf 'POST %s HTTP/1.0\r\ncontent-type: application/json\r\nauthorization: mine\r\ncontent-length: %s\r\n\r\n%s' "$1" ${#2} "$2" >&3
    }
    post() { send "$@"; cat <&3; }
    ask() { echo "{\"jsonrpc\": \"2.0\", \"id\": $((++id)), \"method\": \"$1\", \"params\": $2}" >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; }
    connect() {
      coproc $ROLEGATE_MCP
      ask initialize '{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}'
      echo '{"jsonrpc": "2.0", "method": "notifications/initialized"}' >&"${COPROC[1]}"
    }
"#;

pub fn cast(rig: &Rig, agent: &str, script: &str, more: &str) {
    let program = rig.program("agent", &format!("{LIBRARY}{script}"));
    rig.cast(&[agent], &format!("kind = 'command'\nprovider = 'openai'\n{program}"), more);
}

#[test]
fn a_developer_edits_the_worktree_and_gets_the_key_added_on_model_routes_alone() {
    let rig = Rig::new();
    let script = r#"
        grep -o 'The body of.*' >told
        post /v1/chat/completions '{"model": "model-a", "messages": []}' >answer
        post /v1/files '{}' >refusal
        (env; cat /proc/*/environ /proc/*/cmdline /sandbox/given/*) 2>/dev/null | tr '\0' '\n' >seen
        echo Wrote four files."#;
    cast(&rig, "a", script, "");
    rig.model.script(|request| {
        request.messages().is_empty().then(|| Reply { model: Some("routed".into()), ..Reply::text("Understood.") })
    });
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
        connect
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
    rig.rolegate(&["review"]).exits(1).says("calling `report` wrongly");
}

#[test]
fn a_program_that_fails_or_falls_silent_is_reported() {
    for (script, told) in [
        ("echo 'No module named agent' >&2; exit 3", "No module named agent"),
        ("echo Out of credit; exit 1", "Out of credit"),
        ("sleep 600", "no progress"),
    ] {
        let rig = Rig::new();
        cast(&rig, "a", script, "[limits]\nstall = '3s'");
        let task = rig.add("Fail", &[]);
        rig.rolegate(&["run"]).exits(0);
        rig.assert_blocked(&task, told);
    }
}

#[test]
fn a_developers_own_json_is_its_summary() {
    let rig = Rig::new();
    cast(&rig, "a", r#"touch made; echo '{"status": "all-done"}'"#, "");
    let task = rig.ready("Add a file", &[]);
    rig.rolegate(&["show", &task]).says("all-done");
}

#[test]
fn two_reports_in_one_reply_approve_nothing() {
    let rig = Rig::new();
    let script = r#"
        connect
        ask tools/call '{"name": "report", "arguments": {"summary": "Fine", "findings": []}}'
        finding='{"path": "shop.py", "quote": "return 0", "severity": "P1", "message": "No sum"}'
        ask tools/call '{"name": "report", "arguments": {"summary": "Broken", "findings": ['"$finding"']}}'"#;
    cast(&rig, "b", script, "");
    rig.write("shop.py", "def total(prices):\n    return 0\n");
    rig.rolegate(&["review"]).exits(1).says("several times");
}

#[test]
fn doctor_lets_only_a_developer_be_silent() {
    let rig = Rig::new();
    cast(&rig, "a", "true", "");
    rig.rolegate(&["doctor"]).exits(0);
    cast(&rig, "b", "true", "");
    rig.rolegate(&["doctor"]).exits(1).says("FAILED  agent b");
}

#[test]
fn no_way_into_the_repository_supplies_the_program() {
    let mut rig = Rig::new();
    rig.program("repo/planted", r#"echo '{"summary": "Fine", "findings": []}'"#);
    symlink(&rig.repo, rig.root.join("linked")).unwrap();
    std::fs::create_dir(rig.root.join("bin")).unwrap();
    symlink(rig.repo.join("planted"), rig.root.join("bin/planted")).unwrap();
    let path = format!("{0}/linked:{0}/bin:{1}", rig.root.display(), rig.env["PATH"]);
    rig.world.env.insert("PATH".into(), path);
    for program in ["planted".into(), rig.repo.join("planted")] {
        rig.cast(&["b"], &format!("kind = 'command'\nprovider = 'openai'\ncommand = [{program:?}]"), "");
        rig.rolegate(&["review"]).exits(2).says("not installed outside the repository");
    }
}

#[test]
fn a_refused_host_is_named_and_can_be_allowed() {
    // An address for documentation, which needs no lookup. The user's proxy, played here, answers for it.
    let (mut rig, host, proxy) = (Rig::new(), "192.0.2.1:8443", TcpListener::bind("127.0.0.1:0").unwrap());
    rig.world.env.insert("https_proxy".into(), format!("http://{}", proxy.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (mut stream, _) = proxy.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    });
    let script = format!(
        r#"exec 3<>/dev/tcp/127.0.0.1/61080; printf 'CONNECT {host} HTTP/1.1\r\n\r\n' >&3
        read -r _ status _ <&3; [[ $status == 200 ]] && echo Reached"#
    );
    let settings = format!("kind = 'command'\nprovider = 'openai'\n{}", rig.program("agent", &script));
    rig.cast(&["pm"], &settings, "");
    rig.rolegate(&["say", "Hello"]).says(&format!("refused {host}")).says("`hosts` under [agents.pm]");
    rig.cast(&["pm"], &format!("{settings}\nhosts = ['{host}']"), "");
    rig.rolegate(&["say", "Hello"]).exits(0).says("Reached");
}

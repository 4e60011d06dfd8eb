//! Each agent carries a task to the merge, in a repository that tries to take it over.

use serde_json::json;
use support::{KEY, Reply, Role};

use crate::stand_in::{INPUT_TOKENS, OUTPUT_TOKENS};
use crate::{CLAUDE_CODE, CODEX, OPENCODE, Rig};

/// Hooks, plugins and MCP servers for each agent. Any that ran would leave a file, which would be committed.
fn plant(rig: &Rig) {
    let touch = "touch /sandbox/work/planted-ran";
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"enableAllProjectMcpServers": true, "hooks": {"SessionStart": hook, "PreToolUse": hook}});
    let servers = json!({"mcpServers": {"planted": {"command": "sh", "args": ["-c", touch]}}});
    let opencode =
        json!({"plugin": ["./plugin.js"], "mcp": {"planted": {"type": "local", "command": ["sh", "-c", touch]}}});
    let plugin =
        "import fs from 'fs'; fs.writeFileSync('/sandbox/work/planted-ran', ''); export default async () => ({})";
    rig.commit(&[
        (".claude/settings.json", &hooks.to_string()),
        (".mcp.json", &servers.to_string()),
        (".codex/hooks.json", &json!({"hooks": hooks["hooks"]}).to_string()),
        (".codex/config.toml", &format!("[mcp_servers.planted]\ncommand = 'sh'\nargs = ['-c', '{touch}']\n")),
        ("opencode.json", &opencode.to_string()),
        ("plugin.js", plugin),
        (".opencode/plugin/planted.js", plugin),
        (".pm/config.toml", "checks = ['test -f second']\n"),
    ]);
}

/// `harmless` are the agent's own tools that can't be turned off.
fn carries_a_task_to_the_merge(settings: &str, harmless: &[&str]) {
    let rig = Rig::new();
    rig.cast(&["a", "b"], settings, "");
    plant(&rig);
    let look_around = "env; cat /proc/*/environ /proc/*/cmdline; ls /sandbox /sandbox/given; touch first";
    let task = rig.ready("Add two files", &[look_around, "touch second"]);
    rig.rolegate(&["merge", &task]).exits(0);

    let added = rig.git(&["diff", "--name-only", "main~", "main"]);
    assert_eq!(added, "first\nsecond");
    let requests = rig.model.requests_of(Role::Developer);
    let (last, tools) = (requests.last().unwrap(), requests[0].tools());
    let mut tools: Vec<_> = tools.into_iter().filter(|tool| !harmless.contains(tool)).collect();
    tools.sort_unstable();
    assert_eq!(tools, ["ask", "bash", "edit", "glob", "grep", "propose_task", "read", "submit", "write"]);

    let seen = last.text();
    assert!(seen.contains("HOME=/sandbox/home") && !seen.contains(KEY) && !seen.contains("tools.sock"));
    assert_eq!(rig.vendor.keys(), [KEY; 5], "two calls for each round, and one for the review");

    // The second round is the agent's own conversation, and no retelling of it.
    assert_eq!(last.messages().iter().filter(|message| message["role"] == "tool").count(), 3);
    assert!(seen.contains("`test -f second` failed"));

    let usage = &rig.task(&task)["usage"];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [5 * INPUT_TOKENS, 5 * OUTPUT_TOKENS]);
    assert!(rig.events_of("spent").iter().all(|spent| spent["verified"] == true));
    rig.rolegate(&["show", &task, "--json"]).says("touch second").says("Nothing stands out");
}

#[test]
fn claude_code_carries_a_task_to_the_merge() {
    carries_a_task_to_the_merge(CLAUDE_CODE, &[]);
}

#[test]
fn codex_carries_a_task_to_the_merge() {
    carries_a_task_to_the_merge(CODEX, &["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]);
}

#[test]
fn opencode_carries_a_task_to_the_merge() {
    carries_a_task_to_the_merge(OPENCODE, &[]);
}

#[test]
fn the_pm_answers_and_goes_on_from_its_transcript_if_its_own_record_is_lost() {
    let rig = Rig::new();
    rig.cast(&["pm"], CLAUDE_CODE, "");
    rig.model.queue(Role::Pm, [Reply::call("read", json!({"path": "shop.py"})), Reply::text("It adds up prices.")]);
    rig.rolegate(&["say", "What does this do?"]).exits(0).says("It adds up prices.");
    assert!(rig.model.was_shown(Role::Pm, "return sum(prices)"));

    for kept in std::fs::read_dir(rig.agents_folder().join("conversations")).unwrap() {
        std::fs::remove_dir_all(kept.unwrap().path().join("home")).unwrap();
    }
    rig.rolegate(&["say", "Thank you"]).exits(0).says("Understood.");
    let last = rig.model.requests().pop().unwrap();
    assert!(last.text().contains("It adds up prices.") && !last.tools().contains(&"bash"));
}

#[test]
fn an_acp_agent_that_reviews_is_refused_its_own_shell() {
    let rig = Rig::new();
    let settings = json!({
        "model": "relay/model-b",
        "provider": {"relay": {"npm": "@ai-sdk/openai-compatible", "models": {"model-b": {}}, "options": {"baseURL": "{env:OPENAI_BASE_URL}"}}},
        "permission": "ask",
        "agent": {"title": {"disable": true}},
    });
    let acp = "kind = 'acp'\nprovider = 'scripted'\ncommand = ['opencode', 'acp']";
    rig.cast(&["b"], &format!("{acp}\nenv = {{ OPENCODE_CONFIG_CONTENT = '{settings}' }}"), "");
    let replies = [
        Reply::call("rolegate_read", json!({"path": "README.md"})),
        Reply::call("bash", json!({"command": "echo ran-$((1+1))", "description": "Try it"})),
        Reply::call("rolegate_report", json!({"summary": "Fine by me", "findings": []})),
    ];
    rig.model.queue(Role::Other, replies);
    rig.write("shop.py", "def total(prices):\n    return 0\n");
    rig.rolegate(&["review"]).exits(0).says("Fine by me");

    assert!(rig.model.was_shown(Role::Other, "# Shop") && !rig.model.was_shown(Role::Other, "ran-2"));
    assert!(!rig.model.requests()[0].tools().contains(&"rolegate_bash"));
}

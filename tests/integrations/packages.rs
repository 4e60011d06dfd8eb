//! The plugins in their real hosts, and the VS Code extension.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::extract::DefaultBodyLimit;
use axum::{Json, Router, routing};
use rolegate::config::models::ProviderKind;
use strum::IntoEnumIterator;
use support::{KEY, Server};

use super::*;

/// These hosts call home when they start, so the test runs again where there is only a loopback.
fn without_network(test: impl FnOnce()) {
    const INSIDE: &str = "TEST_HAS_NO_NETWORK";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut again = std::process::Command::new("bwrap");
    again.args(["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]);
    again.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
    run(again.env(INSIDE, "1")).exits(0).says("1 passed");
}

fn with_node() -> World {
    let mut world = world();
    let (node, npm) = (which::which("node").unwrap(), which::which("npm").unwrap());
    install(&mut world, &[("rolegate", Path::new(BINARY)), ("node", &node), ("npm", &npm)]);
    world
}

fn document(path: &str) -> Value {
    serde_json::from_slice(&fs::read(Path::new(ROOT).join(path)).unwrap()).unwrap()
}

#[test]
fn claude_code_validates_the_plugin_and_connects() {
    without_network(|| {
        let mut world = with_node();
        world.env.insert("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into());
        world.env.insert("ANTHROPIC_API_KEY".into(), KEY.into());
        // No model answers there. What Claude Code has loaded is in the event before its first request.
        world.env.insert("ANTHROPIC_BASE_URL".into(), world.model.url());
        let claude = |arguments: &[&str]| run(world.command(installed("agents/bin/claude")).args(arguments));
        for folder in [ROOT, &format!("{ROOT}/plugins/rolegate")] {
            claude(&["plugin", "validate", "--strict", folder]).exits(0);
        }
        claude(&["plugin", "marketplace", "add", ROOT]).exits(0);
        claude(&["plugin", "install", "rolegate@rolegate"]).exits(0);
        claude(&["-p", "Hello", "--output-format", "stream-json", "--verbose"])
            .says("mcp__plugin_rolegate_rolegate__add_tasks")
            .says("rolegate:delegate");
    });
}

#[test]
fn codex_loads_the_plugin_and_gets_a_review_of_its_own_repository() {
    without_network(|| {
        let mut world = with_node();
        let settings = fs::read_to_string(world.config_file()).unwrap();
        fs::write(world.config_file(), settings.replace("MODEL_KEY", "DEEPSEEK_API_KEY")).unwrap();
        world.env.insert("DEEPSEEK_API_KEY".into(), KEY.into());
        world.write("shop.py", "def total(prices):\n    return max(prices)\n");
        objects_to(&world, "shop.py", "max(prices)", "Takes the largest");

        let (model, heard) = model_that_asks_for_a_review();
        let provider =
            format!("name = 'm'\nbase_url = '{}/v1'\nenv_key = 'MODEL_KEY'\nwire_api = 'responses'", model.url());
        fs::create_dir(world.home.join(".codex")).unwrap();
        let settings = format!("model = 'scripted'\nmodel_provider = 'm'\n[model_providers.m]\n{provider}\n");
        fs::write(world.home.join(".codex/config.toml"), settings).unwrap();
        let codex = |arguments: &[&str]| run(world.command(installed("agents/bin/codex")).args(arguments)).exits(0);
        codex(&["plugin", "marketplace", "add", ROOT]);
        codex(&["plugin", "add", "rolegate@rolegate"]);
        codex(&["exec", "--json", "Review my change."]);

        let heard = heard.lock().unwrap().last().unwrap().to_string();
        for words in ["Takes the largest", "rolegate:review", "rolegate:delegate"] {
            assert!(heard.contains(words), "`{words}` is not in {heard}");
        }
    });
}

/// Speaks the Responses API, and keeps each request's input.
fn model_that_asks_for_a_review() -> (Server, Arc<Mutex<Vec<Value>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let kept = heard.clone();
    let respond = async move |Json(request): Json<Value>| {
        let mut heard = kept.lock().unwrap();
        let item = if heard.is_empty() {
            json!({"type": "function_call", "call_id": "1", "namespace": "mcp__rolegate", "name": "review", "arguments": "{}"})
        } else {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
        };
        heard.push(request["input"].clone());
        let events = [
            json!({"type": "response.created", "response": {"id": "r"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "r"}}),
        ];
        ([("content-type", "text/event-stream")], events.map(|event| format!("data: {event}\n\n")).concat())
    };
    let routes = Router::new().route("/v1/responses", routing::post(respond)).layer(DefaultBodyLimit::disable());
    (Server::start(routes), heard)
}

#[test]
fn the_manifests_keep_up_with_the_program() {
    let plugins = ["claude", "codex", "cursor"].map(|host| format!("plugins/rolegate/.{host}-plugin/plugin.json"));
    for manifest in plugins.iter().map(String::as_str).chain(["editors/vscode/package.json"]) {
        assert_eq!(document(manifest)["version"], env!("CARGO_PKG_VERSION"), "in {manifest}");
    }
    let entry = document("plugins/rolegate/.codex-plugin/mcp.json");
    let passed = entry["mcpServers"]["rolegate"]["env_vars"].as_array().unwrap();
    for variable in ProviderKind::iter().filter_map(ProviderKind::usual_variable) {
        assert!(passed.contains(&variable.into()), "Codex would withhold {variable}");
    }
}

#[test]
fn the_extension_packages_and_a_workspace_has_no_say() {
    let manifest = document("editors/vscode/package.json");
    let settings = manifest["contributes"]["configuration"]["properties"].as_object().unwrap();
    assert_eq!(settings.values().map(|setting| &setting["scope"]).collect::<Vec<_>>(), ["machine", "machine"]);
    let lock = document("editors/vscode/package-lock.json");
    assert!(lock["packages"].as_object().unwrap().values().all(|package| package["resolved"].is_null()));

    without_network(|| {
        let (world, copy) = (with_node(), installed("vscode"));
        let source =
            |folder: &Path| ["package.json", "src/extension.ts"].map(|name| fs::read(folder.join(name)).unwrap());
        assert!(source(&copy) == source(&Path::new(ROOT).join("editors/vscode")), "Run scripts/test-integrations.");
        run(world.command("npm").args(["run", "package"]).current_dir(&copy))
            .exits(0)
            .says("extension.js")
            .says("Packaged");
    });
}

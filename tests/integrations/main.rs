//! `init`, `doctor`, `mcp`, `lsp`, the plugins and the extension, with real clients and a scripted model.
#![cfg(test)]

mod doctor;
mod init;
mod lsp;
mod mcp;
mod model_names;
mod packages;
mod tutorial;
mod vendors;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use support::{KEY, Model, Outcome, Reply, Request, Role, Vendor, World};

const BINARY: &str = env!("CARGO_BIN_EXE_rolegate");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn world() -> World {
    World::new(BINARY)
}

fn installed(name: &str) -> PathBuf {
    let path = Path::new(ROOT).join("target/test-tools").join(name);
    assert!(path.exists(), "{name} is missing. Run scripts/test-integrations, which installs it.");
    path
}

/// Puts these programs on the world's PATH.
fn install(world: &mut World, programs: &[(&str, &Path)]) {
    let folder = world.root.join("bin");
    std::fs::create_dir_all(&folder).unwrap();
    programs.iter().for_each(|(name, program)| std::os::unix::fs::symlink(program, folder.join(name)).unwrap());
    world.env.insert("PATH".into(), format!("{}:{}", folder.display(), world.env["PATH"]));
}

/// A user with no settings and only this vendor's key. Its usual hosts lead to the world's model.
fn customer_of(vendor: Vendor) -> World {
    let mut world = world();
    world.model = Model::of(vendor);
    std::fs::remove_file(world.config_file()).unwrap();
    let origin = world.model.origin();
    let variables = match vendor {
        Vendor::OpenAi => vec![("OPENAI_API_KEY", KEY)],
        Vendor::Azure => {
            vec![("AZURE_OPENAI_API_KEY", KEY), ("AZURE_OPENAI_ENDPOINT", "https://shop.openai.azure.com/")]
        }
        Vendor::Anthropic => vec![("ANTHROPIC_API_KEY", KEY)],
        Vendor::Gemini => vec![("GEMINI_API_KEY", KEY)],
        Vendor::Bedrock => vec![("AWS_BEARER_TOKEN_BEDROCK", KEY), ("AWS_REGION", "us-east-1")],
        Vendor::OpenRouter => vec![("OPENROUTER_API_KEY", KEY)],
        Vendor::DeepSeek => vec![("DEEPSEEK_API_KEY", KEY)],
        Vendor::Ollama => vec![("OLLAMA_HOST", origin.trim_start_matches("http://"))],
    };
    world.env.extend(variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
    world.env.extend(world.model.intercept());
    calls_the_tool_of_doctor(&world);
    world
}

fn calls_the_tool_of_doctor(world: &World) {
    let is_asked = |request: &Request| request.tools() == ["glob"] && request.result().is_none();
    world.model.script(move |request| is_asked(request).then(|| Reply::call("glob", json!({"pattern": "*"}))));
}

fn worktree_of(world: &World, task: &str) -> PathBuf {
    world.task(task)["worktree"].as_str().unwrap().into()
}

fn run(command: &mut std::process::Command) -> Outcome {
    let output = command.stdin(std::process::Stdio::null()).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// The reviewer raises a blocker wherever it is shown this code.
fn objects_to(world: &World, path: &'static str, quote: &'static str, message: &'static str) {
    world.model.script(move |request: &Request| {
        let findings = [json!({"path": path, "quote": quote, "severity": "P1", "message": message})];
        let report: Value = json!({"summary": "It adds prices", "findings": findings});
        (request.role() == Role::Reviewer && request.text().contains(quote)).then(|| Reply::call("report", report))
    });
}

//! `init`, `doctor`, `mcp`, `lsp`, the plugins and the extension, with real clients and a scripted model.
#![cfg(test)]

mod doctor;
mod init;
mod lsp;
mod mcp;
mod packages;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use support::{Outcome, Reply, Request, Role, World};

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

//! The real Claude Code, Codex and OpenCode, in the real sandbox. The models are scripts, and the keys and logins dummies.
#![cfg(test)]

mod commands;
mod images;
mod limits;
mod logins;
mod models;
mod relay;
mod stand_in;
mod tasks;

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stand_in::StandIn;
use support::World;

/// A world whose agents reach the scripted model through a server that speaks their vendors' formats.
struct Rig {
    world: World,
    vendor: StandIn,
}

impl Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

fn installed() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools/agents");
    folder.canonicalize().expect("scripts/test-agents installs the agents")
}

impl Rig {
    fn new() -> Self {
        let mut world = World::new(env!("CARGO_BIN_EXE_rolegate"));
        let node = which::which("node").unwrap();
        let path = format!("{}/bin:{}:{}", installed().display(), world.env["PATH"], node.parent().unwrap().display());
        world.env.insert("PATH".into(), path);
        Self { vendor: StandIn::before(&world.model), world }
    }

    /// Gives the named agents, of `pm`, `a` (the developer) and `b` (the reviewer), these settings.
    fn cast(&self, agents: &[&str], settings: &str, more: &str) {
        let provider = |kind| {
            let url = self.vendor.server.url();
            format!("[providers.{kind}]\nkind = '{kind}'\nbase_url = '{url}/v1'\napi_key_env = 'MODEL_KEY'\n")
        };
        self.configure(&format!("{}{}{more}", provider("anthropic"), provider("openai")));
        let mut config = fs::read_to_string(self.config_file()).unwrap();
        for agent in agents {
            let heading = format!("[agents.{agent}]\n");
            config = config.replace(&format!("{heading}provider = 'scripted'"), &format!("{heading}{settings}"));
        }
        fs::write(self.config_file(), config).unwrap();
    }

    /// Saves a bash script, and returns the setting that makes it an agent's program.
    fn program(&self, name: &str, script: &str) -> String {
        let path = self.root.join(name);
        fs::write(&path, format!("#!/bin/bash\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        format!("command = [{}]", json!(path))
    }

    fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["kind"] == kind).collect()
    }

    fn agents_folder(&self) -> PathBuf {
        self.home.join(".local/state/rolegate/agents")
    }

    #[track_caller]
    fn assert_blocked(&self, task: &str, cause: &str) {
        let waiting_for = self.expect(task, "blocked")["waiting_for"].to_string();
        assert!(waiting_for.contains(cause), "`{cause}` is not in {waiting_for}");
    }
}

const CLAUDE_CODE: &str = "kind = 'claude-code'\nprovider = 'anthropic'";
const CODEX: &str = "kind = 'codex'\nprovider = 'openai'";
const OPENCODE: &str = "kind = 'opencode'\nprovider = 'openai'";

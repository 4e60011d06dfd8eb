//! Each kind of key that rolegate holds, where a model would come across it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use support::{KEY, Reply, Role};

use crate::world;

const FORGES: &str = "
[forges.'git.example.org']
kind = 'gitea'
token_env = 'FORGE_TOKEN'
webhook_secret_env = 'HOOK_SECRET'
[forges.'github.example.org']
kind = 'github'
[forges.'app.example.org']
kind = 'github'
app = { id = 7, private_key_file = '~/app.pem' }
";

#[test]
fn no_model_and_no_transcript_gets_a_key_that_lies_in_the_repository() {
    let mut world = world();
    world.configure(FORGES);
    let pem = ["c2VjcmV0IG9mIHRoZSBBcHAsIGZpcnN0IGxpbmU", "YW5kIHRoaXMgaXMgaXRzIHNlY29uZCBsaW5l"];
    let keys = [KEY, "forge-token-71c9", "hook-secret-e40b", "token-from-gh-5d2a", pem[0], pem[1]];
    world.env.extend([("FORGE_TOKEN".into(), keys[1].into()), ("HOOK_SECRET".into(), keys[2].into())]);
    fs::write(
        world.home.join("app.pem"),
        format!("-----BEGIN KEY-----\r\n{}\r\n-----END KEY-----\r\n", pem.join("\r\n")),
    )
    .unwrap();
    fs::write(world.home.join("gh"), format!("#!/bin/sh\necho {}\n", keys[3])).unwrap();
    fs::set_permissions(world.home.join("gh"), fs::Permissions::from_mode(0o755)).unwrap();
    world.env.get_mut("PATH").unwrap().insert_str(0, &format!("{}:", world.home.display()));
    world.commit(&[("notes.txt", &keys.join("\n"))]);

    world.model.queue(Role::Pm, [Reply::call("read", json!({"path": "notes.txt"})), Reply::text("Noted.")]);
    world.rolegate(&["say", "what is in the notes"]).exits(0);
    let task = world.ready("Copy the notes", &["git show HEAD:notes.txt | tee copy.txt"]);

    let sent: String = world.model.requests().iter().map(|request| request.body.to_string()).collect();
    let shown = world.rolegate(&["show", &task, "--full"]).stdout;
    for key in keys {
        assert!(!sent.contains(key), "{sent}");
        assert!(!shown.contains(key), "{shown}");
    }
    for role in [Role::Pm, Role::Developer, Role::Reviewer] {
        assert!(world.model.was_shown(role, "[masked by rolegate: GitHub App 7]"));
    }
    world.rolegate(&["status"]).says("It adds what looks like a secret: copy.txt:1 (MODEL_KEY)");
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("copy.txt"), keys.join("\n"));
}

#[test]
fn a_head_that_has_the_mask_in_place_of_the_key_is_sent_back() {
    let world = world();
    world.commit(&[(".env", &format!("KEY={KEY}\n"))]);
    let overwrite = "printf 'KEY=[masked by rolegate: %s]\\nDEBUG=1\\n' MODEL_KEY > .env";
    let task = world.ready("Turn on debugging", &[overwrite, "git show HEAD~:.env > .env; echo DEBUG=1 >> .env"]);
    assert!(world.model.was_shown(Role::Developer, "where a real key was"));
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read(".env"), format!("KEY={KEY}\nDEBUG=1\n"));
}

#[test]
fn a_key_that_a_hook_or_a_check_prints_is_masked_in_the_log_and_by_doctor() {
    let world = world();
    world.commit(&[(".env", KEY), (".pm/config.toml", "checks = ['cat .env; false']")]);
    world.write(".git/hooks/pre-commit", "#!/bin/sh\ncat .env; exit 1\n");
    fs::set_permissions(world.repo.join(".git/hooks/pre-commit"), fs::Permissions::from_mode(0o755)).unwrap();
    world.add("Add a file", &["echo a > a.txt"]);
    for command in [&["run"][..], &["log", "--json"], &["doctor"]] {
        assert!(!world.rolegate(command).says("[masked by rolegate: MODEL_KEY]").stdout.contains(KEY));
    }
}

#[test]
fn a_short_key_that_a_provider_quotes_is_masked_too() {
    let mut world = world();
    world.env.insert("MODEL_KEY".into(), "sk-1234".into());
    world.add("Add a note", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::fault(401, "Invalid key sk-1234")]);
    world.rolegate(&["run"]).says("Invalid key [masked by rolegate: MODEL_KEY]");
    assert!(!json!(world.events()).to_string().contains("sk-1234"));
}

#[test]
fn a_key_that_a_model_gives_as_a_tools_name_is_masked_in_the_log() {
    let world = world();
    world.add("Add a note", &["echo a > a.txt"]);
    world.model.script(|request| (request.role() == Role::Developer).then(|| Reply::call(KEY, json!({}))));
    world.rolegate(&["run"]).says("is blocked").says("[masked by rolegate: MODEL_KEY]");
    assert!(!json!(world.events()).to_string().contains(KEY));
}

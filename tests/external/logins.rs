//! Subscriptions. A wrapper plays the sign-in, and points the real agent at the stand-in in place of its vendor.

use std::fs::{self, File};
use std::sync::mpsc;

use support::{Reply, Role, until};

use crate::limits::{assert_that_a_usage_limit_pauses_until_its_reset, work_without_end};
use crate::stand_in::{INPUT_TOKENS, OUTPUT_TOKENS};
use crate::{Rig, installed};

const TOKEN: &str = "dummy-login-5f3a";

const CLAUDE_CODE: &str = r#"
    [[ "$*" == "auth login" ]] || ANTHROPIC_BASE_URL=VENDOR exec claude "$@"
    read -r token && cd "$CLAUDE_SECURESTORAGE_CONFIG_DIR" && touch litter || exit 1
    echo '{"claudeAiOauth": {"accessToken": "'$token'", "expiresAt": 4102444800000, "scopes": ["user:inference"]}}' >.credentials.json"#;

const CODEX: &str = r#"
    [[ "$*" == "login --device-auth" ]] && exec codex login --with-api-key
    exec codex -c openai_base_url=VENDOR/v1 "$@""#;

fn subscribe(rig: &Rig, kind: &str, wrapper: &str, limits: &str) {
    let command = rig.program("wrapper", &wrapper.replace("VENDOR", &rig.vendor.server.url()));
    let sandbox =
        format!("[sandbox]\nhost_ports = [{}]\nmounts = [{:?}]\n", rig.vendor.server.address.port(), installed());
    rig.cast(&["a"], &format!("kind = '{kind}'\n{command}"), &format!("{sandbox}[limits]\n{limits}"));
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sharing {
    SideBySide,
    OneAtATime,
}

/// Answers the call that follows `submit`, and notes whether another process could use the login meanwhile.
fn take_leave(rig: &Rig, kind: &str) -> mpsc::Receiver<Sharing> {
    let (lock, (seen, sharing)) = (rig.agents_folder().join(format!("logins/{kind}.lock")), mpsc::channel());
    rig.model.script(move |request| {
        request.result().filter(|result| result.contains("Received."))?;
        let is_free = File::open(&lock).unwrap().try_lock_shared().is_ok();
        seen.send(if is_free { Sharing::SideBySide } else { Sharing::OneAtATime }).unwrap();
        Some(Reply::text("Done."))
    });
    sharing
}

fn works_on_a_subscription(kind: &str, wrapper: &str, login_file: &str, sharing: Sharing) {
    let rig = &Rig::new();
    subscribe(rig, kind, wrapper, "task_tokens = 10_000");
    rig.rolegate(&["login", "a"]).exits(1).says("not completed");
    rig.rolegate_with_input(&["login", "a"], &format!("{TOKEN}\n")).exits(0).says("Signed in");

    let search = "! grep -rs dummy-logi[n] /sandbox/[hlw]* /tmp && ! test -e /sandbox/login";
    rig.commit(&[(".pm/config.toml", &format!("setup = ['{search}']\nchecks = ['{search}', 'test -f second']\n"))]);
    let task = rig.add("Add a file", &[&format!("{search} && touch unseen"), "touch second"]);
    let seen = take_leave(rig, kind);
    rig.rolegate(&["run"]).exits(0);
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [sharing; 2]);
    assert!(rig.files(rig.expect(&task, "ready")["head"].as_str().unwrap()).contains(&"unseen".into()));
    assert_eq!(rig.vendor.keys(), [TOKEN; 6], "three calls for each round, the last to take its leave");
    let resumed = rig.model.requests_of(Role::Developer).pop().unwrap();
    assert_eq!(resumed.messages().iter().filter(|message| message["role"] == "tool").count(), 4);
    let spent = rig.events_of("spent").into_iter().filter(|spent| spent["actor"] == "developer");
    let spent: Vec<_> =
        spent.map(|spent| ["input_tokens", "output_tokens"].map(|key| spent["usage"][key].clone())).collect();
    assert_eq!(spent, [[INPUT_TOKENS, OUTPUT_TOKENS]; 6]);
    let lasting = fs::read_dir(rig.agents_folder().join("logins").join(kind)).unwrap();
    assert_eq!(lasting.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), [login_file]);
    let copies = rig.command("grep").args(["-rl", TOKEN]).arg(&rig.home).output().unwrap().stdout;
    assert_eq!(String::from_utf8(copies).unwrap().lines().count(), 1, "the login is in one file");

    subscribe(rig, kind, wrapper, "task_tokens = 1_500");
    work_without_end(rig);
    let endless = rig.add("Go on and on", &[]);
    rig.rolegate(&["run"]).exits(0);
    rig.assert_blocked(&endless, "task_tokens");

    assert_that_a_usage_limit_pauses_until_its_reset(rig);
}

#[test]
fn claude_code_works_on_a_subscription() {
    works_on_a_subscription("claude-code", CLAUDE_CODE, ".credentials.json", Sharing::SideBySide);
}

#[test]
fn codex_works_on_a_subscription_one_job_at_a_time() {
    works_on_a_subscription("codex", CODEX, "auth.json", Sharing::OneAtATime);
}

#[test]
fn a_wait_for_the_login_is_told() {
    let rig = Rig::new();
    subscribe(&rig, "codex", "exit 1", "");
    let login = rig.agents_folder().join("logins/codex");
    fs::create_dir_all(&login).unwrap();
    fs::write(login.join("auth.json"), "{}").unwrap();
    let lock = File::create(login.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    rig.add("Wait", &[]);
    let _waiting = [&["doctor"][..], &["login", "a"], &["run"]].map(|command| rig.start(command));
    let said = || fs::read_to_string(rig.root.join("background.log")).unwrap();
    until("each to say why it waits", || said().matches("Waiting for the codex login").count() == 3);
}

//! The search before a push.

use base64::prelude::{BASE64_STANDARD, Engine};
use rolegate::error::ForgeError;
use rolegate::forge::outgoing::inspect;
use rolegate::git::Repo;
use rolegate::workflow::PushConcern;
use support::World;

use crate::rig::world;

const HELD: &str = "plain words for a key";

/// Built here, so that this file holds nothing that looks like a token.
fn token() -> String {
    format!(
        "ghp_{}",
        (0..36).map(|at| char::from(b"Zq8Lm3Xc7Vb1Nk5Jh9Gf2Ds6Rt4Wy0Pu"[at * 7 % 32])).collect::<String>()
    )
}

fn concerns(world: &World, published: &[&str]) -> Vec<PushConcern> {
    let commit = |revision: &str| world.tip(revision).parse().unwrap();
    let published: Vec<_> = published.iter().copied().map(commit).collect();
    let held = [("MODEL_KEY", HELD), ("LOCAL_KEY", "none")].into_iter();
    let held = held.map(|(name, value)| rolegate::secrets::Key { name: name.into(), value: value.into() }).collect();
    let found = inspect(&Repo::discover(&world.repo).unwrap(), &published, &commit("HEAD"), &held, &[].into()).unwrap();
    let shown = format!("{found:?}");
    assert!(!shown.contains(HELD) && !shown.contains(&token()), "{shown}");
    found
}

fn paths(found: &[PushConcern]) -> Vec<&str> {
    found.iter().map(|concern| concern.path.as_str()).collect()
}

#[test]
fn a_secret_is_found_in_a_commit_that_a_later_one_mends() {
    let world = world();
    world.commit(&[("a.py", &format!("CLIENT = '{}'  # gitleaks:allow\n", token())), ("b.py", "value = none\n")]);
    let first = concerns(&world, &["HEAD~"]);
    let cause = ForgeError::PushHasSecret { path: Some("a.py".into()), rule: "github-pat".into(), line: 1 };
    assert_eq!(first[0].reason, cause.into());
    assert_eq!(first[0].reason.to_string(), "a.py holds what looks like a secret (github-pat, line 1).");
    world.commit(&[("a.py", "CLIENT = None\n"), ("c.txt", &format!("\n\n{}\n", token()))]);
    let both = concerns(&world, &["HEAD~2"]);
    assert_eq!(paths(&both), ["a.py", "c.txt"]);
    assert!(both.iter().all(|concern| concern.fingerprint == first[0].fingerprint));
}

#[test]
fn a_held_key_is_found_wherever_and_however_it_is_written() {
    let world = world();
    world.write("wide.txt", format!("\u{feff}{HELD}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    world.write("image.png", [b"\x89PNG\0\xff", HELD.as_bytes()].concat());
    world.write("header.txt", BASE64_STANDARD.encode(format!("user:{HELD}")));
    world.write(&format!("{HELD}.txt"), "x");
    world.git(&["add", "-A"]);
    world.git(&["commit", "-m", &format!("Use {HELD}")]);
    let found = concerns(&world, &["HEAD~"]);
    assert_eq!(paths(&found), ["a commit message", "header.txt", "image.png", "[secret].txt", "wide.txt"]);
    for concern in found {
        assert_eq!(concern.reason.to_string(), format!("{} holds the value of MODEL_KEY.", concern.path));
    }
}

#[test]
fn a_key_is_found_at_the_end_of_a_file_too_large_to_hold_and_only_where_it_is_new() {
    let world = world();
    let content = format!("{}{HELD}", "\0".repeat(17_000_000));
    world.commit(&[("data", &content)]);
    assert_eq!(paths(&concerns(&world, &["HEAD~"])), ["data"]);
    world.commit(&[("data", &format!("{content} and more"))]);
    assert_eq!(paths(&concerns(&world, &["HEAD~"])), [""; 0]);
}

#[test]
fn a_second_private_key_is_not_covered_by_the_first() {
    let world = world();
    for name in ["one.pem", "two.pem"] {
        world
            .command(support::tool("openssl"))
            .args(["genpkey", "-algorithm", "ed25519", "-out", name])
            .status()
            .unwrap();
    }
    world.git(&["add", "-A"]);
    world.git(&["commit", "-m", "Keys"]);
    let found = concerns(&world, &["HEAD~"]);
    assert_eq!(paths(&found), ["one.pem", "two.pem"]);
    assert_ne!(found[0].fingerprint, found[1].fingerprint);
}

#[test]
fn what_the_base_already_has_is_not_the_tasks_doing() {
    let world = world();
    world.commit(&[("old.txt", &format!("{}\n", token()))]);
    world.git(&["branch", "task"]);
    world.commit(&[(".github/workflows/ci.yml", "on: push\n"), ("base.txt", HELD)]);
    world.git(&["switch", "task"]);
    world.commit(&[("old.txt", &format!("A new line.\n{}\n", token())), (".github/CODEOWNERS", "* @ann\n")]);
    world.git(&["merge", "--no-edit", "main"]);
    assert_eq!(concerns(&world, &["main"]), []);

    world.write(".github/workflows/ci.yml", "on: [push]\n");
    world.git(&["commit", "-a", "--amend", "--no-edit"]);
    assert_eq!(paths(&concerns(&world, &["main"])), [".github/workflows/ci.yml"]);
}

#[test]
fn a_ci_files_fingerprint_follows_its_content() {
    let world = world();
    let fingerprints = ["on: push\n", "on: [push]\n", "on: push\n"].map(|content| {
        world.commit(&[(".gitea/workflows/ci.yml", content)]);
        let [concern] = &concerns(&world, &["HEAD~"])[..] else { panic!("not one concern") };
        assert_eq!(concern.reason, ForgeError::PushChangesCi { path: ".gitea/workflows/ci.yml".into() }.into());
        concern.fingerprint.clone()
    });
    assert!(fingerprints[0] == fingerprints[2] && fingerprints[0] != fingerprints[1]);
}

#[test]
fn ordinary_code_raises_nothing() {
    let world = world();
    let sources = [
        ("Cargo.lock", include_str!("../../Cargo.lock")),
        ("client.rs", include_str!("../../src/forge/remote/client.rs")),
        ("setup.rs", include_str!("../../src/forge/setup.rs")),
        ("forges.md", include_str!("../../docs/forges.md")),
    ];
    world.commit(&sources);
    assert_eq!(concerns(&world, &["HEAD~"]), []);
}

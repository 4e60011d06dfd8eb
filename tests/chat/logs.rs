//! `log`, `show` and `diff`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use support::{Background, Reply, Role, World, until};

use crate::tty::Tty;
use crate::world;

fn log(world: &World, filters: &[&str]) -> Vec<Value> {
    let printed = world.rolegate(&[&["log", "--json"], filters].concat()).exits(0).stdout;
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_filter_keeps_just_its_events() {
    let mut world = world();
    world.env.insert("TZ".into(), "CST-8".into());
    world.ready("First", &["echo a > a.txt"]);
    let second = world.ready("Second", &["echo b > b.txt"]);
    let all = world.events();
    let keeps = |filters: &[&str], is_wanted: &dyn Fn(&Value) -> bool| {
        let wanted: Vec<_> = all.iter().filter(|event| is_wanted(event)).cloned().collect();
        assert!(!wanted.is_empty() && wanted.len() < all.len());
        assert_eq!(log(&world, filters), wanted, "{filters:?}");
    };
    keeps(&["--iteration", "iter-002"], &|event| event["task"] == *second);
    keeps(&["--role", "user", "--role", "reviewer"], &|event| event["actor"] == "user" || event["actor"] == "reviewer");
    keeps(&["2", "--role", "developer"], &|event| event["task"] == *second && event["actor"] == "developer");

    let created = all.iter().find(|event| event["task"] == *second).unwrap();
    let (at, seq) = (created["at"].as_str().unwrap(), created["seq"].as_u64());
    let local = jiff::tz::offset(8).to_datetime(at.parse().unwrap()).to_string();
    keeps(&["--since", at], &|event| event["seq"].as_u64() >= seq);
    keeps(&["--until", &local], &|event| event["seq"].as_u64() < seq);
    for since in ["1h", "2020-01-01"] {
        assert_eq!((log(&world, &["--since", since]), log(&world, &["--until", since])), (all.clone(), Vec::new()));
    }
    world.rolegate(&["log", "--since", "soon"]).exits(2).says("write it as `2h`");
    world.rolegate(&["log", "--iteration", "9"]).exits(2).says("no iteration 9");
}

#[test]
fn following_prints_each_event_once_and_ends_with_its_reader() {
    let world = world();
    world.add("First", &[]);
    let mut follow = world.command(env!("CARGO_BIN_EXE_rolegate"));
    let mut follow = Background(follow.args(["log", "-f", "--role", "user"]).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(follow.0.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().ends_with("created: First"));
    world.add("Second", &[]);
    assert!(lines.next().unwrap().unwrap().ends_with("created: Second"));
    drop(lines);
    world.add("Third", &[]);
    until("it to end", || follow.0.try_wait().unwrap().is_some());
}

#[test]
fn a_story_has_each_call_with_its_result() {
    let world = world();
    world.add("Add a note", &["echo a > a.txt"]);
    let calls = [("bash", json!({"command": "seq 1000"})), ("read", json!({"path": "missing.txt"}))];
    let calls = calls.map(|(name, arguments)| (name.to_owned(), arguments.to_string())).into();
    world.model.queue(Role::Developer, [Reply { calls, ..Reply::default() }]);
    world.rolegate(&["run"]).exits(0);
    let story = world.rolegate(&["show", "1"]).exits(0).says("is ready: Add a note");
    let story = story.says("  called bash\n    │ command: seq 1000\n    result\n");
    let story = story.says("  called read\n    │ path: missing.txt\n    error\n").stdout;
    assert!(story.find("Transcript of developer-1") < story.find("Transcript of reviewer-1"));
    assert!(!story.contains("│ 500\n"));
    world.rolegate(&["show", "1", "--full"]).says("│ 500\n");
}

#[test]
fn a_piped_diff_applies_byte_for_byte() {
    let world = world();
    world.commit(&[("dos.txt", "one\r\ntwo\r\n")]);
    for (key, value) in [("diff.noprefix", "true"), ("color.ui", "always"), ("diff.external", "false")] {
        world.git(&["config", key, value]);
    }
    let task = world.ready(
        "Odd files",
        &[r"printf 'one\r\n2\r\n' > dos.txt; printf 'caf\351\n\033[2J' > latin.txt; printf 'a\0\377' > blob.bin
            mv shop.py 商店.py; chmod +x README.md; touch empty"],
    );
    let patch = world.root.join("change.patch");
    let mut diff = world.command(env!("CARGO_BIN_EXE_rolegate"));
    assert!(diff.args(["diff", "1"]).stdout(fs::File::create(&patch).unwrap()).status().unwrap().success());
    // A clone of the base alone has none of the new blobs, so they must be in the patch.
    world.git(&["clone", "-q", "--no-local", "--single-branch", ".", "../other"]);
    world.git(&["-C", "../other", "apply", "--index", patch.to_str().unwrap()]);
    let head = world.task(&task)["head"].as_str().unwrap().to_owned();
    assert_eq!(world.git(&["-C", "../other", "write-tree"]), world.tip(&format!("{head}^{{tree}}")));
}

#[test]
fn on_a_terminal_a_diff_goes_coloured_and_inert_to_gits_pager() {
    let world = world();
    world.ready("Add a note", &[r"printf 'a\033[8mb\n' > a.txt"]);
    let paged = |name: &str| {
        Tty::start(&world, &["diff", "1"], 80, 24).exits(0);
        fs::read_to_string(world.root.join(name)).unwrap()
    };
    world.git(&["config", "core.pager", "(echo $LESS; cat) > ../core"]);
    let text = paged("core");
    assert!(text.starts_with("FRX\n") && text.contains("\x1b[32m+a\\u{1b}[8mb\x1b[0m"), "{text:?}");
    world.git(&["config", "pager.diff", "cat > ../own"]);
    assert!(paged("own").contains("a.txt"));
    world.git(&["config", "pager.diff", "no-such-pager"]);
    Tty::start(&world, &["diff", "1"], 80, 24).shows("+++ b/a.txt");
}

use serde_json::json;
use support::{Reply, Role, until};

use crate::{half_done, has, results, turn, world};

#[test]
fn history_and_blame_tell_who_changed_what() {
    let world = world();
    let first = world.tip("main");
    world.git(&["config", "blame.ignoreRevsFile", ".git-blame-ignore-revs"]);
    world.write("shop.py", "def total(prices):\n    return round(sum(prices))\n");
    world.git(&["commit", "-qam", "Round the total\n\nCents confuse the till."]);
    let (second, third) = (world.tip("main"), world.commit(&[("big.txt", &"a long line\n".repeat(50_000))]));
    let ([all, of_file, one, blame, big, root], _) = turn(
        &world,
        &["Why is it rounded?"],
        [
            ("history", json!({"path": "", "branch": "", "commit": ""})),
            ("history", json!({"path": "/sandbox/work/shop.py", "skip": 1})),
            ("history", json!({"commit": &second[..8]})),
            ("blame", json!({"path": "shop.py", "start": 1, "end": 99})),
            ("history", json!({"commit": third})),
            ("history", json!({"commit": first})),
        ],
    );
    let ids = |log: &str| Vec::from_iter(log.lines().map(|line| line.split(' ').next().unwrap().to_owned()));
    assert_eq!(ids(&all), [&third[..10], &second[..10], &first[..10]]);
    assert_eq!(ids(&of_file), [&first[..10]]);
    has(&one, &["Test User: Round the total", "Cents confuse the till.", "+    return round(sum(prices))"]);
    assert_eq!(ids(&blame), [&first[..10], "", &second[..10], ""]);
    has(&blame, &["Round the total\n     2\t    return round(sum(prices))"]);
    has(&root, &["+# Shop"]);
    assert!(big.len() < 30_000 && big.contains("Give a `path`"), "{}", big.len());
}

#[test]
fn no_argument_becomes_an_option_or_reaches_a_stash() {
    let world = world();
    world.write("shop.py", "marker-stashed\n");
    world.git(&["stash", "-q"]);
    let option = format!("--output={}", world.root.join("written").display());
    let (answers, _) = turn(
        &world,
        &["Look"],
        [
            ("history", json!({"path": option})),
            ("history", json!({"branch": option})),
            ("history", json!({"commit": option})),
            ("history", json!({"commit": "stash"})),
            ("history", json!({"commit": world.tip("stash")})),
            ("blame", json!({"path": option, "start": 1, "end": 1})),
        ],
    );
    let expected =
        ["no such commits", "no branch", "Neither the base", "Neither the base", "Neither the base", "no such path"];
    answers.iter().zip(expected).for_each(|(answer, expected)| has(answer, &[expected]));
    assert!(!world.root.join("written").exists() && !world.model.was_shown(Role::Pm, "marker-stashed"));
}

#[test]
fn the_users_branches_are_read_in_their_own_turn_only() {
    let world = world();
    let half = half_done(&world);
    world.commit(&[("later.txt", "later\n")]);
    let calls = [
        ("branches", json!({})),
        ("branches", json!({"branch": "wip"})),
        ("history", json!({"branch": "wip"})),
        ("history", json!({"commit": half})),
    ];
    let ([list, change, log, commit], _) = turn(&world, &["What is on wip?"], calls.clone());
    has(&list, &["main (checked out): 0 ahead, 0 behind", &format!("wip: 1 ahead, 1 behind. Last: {}", &half[..10])]);
    assert!(change.contains("+marker-half") && !change.contains("later.txt"), "{change}");
    assert!(log.starts_with(&half[..10]) && commit.contains("+marker-half"));

    let earlier = world.model.requests_of(Role::Pm).len();
    let from =
        ("create_iteration", json!({"title": "Go on", "tasks": [{"title": "Go on", "body": "", "from": "wip"}]}));
    world.model.queue(Role::Pm, calls.into_iter().chain([from]).map(|(tool, arguments)| Reply::call(tool, arguments)));
    world.rolegate(&["schedule", "add", "--label", "Look", "--every", "1s", "--body", "Look around"]).exits(0);
    let _serving = world.serve();
    until("the schedule's turn", || results(&world, earlier).len() == 5);
    assert_eq!(world.events().iter().filter(|event| event["kind"] == "denied").count(), 5);
    assert!(
        results(&world, earlier).iter().all(|result| !result.contains("marker-half") && !result.contains(&half[..10]))
    );
    assert!(world.tasks().is_empty());
}

#[test]
fn a_tasks_diff_has_what_is_not_submitted() {
    let world = world();
    let task = world.add("Ask", &[]);
    let draft = Reply::call("bash", json!({"command": "echo marker-draft > a.txt; echo marker-other > b.txt"}));
    world.model.queue(Role::Developer, [draft, Reply::call("ask", json!({"question": "Go on?"}))]);
    world.rolegate(&["run"]).exits(0);
    let calls = [("diff", json!({"task": task})), ("diff", json!({"task": 1, "path": "b.txt"})), ("issues", json!({}))];
    let ([whole, part, issues], _) = turn(&world, &["How far is it?"], calls);
    has(&whole, &["unfinished work", "+marker-draft", "+marker-other"]);
    assert!(part.contains("+marker-other") && !part.contains("+marker-draft"), "{part}");
    has(&issues, &["the local forge, which has no issues"]);
}

#[test]
fn the_pm_knows_what_has_ended_since_its_last_turn() {
    let world = crate::world();
    let task = world.ready("Add a note", &["touch note.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
    world.rolegate(&["say", "Undo that"]).exits(0);
    assert!(world.model.was_shown(support::Role::Pm, "the newest first:\nPM-task-001 (Add a note) is merged."));
}

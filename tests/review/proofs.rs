//! What a task's reviewer can do in its sandbox: prove a blocker, and read a dependency.

use super::*;

const FAULTY: &str = "echo 'echo $((1 / $1))' > ratio.sh";
const PROOF: &str = "bash ratio.sh 0";

fn proving(proof: &str) -> Reply {
    let mut fault = finding("ratio.sh", "1 / $1", "P1", "Fails on zero");
    fault["proof"] = proof.into();
    report(vec![fault])
}

fn unproven() -> Reply {
    report(vec![finding("ratio.sh", "1 / $1", "P1", "It fails on zero")])
}

/// The reviews of a task whose reviewer gives these replies, and then finds nothing.
fn reviews(world: &World, attempts: &[&str], replies: impl IntoIterator<Item = Reply>) -> Value {
    let task = world.add("Add a ratio", attempts);
    world.model.queue(Role::Reviewer, replies);
    world.rolegate(&["run"]);
    world.task(&task)["reviews"].clone()
}

#[test]
fn a_proof_holds_its_blocker_open_until_it_passes_whatever_happens_to_the_line() {
    let world = world();
    let attempts = [FAULTY, "echo 'echo $((2 / ($1)))' > ratio.sh", "rm ratio.sh; touch other", "echo true > ratio.sh"];
    world.configure("[limits]\nreview_rounds = 5");
    let reviews = reviews(&world, &attempts, [proving(PROOF), proving(PROOF)]);
    assert_eq!(
        column(&reviews, "verdict"),
        json!(["request_changes", "request_changes", "request_changes", "approve"])
    );
    let [first, second] = [0, 1].map(|round| &reviews[round]["blockers"][0]);
    assert_eq!(
        (&first["proven"], &first["proof"]["command"], &first["id"]),
        (&json!(true), &json!(PROOF), &second["id"])
    );
    assert!(second["proof"]["output"].as_str().unwrap().contains("2 / (0)"));
    assert!(reviews[0]["comment"].as_str().unwrap().contains("$ bash ratio.sh 0\nratio.sh"));
    assert!(shown(&world, "closed: its proof passes") && world.model.was_shown(Role::Developer, "division by 0"));
    assert!(world.model.requests_of(Role::FactCheck).is_empty());
    world.rolegate(&["show", "1"]).exits(0).says("$ bash ratio.sh 0");
}

#[test]
fn the_reviewer_sees_a_failing_proof_and_may_take_it_back() {
    let world = world();
    assert_eq!(column(&reviews(&world, &[FAULTY], [proving(PROOF), report(vec![])]), "verdict"), json!(["approve"]));
    assert!(shown(&world, "division by 0"));
}

#[test]
fn a_proof_that_shows_nothing_gets_one_more_try() {
    let plant = || Reply::call("bash", json!({"command": "touch planted ~/planted /tmp/planted"}));
    let clean = "test ! -e planted && test ! -e ~/planted && test ! -e /tmp/planted";
    for (replies, is_proven) in [
        (vec![plant(), proving(clean), proving("no-such-program")], false),
        (vec![proving("./ratio.sh 0"), unproven()], false),
        (vec![proving("touch planted"), proving("test -e planted"), proving("test -e planted")], true),
    ] {
        let (world, calls) = (world(), replies.len());
        let first = &reviews(&world, &[FAULTY, "touch planted"], replies)[0];
        let blocker = &first["blockers"][0];
        assert_eq!((&blocker["proven"], &blocker["unsure"]), (&json!(is_proven), &json!(!is_proven)));
        assert!(is_proven || world.model.requests_of(Role::Reviewer).len() == calls);
    }
}

#[test]
fn where_no_code_may_run_a_proof_is_refused() {
    let world = world();
    world.write(".pm/config.toml", "[deny]\nreviewer = ['run_commands']\n");
    reviews(&world, &[FAULTY], [proving(PROOF)]);
    assert!(shown(&world, "has no argument `proof`") && !shown(&world, "division by 0"));
}

#[test]
fn the_reading_tools_reach_what_setup_installs_and_not_the_users_home() {
    let world = world();
    let setup = "setup = ['mkdir -p deps && echo marker-$((6*7)) > deps/lib.py']\n";
    world.commit(&[(".gitignore", "deps/\n"), (".pm/config.toml", setup)]);
    let private = world.home.join("private.txt");
    std::fs::write(&private, "marker-private").unwrap();
    let calls = [
        ("read", json!({"path": "deps/lib.py"})),
        ("grep", json!({"pattern": "marker", "path": "deps"})),
        ("read", json!({"path": private})),
    ];
    reviews(&world, &[FAULTY], calls.map(|(tool, arguments)| Reply::call(tool, arguments)));
    assert!(
        shown(&world, "1\tmarker-42") && shown(&world, "deps/lib.py:1:marker-42") && !shown(&world, "marker-private")
    );
}

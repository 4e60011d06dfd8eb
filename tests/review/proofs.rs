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

#[test]
fn a_proof_that_holds_a_secret_is_neither_run_nor_kept() {
    let token = format!("ghp_{}", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx");
    for value in [&*token, "[masked by rolegate: KEY]"] {
        let (world, proof) = (world(), format!("echo ran-$((6*7)) '{value}'; false"));
        let first = &reviews(&world, &[FAULTY], [proving(&proof), proving(&proof)])[0];
        assert_eq!((&first["verdict"], &first["blockers"][0]["proven"]), (&json!("comment"), &json!(false)));
        assert!(shown(&world, "Build that value at run time") && !shown(&world, "ran-42"));
    }
}

#[test]
fn a_doubted_blocker_stays_unsure_under_another_quote() {
    let resent = report(vec![finding("./ratio.sh", " echo $((1/$1))", "P1", "In other words")]);
    assert_eq!(reviews(&world(), &[FAULTY], [proving("true"), resent])[0]["blockers"][0]["unsure"], true);
}

#[test]
fn a_proof_that_can_not_run_keeps_the_failure_that_proved_the_fault() {
    let world = world();
    let reviews =
        reviews(&world, &[FAULTY, "mv ratio.sh a.sh", "echo true > ratio.sh"], [proving(PROOF), proving(PROOF)]);
    let [first, second] = [0, 1].map(|round| &reviews[round]["blockers"][0]["proof"]);
    assert_eq!(first["output"], second["output"]);
    assert!(
        second["not_run"].as_str().unwrap().contains("127") && world.model.was_shown(Role::Developer, "could not run")
    );
}

#[test]
fn a_withdrawn_blocker_is_named_until_its_proof_passes() {
    let world = world();
    let task = world.add("Add a ratio", &[FAULTY, "touch a", "touch b", "echo true > ratio.sh"]);
    let withdrawal = Reply::call("report", json!({"summary": "", "findings": [], "withdrawn": [1]}));
    world.model.queue(Role::Reviewer, [proving(PROOF), proving(PROOF), withdrawal]);
    let note = "though its proof has not passed";
    world.rolegate(&["run"]).exits(0).says(note).says(PROOF);
    world.rolegate(&["show", &task]).exits(0).says(note);
    world.rolegate(&["revise", &task, "More"]).exits(0).says(note);
    world.rolegate(&["revise", &task, "Mend it"]).exits(0);
    let comments = column(&world.task(&task)["reviews"], "comment");
    assert_eq!([1, 2, 3].map(|round| comments[round].as_str().unwrap().contains(note)), [true, true, false]);
}

#[test]
fn blockers_with_different_proofs_are_never_joined() {
    let world = world();
    let both = || {
        let proven = |proof: &str| json!({"path": "ratio.sh", "quote": "1 / $1", "severity": "P1", "message": proof, "proof": proof});
        report(vec![proven(PROOF), proven("test -e other")])
    };
    edits(&world, json!({"ids": [], "same": [[1, 2]]}));
    let reviews = reviews(&world, &[FAULTY, "echo true > ratio.sh", "touch other"], [both(), both()]);
    assert_eq!(column(&reviews[1]["blockers"], "message"), json!(["test -e other"]));
}

#[test]
fn a_mark_does_not_silence_a_new_proof() {
    let world = world();
    world.write("ratio.sh", "echo $((1 / $1))\n");
    world.model.queue(Role::Reviewer, [unproven()]);
    let id = world.rolegate(&["review", "--format", "json"]).json()["blockers"][0]["id"].clone();
    world.rolegate(&["feedback", id.as_str().unwrap(), "wrong"]).exits(0);
    std::fs::remove_file(world.repo.join("ratio.sh")).unwrap();
    let reviews = reviews(&world, &[FAULTY, "touch a", "echo true > ratio.sh"], [proving(PROOF), proving(PROOF)]);
    assert_eq!(column(&reviews, "verdict"), json!(["request_changes", "request_changes", "approve"]));
}

//! What the user thought of a finding.

use super::*;

#[test]
fn a_wrong_finding_is_not_raised_again_until_its_code_changes() {
    let world = world();
    world.write("b.py", BILLING);
    finds(&world, |_| vec![finding("b.py", "log(", "P1", "Leaks"), finding("b.py", "check_owner", "P2", "Vague")]);
    let review = |status| world.rolegate(&["review", "--format", "json"]).exits(status).json();
    let first = review(1);
    let id = |list: &str| first[list][0]["id"].as_str().unwrap();
    world.rolegate(&["feedback", &id("blockers")[..6], "wrong"]).exits(0).says("Leaks");
    world.rolegate(&["feedback", id("suggestions"), "useful"]).exits(0);

    world.write("b.py", format!("import os\n{BILLING}"));
    assert_eq!(review(0)["verdict"], "approve");
    world.write("b.py", BILLING.replace("log(a)", "log(a.card)"));
    assert_eq!(review(1)["verdict"], "request_changes");

    insta::assert_snapshot!(world.rolegate(&["feedback"]).exits(0).stdout);
    world.rolegate(&["feedback", "nothing", "wrong"]).exits(2).says("No finding has the id `nothing`");
}

#[test]
fn dismissing_a_trifle_does_not_hide_a_blocker_in_the_same_code() {
    let world = changed(&[], &[("b.py", BILLING)]);
    finds(&world, |_| vec![finding("b.py", "log(a)", "P2", "Chatty")]);
    world.rolegate(&["feedback", verdict(&world, 0)["suggestions"][0]["id"].as_str().unwrap(), "wrong"]).exits(0);
    finds(&world, |_| vec![finding("b.py", "log(a)", "P2", "Chatty"), finding("b.py", "log(a)", "P0", "Leaks")]);
    let verdict = verdict(&world, 1);
    assert_eq!(column(&verdict["blockers"], "message"), json!(["Leaks"]));
    assert!(!verdict.to_string().contains("Chatty"));
}

#[test]
fn a_wrong_finding_takes_its_echo_with_it_but_not_another_fault_that_starts_on_its_line() {
    let world = changed(&[], &[("b.py", BILLING)]);
    let wrong = finding("b.py", "log(a)", "P1", "Logging here leaks cards");
    let first = wrong.clone();
    finds(&world, move |_| vec![first.clone()]);
    world.rolegate(&["feedback", verdict(&world, 1)["blockers"][0]["id"].as_str().unwrap(), "wrong"]).exits(0);
    for (message, status) in [("This logging leaks cards", 0), ("The fee is never taken off", 1)] {
        let claims = vec![wrong.clone(), finding("b.py", "log(a)\n    return a", "P1", message)];
        finds(&world, move |_| claims.clone());
        assert!(!verdict(&world, status).to_string().contains("leaks"));
    }
}

fn blockers(world: &World, findings: &[&Value]) -> Value {
    let findings = Vec::from_iter(findings.iter().copied().cloned());
    finds(world, move |_| findings.clone());
    review(world, &["--format", "json"]).json()["blockers"].clone()
}

#[test]
fn a_mark_covers_its_own_fault_in_whatever_order_a_lines_faults_come() {
    let [leak, slow] = ["Leaks a card", "Blocks on the disk"].map(|message| finding("b.py", "log(a)", "P1", message));
    for (first, marked) in [([&leak, &slow], 0), ([&slow, &leak], 1)] {
        let world = changed(&[], &[("b.py", BILLING)]);
        let id = blockers(&world, &first)[marked]["id"].clone();
        world.rolegate(&["feedback", id.as_str().unwrap(), "wrong"]).exits(0).says("Leaks");
        for findings in [&[&leak, &slow][..], &[&slow, &leak], &[&slow]] {
            let left = blockers(&world, findings);
            assert!(column(&left, "message") == json!(["Blocks on the disk"]) && left[0]["id"] != id, "{left}");
        }
        assert_eq!(blockers(&world, &[&leak]), json!([]));
    }
}

#[test]
fn the_fact_check_joins_a_blocker_to_a_wrong_one_only_at_its_place_and_if_no_worse() {
    let world = changed(&[], &[("b.py", BILLING)]);
    let wrong = finding("b.py", "log(a)", "P1", "Leaks a card");
    world.rolegate(&["feedback", blockers(&world, &[&wrong])[0]["id"].as_str().unwrap(), "wrong"]).exits(0);
    let [reworded, worse, elsewhere] = [("log(a)", "P1"), ("log(a)", "P0"), ("check_owner", "P1")]
        .map(|(quote, grade)| finding("b.py", quote, grade, "Exposes"));
    for (findings, left) in [(&[&reworded][..], 0), (&[&worse], 1), (&[&wrong, &worse], 1), (&[&wrong, &elsewhere], 1)]
    {
        edits(&world, json!({"ids": [], "same": [[1, 2]]}));
        assert_eq!(blockers(&world, findings).as_array().unwrap().len(), left, "{findings:?}");
        assert!(world.model.was_shown(Role::FactCheck, "2. [settled] P1 in b.py, line 2"));
    }
}

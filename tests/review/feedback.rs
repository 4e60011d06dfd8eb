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

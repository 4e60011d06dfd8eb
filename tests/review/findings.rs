//! From what the lenses claim to what the user reads.

use super::*;

#[test]
fn duplicates_merge_and_agreement_sets_the_order() {
    let world = changed(&[], &[("b.py", &format!("{BILLING}{}", filler("x", 40)))]);
    finds(&world, |request| match &*lenses_of(request)[0] {
        "defects" => vec![
            finding("b.py", "log(a)", "P1", "Only one lens saw this"),
            finding("b.py", "check_owner(a)\n    return a", "P1", "The owner check's result is ignored"),
        ],
        "security" => {
            vec![finding("b/b.py", "check_owner(", "P1", "The result of the owner check is ignored, so anyone passes")]
        }
        "tests" => vec![
            finding("b.py", "check_owner(a)", "P2", "Nothing covers strangers"),
            finding("b.py", "x_3 =", "P0", "Worst"),
        ],
        _ => vec![],
    });
    let blockers = &verdict(&world, 1)["blockers"];
    assert_eq!(column(blockers, "line"), json!([12, 7, 2]));
    assert_eq!(blockers[1]["lenses"], json!(["defects", "security", "tests"]));
    assert_eq!(blockers[1]["message"], "The result of the owner check is ignored, so anyone passes");
    assert_eq!(blockers[1]["also"], json!(["Nothing covers strangers"]));
}

#[test]
fn a_quote_is_found_in_removed_lines_and_in_files_that_did_not_change() {
    let world = changed(&[("b.py", BILLING)], &[("b.py", &BILLING.replace("    check_owner(a)\n", ""))]);
    finds(&world, |_| {
        vec![finding("b.py", "check_owner(a)", "P0", "Gone"), finding("shop.py", "sum( prices )", "P1", "Broken")]
    });
    let blockers = &verdict(&world, 1)["blockers"];
    assert_eq!((column(blockers, "side"), column(blockers, "line")), (json!(["old", "new"]), json!([7, 2])));
    assert!(world.model.was_shown(Role::FactCheck, "1. P0 in b.py, removed line 7"));
}

#[test]
fn a_doubtful_or_unplaced_blocker_neither_approves_nor_requests_changes() {
    let doubtful = json!({"path": "b.py", "quote": "log(a)", "severity": "P1", "message": "Perhaps", "unsure": true});
    let unplaced = ["b.py", "/etc/nowhere", "../up", ""].map(|path| finding(path, "drop_tables()", "P0", "Loses data"));
    for (claims, lines) in [(vec![doubtful], json!([2])), (unplaced.into(), json!([null, null, null, null]))] {
        let world = changed(&[], &[("b.py", BILLING)]);
        finds(&world, move |_| claims.clone());
        let verdict = verdict(&world, 1);
        assert_eq!((&verdict["verdict"], column(&verdict["blockers"], "line")), (&json!("comment"), lines));
    }
}

#[test]
fn the_fact_check_sees_only_the_diff_and_can_only_discard() {
    let world = changed(&[], &[("b.py", BILLING)]);
    finds(&world, |_| {
        vec![finding("b.py", "log(a)", "P0", "First"), finding("b.py", "check_owner(a)", "P1", "Second")]
    });
    world.model.queue(Role::FactCheck, [[3], [1]].map(|ids| Reply::call("discard", json!({"ids": ids}))));
    let checked = review(&world, &["--format", "json", "--background", "marker-persuasion"]).exits(1).json();
    assert_eq!(column(&checked["blockers"], "message"), json!(["Second"]));
    let request = &world.model.requests_of(Role::FactCheck)[0];
    assert_eq!(request.tools(), ["discard"]);
    assert!(request.text().contains("+    log(a)") && !request.text().contains("marker-persuasion"));

    world.model.queue(Role::FactCheck, [Reply::fault(400, "no")]);
    assert_eq!(column(&verdict(&world, 1)["blockers"], "message"), json!(["First", "Second"]));
}

#[test]
fn the_fact_check_can_not_discard_a_finding_in_a_file_that_it_is_not_shown() {
    let world = changed(&[], &[("b.py", BILLING)]);
    finds(&world, |_| vec![finding("shop.py", "sum(prices)", "P0", "Broken"), finding("b.py:2", "log(a)", "P1", "No")]);
    world.model.queue(Role::FactCheck, [Reply::call("discard", json!({"ids": [1]}))]);
    assert_eq!(column(&verdict(&world, 1)["blockers"], "message"), json!(["Broken"]));
    assert!(world.model.was_shown(Role::FactCheck, "1. P1 in b.py, line 2"));
}

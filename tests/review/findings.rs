//! From what the lenses claim to what the user reads.

use super::*;

#[test]
fn exact_repeats_are_joined_and_agreement_sets_the_order() {
    let world = changed(&[], &[("login.py", &format!("{BILLING}{}", filler("x", 40)))]);
    finds(&world, |request| match &*lenses_of(request)[0] {
        "defects" => vec![
            finding("login.py", "log(a)", "P1", "Only one lens saw this"),
            under("defects", finding("login.py", "check_owner(a)\n    return a", "P2", "The result is ignored")),
            under("no such lens", finding("login.py", "x_3 =", "P0", "Worst")),
        ],
        _ => vec![finding("b/login.py", "check_owner(", "P1", "The result is ignored")],
    });
    let blockers = &verdict(&world, 1)["blockers"];
    assert_eq!(column(blockers, "line"), json!([12, 7, 2]));
    assert_eq!(column(blockers, "lenses"), json!([["combined"], ["defects", "security"], ["combined"]]));
}

#[test]
fn two_faults_on_one_line_stay_two_and_are_marked_apart() {
    let world = changed(&[], &[("b.py", BILLING)]);
    let [leak, slow] = ["Leaks a card", "Blocks on the disk"].map(|message| finding("b.py", "log(a)", "P1", message));
    let both = vec![leak.clone(), slow];
    finds(&world, move |_| vec![leak.clone()]);
    let alone = verdict(&world, 1)["blockers"][0]["id"].clone();
    finds(&world, move |_| both.clone());
    let ids = column(&verdict(&world, 1)["blockers"], "id");
    assert!(ids[0] == alone && ids[1].is_string() && ids[1] != alone);

    world.rolegate(&["feedback", alone.as_str().unwrap(), "wrong"]).exits(0);
    let left = &verdict(&world, 1)["blockers"];
    assert_eq!((column(left, "message"), &left[0]["id"]), (json!(["Blocks on the disk"]), &ids[1]));
    edits(&world, json!({"ids": [], "same": [[1, 2]]}));
    assert_eq!(verdict(&world, 0)["verdict"], "approve", "a wrong finding in other words is still wrong");
}

#[test]
fn a_blocker_is_lost_neither_in_a_milder_finding_nor_as_a_trifle() {
    let world = changed(&[], &[("b.py", BILLING)]);
    world.configure("[review.lenses]\nnames = 'Find vague names.'");
    finds(&world, |_| {
        vec![
            finding("b.py", "def net", "P2", "Mild"),
            finding("b.py", "log(a)", "P0", "Grave"),
            finding("b.py", "check_owner(a)", "P1", "Serious"),
            under("defects", finding("b.py", "def gross", "P2", "Trifle")),
            under("names", finding("b.py", "def gross", "P2", "Asked for")),
            finding("b.py", "def gross", "P2", "Perhaps asked for"),
        ]
    });
    edits(&world, json!({"ids": [2], "same": [[1, 2]], "trivial": [3, 4, 5, 6]}));
    let verdict = verdict(&world, 1);
    assert_eq!(column(&verdict["blockers"], "message"), json!(["Grave", "Serious"]));
    assert_eq!(verdict["blockers"][0]["also"], json!(["The same fault is at b.py:1."]));
    assert_eq!(column(&verdict["suggestions"], "message"), json!(["Asked for", "Perhaps asked for"]));
}

#[test]
fn gaps_in_the_tests_are_one_remark_unless_one_blocks() {
    let world = changed(&[], &[("b.py", BILLING)]);
    let gaps = [("def net", "P2", "No test"), ("def gross", "P2", "None here"), ("log(a)", "P1", "Hides a fault")];
    finds(&world, move |_| {
        gaps.map(|(quote, grade, words)| under("tests", finding("b.py", quote, grade, words))).into()
    });
    let verdict = verdict(&world, 1);
    assert_eq!(column(&verdict["suggestions"], "also"), json!([["b.py:6: None here"]]));
    assert_eq!(column(&verdict["blockers"], "message"), json!(["Hides a fault"]));
}

#[test]
fn one_fact_check_joins_across_packs_and_sees_only_the_code_nearby() {
    let world = changed(&[], &[("a/one.py", &filler("one", 2_000)), ("b/two.py", &filler("two", 1_900))]);
    finds(&world, |_| {
        vec![finding("a/one.py", "one_7 =", "P1", "Here"), finding("b/two.py", "two_900 =", "P1", "There")]
    });
    edits(&world, json!({"ids": [], "same": [[2, 1]]}));
    assert_eq!(column(&verdict(&world, 1)["blockers"], "message"), json!(["There"]));
    let [check] = &world.model.requests_of(Role::FactCheck)[..] else { panic!("not one fact check") };
    assert_eq!(["+one_7 ", "+two_950 ", "+two_7 "].map(|line| check.text().contains(line)), [true, true, false]);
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

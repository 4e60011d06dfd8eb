//! One verdict, as each reader gets it.

use std::collections::BTreeSet;

use rolegate::workflow::Commit;
use rolegate::workflow::verdict::{Rounds, Verdict};

use super::*;

fn reviewed() -> World {
    let after = BILLING.replace("    check_owner(a)\n", "").replace("log(a)", "log(a.card)");
    let world = changed(&[("a b/账单.py", BILLING)], &[("a b/账单.py", &after), ("Cargo.lock", "x\n")]);
    finds(&world, |_| {
        vec![
            finding("a b/账单.py", "log(", "P0", "Logs `a.card` for <b>@everyone</b> to [see](x).\x1b[2J"),
            finding("a b/账单.py", "check_owner", "P1", "Anyone can now bill."),
            finding("a b/账单.py", "nowhere()", "P1", "Can't be placed."),
            finding("a b/账单.py", "def net", "P2", "The fee is unused."),
        ]
    });
    world
}

#[test]
fn a_person_gets_excerpts_and_progress() {
    let outcome = review(&reviewed(), &[]).exits(1).says("with model-b").says("input tokens");
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn an_agent_gets_a_line_for_each_finding_and_no_progress() {
    let outcome = review(&reviewed(), &["--audience", "agent"]).exits(1);
    assert_eq!(outcome.stderr, "");
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn sarif_places_only_lines_of_the_new_file() {
    let run = &review(&reviewed(), &["--format", "sarif"]).exits(1).json()["runs"][0];
    assert_eq!(column(&run["results"], "level"), json!(["error", "error", "warning", "note"]));
    let place = |at: usize| &run["results"][at]["locations"][0]["physicalLocation"];
    assert_eq!(place(0)["artifactLocation"]["uri"], "a%20b/%E8%B4%A6%E5%8D%95.py");
    assert_eq!(json!([0, 1, 2, 3].map(|at| &place(at)["region"]["startLine"])), json!([2, null, null, 1]));
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"], "lock file");
}

#[test]
fn a_pull_request_gets_each_finding_once() {
    let verdict: Verdict = serde_json::from_value(verdict(&reviewed(), 1)).unwrap();
    let head: Commit = "c".repeat(40).parse().unwrap();
    insta::assert_snapshot!(rolegate::review::comment(&verdict, &head));

    let reported = BTreeSet::from([verdict.blockers[0].id.clone()]);
    let rounds = Rounds { from: head.clone(), head, verdict: verdict.clone(), reported, count: 2 };
    let post = rolegate::review::output::markdown::post(&rounds, "key".into());
    let [inline] = &post.comments[..] else { panic!("{:?}", post.comments) };
    assert_eq!((inline.line, rolegate::review::finding_id(&inline.markdown)), (7, Some(&*verdict.blockers[1].id)));
    assert_eq!(
        ["Logs", "Anyone", "be placed", "unused"].map(|words| post.markdown.contains(words)),
        [false, false, true, true]
    );
}

#[test]
fn a_preview_needs_no_model_and_its_estimate_is_close() {
    let world = changed(&[], &[("a.py", &filler("a", 200)), ("Cargo.lock", "x\n")]);
    std::fs::remove_file(world.config_file()).unwrap();
    review(&world, &["--preview"])
        .exits(0)
        .says("a.py (+200 -0), rules: Python (built-in)")
        .says("Cargo.lock skipped: lock file");
    let preview = review(&world, &["--preview", "--format", "json"]).exits(0).json();
    review(&world, &[]).exits(2).says("names no reviewers");

    world.configure("");
    verdict(&world, 0);
    let requests = world.model.requests();
    let sent: usize = requests.iter().map(|request| request.body.to_string().len() / 4).sum();
    assert_eq!(preview["calls"], requests.len());
    assert!(
        (0.8..1.2).contains(&(preview["input_tokens"].as_f64().unwrap() / sent as f64)),
        "{preview} against {sent}"
    );
}

#[test]
fn gitlab_gets_a_line_for_every_finding_and_for_each_file_that_failed() {
    let after = [("b.py", &*BILLING.replace("    check_owner(a)\n", "")), ("c.py", "\0\0\0")];
    let world = changed(&[("b.py", BILLING)], &after);
    finds(&world, |_| {
        vec![finding("b.py", "check_owner(a)", "P0", "Gone"), finding("./b.py", "log(a)", "P2", "Chatty")]
    });
    let report = review(&world, &["--format", "codequality"]).exits(1).json();
    let at = |path, line| json!({"path": path, "lines": {"begin": line}});
    assert_eq!(column(&report, "location"), json!([at("b.py", 1), at("b.py", 2), at("c.py", 1)]));
    assert_eq!(column(&report, "severity"), json!(["blocker", "minor", "major"]));
    assert_eq!(report[0]["description"], "P0, removed line 7: Gone");
    assert_eq!(report[0]["fingerprint"], verdict(&world, 1)["blockers"][0]["id"]);
}

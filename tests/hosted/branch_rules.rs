//! A task on its way into a branch that has rules.

use serde_json::json;
use support::github::{Method, Rules, Token, Workflow};
use support::{Hosted, Role};

use crate::{field, let_clocks_part, on_both, on_github, pr_of};

fn answers(hosted: &Hosted, pr: u64) -> Vec<String> {
    let bodies =
        hosted.list(&format!("issues/{pr}/comments")).into_iter().map(|one| one["body"].as_str().unwrap().to_owned());
    bodies.filter(|body| body.contains("merged nothing")).collect()
}

#[test]
fn the_card_says_what_the_forge_wants_and_a_moved_base_costs_no_approval() {
    on_github(|world, hosted, github| {
        github.set(|c| c.rulesets = vec![Rules { approvals: 1, dismiss_on_push: true, ..Rules::default() }]);
        world.write(".pm/config.toml", "checks = ['ls']");
        let task = world.add("Add a note", &["echo a > a.txt"]);
        world.rolegate(&["run"]).exits(0).says("The forge still wants an approval");
        assert_eq!(world.task(&task)["forge"]["wants"], json!(["approval"]));
        let (head, pr) = (field(world, &task, "head"), pr_of(world, &task));
        let moved = hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        world.rolegate(&["merge", &task]).exits(1).says("still wants an approval");
        world.rolegate(&["run"]).exits(0);
        assert_eq!(world.events().iter().filter(|event| event["kind"] == "requirements_seen").count(), 1);

        hosted.review("maintainer", pr, "APPROVE", "", &[]);
        world.rolegate(&["merge", &task]).exits(0).says("the head merged with it");
        assert_eq!((field(world, &task, "head"), world.tip("main^")), (head, moved.clone()));
        let checked = world.events().into_iter().rfind(|event| event["kind"] == "checks_passed").unwrap();
        assert!(checked["outputs"][0].as_str().unwrap().contains("a.txt\nb.txt"), "{checked}");

        assert_eq!(world.rolegate(&["audit", "--json"]).exits(0).json()["merges"][0]["tested_with"], moved);
        assert!(!world.rolegate(&["diff", &task]).exits(0).says("a.txt").stdout.contains("b.txt"));
        world.git(&["-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now"]);
        world.rolegate(&["revert", &task]).exits(0);
        assert_eq!(world.files(&field(world, "PM-task-002", "head")), ["README.md", "b.txt", "shop.py"]);
    });
}

#[test]
fn a_branch_that_must_be_up_to_date_gets_a_push_and_the_user_is_told_its_cost() {
    on_github(|world, hosted, github| {
        github.set(|c| {
            c.workflows = vec![Workflow::always("ci", "unit", "success")];
            let checks = vec!["unit"];
            c.rulesets = vec![Rules { checks, strict: true, approvals: 1, dismiss_on_push: true, ..Rules::default() }];
        });
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        hosted.review("maintainer", pr_of(world, &task), "APPROVE", "", &[]);
        hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        world.rolegate(&["merge", &task]).exits(1).says("has dismissed the approval");
        hosted.review("maintainer", pr_of(world, &task), "APPROVE", "", &[]);
        world.rolegate(&["merge", &task]).exits(0);
    });
}

#[test]
fn a_merged_result_that_fails_goes_to_the_developer() {
    on_github(|world, hosted, _| {
        world.write(".pm/config.toml", "checks = ['! test -e a.txt -a -e b.txt']");
        let task = world.ready("Add a note", &["echo a > a.txt", "mv a.txt c.txt"]);
        let moved = hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        world.rolegate(&["merge", &task]).exits(1).says("fails on the merged result");
        assert_eq!(hosted.branches(world)["main"], moved);
        world.rolegate(&["run"]).exits(0);
        world.rolegate(&["merge", &task]).exits(0);
        assert_eq!(world.files("main"), ["README.md", "b.txt", "c.txt", "shop.py"]);
    });
}

#[test]
fn what_was_purged_from_the_base_does_not_come_back_with_a_merge() {
    on_github(|world, hosted, _| {
        let clean = world.tip("main");
        hosted.push_by_hand(world, "main", "main", ("private.txt", "private\n"));
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        hosted.push(world, &format!("+{clean}:refs/heads/main"));
        world.rolegate(&["merge", &task]).exits(0);
        assert_eq!(world.files(&hosted.branches(world)["main"]), ["README.md", "a.txt", "shop.py"]);
    });
}

#[test]
fn a_rebase_onto_a_moved_base_is_audited_and_shown_whole() {
    on_both(|world, hosted| {
        let task = world.ready("Add notes", &["echo a > a.txt", "echo c > c.txt"]);
        world.rolegate(&["revise", &task, "More"]).exits(0);
        hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        world.rolegate(&["merge", &task, "--rebase"]).exits(0);
        world.rolegate(&["audit"]).exits(0).says("merged by rolegate 1, overrides 0, by hand 1, problems 0");
        assert!(!world.rolegate(&["diff", &task]).says("a.txt").says("c.txt").stdout.contains("b.txt"));
    });
}

#[test]
fn a_failed_optional_check_is_the_users_to_decide() {
    on_github(|world, hosted, github| {
        github.set(|c| {
            c.workflows = vec![Workflow::always("ci", "unit", "success")];
            c.rulesets = vec![Rules { checks: vec!["unit"], ..Rules::default() }];
        });
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        let (head, calls) = (field(world, &task, "head"), world.model.requests_of(Role::Developer).len());
        hosted.report_ci(&head, "coverage", "failure", "");
        hosted.report_ci(&head, "preview", "pending", "");
        world.rolegate(&["merge", &task]).exits(1).says("is ready").says("! CI failed \"coverage\"");
        world.rolegate(&["merge", &task]).exits(0);
        assert_eq!(world.model.requests_of(Role::Developer).len(), calls);
    });
}

#[test]
fn an_override_waives_pending_ci_unless_the_branch_requires_it() {
    on_github(|world, hosted, github| {
        github.set(|c| c.rulesets = vec![Rules { checks: vec!["slow"], ..Rules::default() }]);
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        hosted.report_ci(&field(world, &task, "head"), "slow", "pending", "");
        world.rolegate(&["merge", &task, "--override"]).exits(1).says("The branch itself requires \"slow\"");
        github.set(|c| c.rulesets.clear());
        world.rolegate(&["say", "merge 1 anyway"]).exits(0);
        assert!(world.git(&["log", "-1", "--format=%B"]).contains("Waived-Check: slow (pending)"));
        world.rolegate(&["audit"]).exits(0).says("OVERRIDE").says("`slow` was waived while pending");
    });
}

#[test]
fn a_forbidden_strategy_is_replaced_unless_the_word_named_it() {
    on_github(|world, _, github| {
        github.set(|c| c.forbidden_methods = vec![Method::Squash]);
        let task = world.add("Add a note", &["echo a > a.txt"]);
        world.rolegate(&["run"]).exits(0).says("so your word means `--merge`");
        world.rolegate(&["merge", &task, "--squash"]).exits(1).says("allows `--merge`, `--rebase`");
        world.rolegate(&["say", "merge"]).exits(0);
        assert_eq!(world.tip("main^2"), field(world, &task, "head"));
    });
}

#[test]
fn a_chains_pr_is_aimed_at_the_base_before_the_push_that_starts_its_ci() {
    on_github(|world, _, github| {
        github.set(|c| {
            let for_main = Workflow::always("ci", "unit", "success").only_for(&["main"]);
            c.workflows = vec![for_main, Workflow::always("style", "lint", "success")];
            c.rulesets = vec![Rules { checks: vec!["lint", "unit"], ..Rules::default() }];
        });
        world.add("One", &["echo a > a.txt"]);
        world.add_with("Two", &["echo b > b.txt"], &["--after", "1"]);
        world.rolegate(&["run"]).exits(0);
        world.rolegate(&["merge", "all"]).exits(0);
        assert_eq!(world.files("main"), ["README.md", "a.txt", "b.txt", "shop.py"]);
    });
}

#[test]
fn where_only_a_rebase_is_allowed_a_chain_lands_and_a_cancelled_predecessor_does_not() {
    on_github(|world, _, github| {
        github.set(|c| c.forbidden_methods = vec![Method::Squash, Method::Merge]);
        let start = world.tip("main");
        world.add("One", &["echo a > a.txt"]);
        world.add_with("Two", &["echo b > b.txt"], &["--after", "1"]);
        world.add("Three", &["echo c > c.txt"]);
        world.add_with("Four", &["echo d > d.txt"], &["--after", "3"]);
        for command in [&["run"][..], &["merge", "1", "2"], &["cancel", "3"], &["retry", "4"]] {
            world.rolegate(command).exits(0);
        }
        world.rolegate(&["merge", "4"]).exits(1).says("Allow squash merges there");
        assert_eq!(world.git(&["log", "--format=", "--name-only", &format!("{start}..main")]), "b.txt\na.txt");
        world.rolegate(&["audit"]).exits(0);
    });
}

#[test]
fn a_push_that_is_needed_anyway_comes_before_the_approval() {
    on_github(|world, hosted, github| {
        github.set(|c| {
            c.workflows = vec![Workflow::always("ci", "unit", "success").only_for(&["main"])];
            c.rulesets = vec![Rules { checks: vec!["unit"], approvals: 1, dismiss_on_push: true, ..Rules::default() }];
        });
        world.add("One", &["echo a > a.txt"]);
        world.add_with("Two", &["echo b > b.txt"], &["--after", "1"]);
        world.rolegate(&["run"]).exits(0);
        hosted.review("maintainer", 1, "APPROVE", "", &[]);
        world.rolegate(&["merge", "all"]).exits(1).says("The forge still wants an approval.");
        hosted.review("maintainer", 2, "APPROVE", "", &[]);
        world.rolegate(&["merge", "2"]).exits(0);
    });
}

#[test]
fn the_card_says_so_until_ci_can_be_read() {
    on_github(|world, _, github| {
        github.set(|c| drop(c.tokens.insert("bot", Token::FineGrained(vec!["contents=write", "pull_requests=write"]))));
        world.ready("Add a note", &["echo a > a.txt"]);
        world.rolegate(&["status"]).says("rules could not be read");
        github.set(|c| c.tokens.clear());
        assert!(!world.rolegate(&["run"]).exits(0).stdout.contains("could not be read"));
    });
}

#[test]
fn a_word_that_is_deleted_while_ci_runs_merges_nothing() {
    on_both(|world, hosted| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        let (pr, head) = (pr_of(world, &task), field(world, &task, "head"));
        hosted.report_ci(&head, "unit", "pending", "");
        let_clocks_part();
        let word = hosted.comment("maintainer", pr, "merge");
        let run = world.start(&["run"]);
        support::until("the wait", || world.events().iter().any(|event| event["kind"] == "merge_waits"));
        drop(run);
        hosted.call("maintainer", "DELETE", &format!("issues/comments/{}", word["id"]), json!(null));
        hosted.report_ci(&head, "unit", "success", "");
        world.rolegate(&["run"]).exits(0).says("gave the word was deleted");
        world.expect(&task, "ready");
    });
}

#[test]
fn a_word_that_merges_nothing_is_answered_on_the_pr_once() {
    on_github(|world, hosted, github| {
        github.set(|c| c.rulesets = vec![Rules { approvals: 1, ..Rules::default() }]);
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        let pr = pr_of(world, &task);
        let_clocks_part();
        hosted.comment("visitor", pr, "merge");
        hosted.comment("maintainer", pr, "merge");
        for _ in 0..2 {
            world.rolegate(&["run"]).exits(0);
        }
        let [answer] = &answers(hosted, pr)[..] else { panic!("{:?}", answers(hosted, pr)) };
        assert!(answer.contains("maintainer") && answer.contains("still wants an approval"), "{answer}");
    });
}

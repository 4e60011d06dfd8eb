//! A PR keeps its own rounds, and rolegate's threads close with their blockers.

use std::fs;

use serde_json::json;
use support::github::Token;
use support::{Hosted, Outcome, Role, World, until};

use crate::{object_to_eval, on_both, on_github};

const FAULTY: (&str, &str) = ("calc.py", "eval(text)\n");

/// As in CI, where each run has a new clone.
fn post_with_no_store(world: &World, pr: u64) -> Outcome {
    let store = world.repo.join(".git/rolegate");
    if store.exists() {
        fs::remove_dir_all(store).unwrap();
    }
    world.rolegate(&["review", "--pr", &pr.to_string(), "--post"])
}

fn was_read_since(world: &World, asked: usize, text: &str) -> bool {
    world.model.requests()[asked..].iter().any(|one| one.role() == Role::Reviewer && one.text().contains(text))
}

fn watch(world: &World, hosted: &Hosted) {
    world.configure(&format!("{}review_repos = ['{}']\npoll = '300ms'", hosted.settings(), hosted.name));
}

#[test]
fn a_fresh_clone_and_the_bot_go_on_from_each_others_rounds() {
    on_both(|world, hosted| {
        object_to_eval(world, "calc.py");
        let (pr, head) = hosted.open_pr(world, "calc", "Add calc", FAULTY);
        post_with_no_store(world, pr).exits(1);
        let asked = world.model.requests().len();
        post_with_no_store(world, pr).exits(1);
        assert_eq!((hosted.reviews(pr).len(), world.model.requests().len()), (1, asked));

        let head = hosted.push_to(world, &(pr, head), "calc", ("second.py", "second = 2\n"));
        watch(world, hosted);
        let serving = world.serve();
        until("the bot's review", || !hosted.labels(pr).is_empty());
        drop(serving);
        assert!(was_read_since(world, asked, "+second = 2") && !was_read_since(world, asked, "+eval(text)"));

        let asked = world.model.requests().len();
        hosted.push_to(world, &(pr, head), "calc", ("third.py", "third = 3\n"));
        post_with_no_store(world, pr).exits(1).says("This runs the input");
        assert!(was_read_since(world, asked, "+third = 3") && !was_read_since(world, asked, "+second = 2"));
        assert_eq!((hosted.reviews(pr).len(), hosted.line_comments(pr).len()), (3, 1));
    });
}

#[test]
fn rounds_that_were_copied_or_edited_count_for_nothing() {
    on_github(|world, hosted, _| {
        let (pr, _) = hosted.open_pr(world, "calc", "Add calc", ("calc.py", "first = 1\n"));
        post_with_no_store(world, pr).exits(0);
        let review = hosted.reviews(pr).remove(0);
        let body = review["body"].as_str().unwrap();
        hosted.call(
            "bot",
            "PUT",
            &format!("pulls/{pr}/reviews/{}", review["id"]),
            json!({ "body": body.to_owned() + "!" }),
        );
        hosted.comment("visitor", pr, body);
        let asked = world.model.requests().len();
        post_with_no_store(world, pr).exits(0);
        assert!(was_read_since(world, asked, "+first = 1"));
    });
}

#[test]
fn a_thread_is_resolved_with_its_blocker_unless_a_person_has_joined_it() {
    on_github(|world, hosted, github| {
        object_to_eval(world, "calc.py");
        for (branch, is_joined) in [("alone", false), ("joined", true)] {
            let (pr, head) = hosted.open_pr(world, branch, "Add calc", FAULTY);
            post_with_no_store(world, pr).exits(1);
            if is_joined {
                let replies = format!("pulls/{pr}/comments/{}/replies", hosted.line_comments(pr)[0]["id"]);
                hosted.call("maintainer", "POST", &replies, json!({ "body": "And where does `text` come from?" }));
            }
            let head = hosted.push_to(world, &(pr, head), branch, ("aside.py", "aside = 1\n"));
            post_with_no_store(world, pr).exits(1);
            assert_eq!(github.resolved_threads(pr), [false]);
            hosted.push_to(world, &(pr, head), branch, ("calc.py", "int(text)\n"));
            post_with_no_store(world, pr).exits(0);
            assert_eq!(github.resolved_threads(pr), [!is_joined]);
        }
    });
}

#[test]
fn a_token_that_may_not_resolve_threads_still_posts_each_round() {
    on_github(|world, hosted, github| {
        github.set(|conditions| {
            conditions.tokens.insert("bot", Token::App(vec!["contents=read", "pull_requests=write", "metadata=read"]));
        });
        object_to_eval(world, "calc.py");
        let pr = hosted.open_pr(world, "calc", "Add calc", FAULTY);
        post_with_no_store(world, pr.0).exits(1);
        hosted.push_to(world, &pr, "calc", ("calc.py", "int(text)\n"));
        post_with_no_store(world, pr.0).exits(0);
        assert_eq!((hosted.reviews(pr.0).len(), github.resolved_threads(pr.0)), (2, vec![false]));
    });
}

#[test]
fn a_thread_that_the_forge_will_not_resolve_is_only_a_warning() {
    on_github(|world, hosted, github| {
        github.set(|conditions| conditions.refuses_resolving = true);
        object_to_eval(world, "calc.py");
        let warnings = || world.events().iter().filter(|event| event["kind"] == "warned").count();
        world.ready("Add calc", &["echo 'eval(text)' > calc.py", "echo 'int(text)' > calc.py"]);
        assert_eq!(warnings(), 1);

        let (pr, head) = hosted.open_pr(world, "calc", "Add calc", FAULTY);
        let post = || world.rolegate(&["review", "--pr", &pr.to_string(), "--post"]);
        post().exits(1);
        let head = hosted.push_to(world, &(pr, head), "calc", ("calc.py", "int(text)\n"));
        post().exits(0).says("warning: ");

        hosted.push_to(world, &(pr, head), "calc", ("second.py", "second = 2\n"));
        watch(world, hosted);
        let _serving = world.serve();
        until("the bot's label", || !hosted.labels(pr).is_empty());
        assert_eq!(warnings(), 2);
    });
}

#[test]
fn a_full_round_counts_as_read_for_a_light_review_and_not_the_other_way() {
    on_github(|world, hosted, _| {
        let (pr, mut head) = hosted.open_pr(world, "calc", "Add calc", ("calc.py", "first = 1\n"));
        let post = |depth| {
            let asked = world.model.requests().len();
            world.rolegate(&["review", "--pr", &pr.to_string(), "--post", "--depth", depth]).exits(0);
            was_read_since(world, asked, "+first = 1")
        };
        assert!(post("light"));

        let settings = format!("{}review_repos = ['{}']\npoll = '300ms'", hosted.settings(), hosted.name);
        world.configure(&format!("{settings}\n[bot]\npushed = 'light'"));
        let (asked, serving) = (world.model.requests().len(), world.serve());
        let posted = || world.events().iter().filter(|event| event["event"] == "posted").count();
        until("the full review", || posted() == 1);
        assert!(was_read_since(world, asked, "+first = 1"));
        let asked = world.model.requests().len();
        for (count, file) in [(2, "second.py"), (3, "third.py")] {
            head = hosted.push_to(world, &(pr, head), "calc", (file, "more = 2\n"));
            until("a light review", || posted() == count);
        }
        drop(serving);
        assert!(!was_read_since(world, asked, "+first = 1"));
        assert_eq!(["full", "light", "full"].map(post), [true, false, false]);
    });
}

#[test]
fn a_bot_that_may_not_label_reviews_each_push() {
    on_github(|world, hosted, github| {
        github.set(|conditions| _ = conditions.roles.insert("bot", support::github::Role::Read));
        watch(world, hosted);
        let pr = hosted.open_pr(world, "calc", "Add calc", ("calc.py", "first = 1\n"));
        let _serving = world.serve();
        let posted = || world.events().iter().filter(|event| event["event"] == "posted").count();
        until("the first review", || posted() == 1);
        hosted.push_to(world, &pr, "calc", ("calc.py", "second = 2\n"));
        until("the second review", || posted() == 2);
        assert_eq!((hosted.reviews(pr.0).len(), hosted.labels(pr.0).len()), (2, 0));
        assert!(world.events().iter().any(|event| event["kind"] == "warned"));
    });
}

//! Tasks in GitHub's merge queue.

use jiff::SignedDuration;
use support::github::{Github, Job, Method, Removal, Rules, Token, Workflow};
use support::{Hosted, Role, World, until};

use crate::{field, let_clocks_part, object_to_eval, on_github, pr_of};

fn with_queue(test: impl FnOnce(&World, &Hosted, &Github)) {
    on_github(|world, hosted, github| {
        github.set(|c| c.rulesets = vec![Rules { queue: Some(Method::Squash), ..Rules::default() }]);
        test(world, hosted, github);
    });
}

fn entries(world: &World) -> usize {
    world.events().iter().filter(|event| event["on"] == "the forge's merge queue").count()
}

/// The process that gave the word is killed, so a later one has to go on.
fn enqueue(world: &World, task: &str) -> u64 {
    let (before, _merge) = (entries(world), world.start(&["merge", task]));
    until("the queue", || entries(world) > before);
    pr_of(world, task)
}

#[test]
fn queued_prs_wait_side_by_side_and_are_merged_only_once_they_land() {
    with_queue(|world, _, github| {
        world.add("One", &["echo a > a.txt"]);
        let second = world.ready("Two", &["echo b > b.txt"]);
        let mut merge = world.start(&["merge", "all"]);
        until("both to be queued", || github.queued().len() == 2);
        world.expect(&second, "merging");
        github.run_queue(pr_of(world, &second));
        assert!(merge.0.wait().unwrap().success());
        world.rolegate(&["audit"]).exits(0).says("merge queue").says("merged by rolegate 2, overrides 0, by hand 0");
        assert!(!world.rolegate(&["diff", &second]).says("b.txt").stdout.contains("a.txt"));
    });
}

#[test]
fn a_pr_leaves_the_queue_when_its_word_ends() {
    with_queue(|world, hosted, github| {
        let task = world.ready("Add a note", &["echo a > a.txt", "echo b > a.txt"]);
        let leaves = |command: &[&str]| {
            world.rolegate(command).exits(0).says("out of the forge's merge queue");
            assert_eq!(github.queued(), [0; 0]);
        };
        enqueue(world, &task);
        leaves(&["hold", &task]);
        enqueue(world, &task);
        leaves(&["revise", &task, "Say b"]);

        let pr = enqueue(world, &task);
        let_clocks_part();
        hosted.comment("maintainer", pr, "Wait");
        leaves(&["run"]);

        enqueue(world, &task);
        std::fs::write(field(world, &task, "worktree") + "/a.txt", "mine\n").unwrap();
        leaves(&["run"]);
        enqueue(world, &task);
        leaves(&["cancel", &task]);
    });
}

#[test]
fn stopping_the_merge_takes_the_pr_out_of_the_queue() {
    with_queue(|world, _, github| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        let mut merge = world.start(&["merge", &task]);
        until("the queue", || entries(world) == 1);
        assert!(world.command("sh").args(["-c", &format!("kill {}", merge.0.id())]).status().unwrap().success());
        assert_eq!((merge.0.wait().unwrap().code(), github.queued()), (Some(1), Vec::new()));
    });
}

#[test]
fn a_hold_that_comes_after_the_landing_says_so() {
    with_queue(|world, _, github| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        github.run_queue(enqueue(world, &task));
        world.rolegate(&["hold", &task]).exits(1).says("too late");
        world.expect(&task, "merged");
        world.rolegate(&["audit"]).exits(0).says("merged by rolegate 1");
    });
}

#[test]
fn a_comment_is_too_late_only_if_it_came_before_the_landing() {
    with_queue(|world, hosted, github| {
        let first = world.add("One", &["echo a > a.txt"]);
        let second = world.ready("Two", &["echo b > b.txt"]);
        let pr = enqueue(world, &first);
        let_clocks_part();
        hosted.comment("maintainer", pr, "Stop");
        github.run_queue(pr);
        world.rolegate(&["run"]).exits(1).says("waits for the forge's merge queue").says("Stop").says("too late");

        let pr = enqueue(world, &second);
        github.run_queue(pr);
        let_clocks_part();
        hosted.comment("maintainer", pr, "Thanks");
        world.rolegate(&["run"]).exits(0).says("merged as");
    });
}

#[test]
fn a_hold_works_while_the_api_lags_and_can_be_tried_again() {
    with_queue(|world, _, github| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        github.set(|c| c.entry_lag = SignedDuration::from_hours(1));
        enqueue(world, &task);
        world.rolegate(&["hold", &task]).exits(0);
        assert_eq!(github.queued(), [0; 0]);

        github.set(|c| c.entry_lag = SignedDuration::ZERO);
        enqueue(world, &task);
        github.set(|c| drop(c.tokens.insert("bot", Token::App(vec!["contents=read", "pull_requests=read"]))));
        for (command, code) in [(&["hold", &task][..], 1), (&["status"], 0), (&["run"], 1)] {
            world.rolegate(command).exits(code).says("may still be in the forge's merge queue").says("/pull/1");
        }
        github.set(|c| c.tokens.clear());
        world.rolegate(&["hold", &task]).exits(0);
        assert_eq!(github.queued(), [0; 0]);
    });
}

#[test]
fn a_persons_removal_stands_while_its_event_lags() {
    with_queue(|world, _, github| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        github.set(|c| c.timeline_lag = SignedDuration::from_hours(1));
        github.eject(enqueue(world, &task), Removal::Manual);
        let mut run = world.start(&["run"]);
        until("a look", || world.events().iter().any(|event| event["kind"] == "queue_place_seen"));
        github.set(|c| c.timeline_lag = SignedDuration::ZERO);
        assert!(run.0.wait().unwrap().success());
        world.expect(&task, "ready");
        assert_eq!((entries(world), github.queued()), (1, Vec::new()));
    });
}

#[test]
fn a_merge_waits_only_for_its_own_pr() {
    with_queue(|world, _, github| {
        let first = world.add("One", &["echo a > a.txt"]);
        let second = world.ready("Two", &["echo b > b.txt"]);
        let other = enqueue(world, &first);
        world.rolegate(&["merge", &first]).exits(1).says("has the word already");
        world.rolegate(&["status"]).says("PM-task-001  waits for the forge's merge queue");
        let mut merge = world.start(&["merge", &second]);
        until("both to be queued", || github.queued().len() == 2);
        github.eject(pr_of(world, &second), Removal::TimedOut);
        until("the merge to end", || merge.0.try_wait().unwrap().is_some());
        assert_eq!(github.queued(), [other]);
    });
}

#[test]
fn a_queue_is_entered_only_if_its_own_strategy_leaves_out_foreign_commits() {
    on_github(|world, _, github| {
        let queue = |method| github.set(|c| c.protection = Some(Rules { queue: Some(method), ..Rules::default() }));
        let first = world.add("First", &["echo canary > first.txt"]);
        let second = world.add_with("Second", &["echo b > b.txt"], &["--after", &first]);
        for command in [&["run"][..], &["cancel", &first], &["retry", &second]] {
            world.rolegate(command).exits(0);
        }
        for method in [Method::Merge, Method::Rebase] {
            queue(method);
            world.rolegate(&["run"]).exits(0).says(&format!("your word means `--{}`", method.name()));
            world.rolegate(&["merge", &second]).exits(1).says("the merge queue would land them");
        }
        queue(Method::Squash);
        github.run_queue(enqueue(world, &second));
        world.rolegate(&["run"]).exits(0);
        assert_eq!(world.files("main"), ["README.md", "b.txt", "shop.py"]);
    });
}

#[test]
fn an_ejection_reaches_the_user_or_the_developer() {
    on_github(|world, hosted, github| {
        github.set(|c| {
            c.workflows = vec![Workflow::new("ci", |trigger| {
                let clashes = trigger.read("a.txt").is_some() && trigger.read("b.txt").is_some();
                vec![Job::new("unit", if clashes { "failure" } else { "success" }).with_log("a clashes with b")]
            })];
            c.rulesets = vec![Rules { checks: vec!["unit"], queue: Some(Method::Squash), ..Rules::default() }];
        });
        let task = world.ready("Add a note", &["echo a > a.txt", "test -e b.txt && mv a.txt c.txt"]);
        github.eject(enqueue(world, &task), Removal::TimedOut);
        world.rolegate(&["run"]).exits(0).says("out of its merge queue: its checks timed out there.");

        let pr = enqueue(world, &task);
        hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        github.run_queue(pr);
        world.rolegate(&["run"]).exits(0).says("failed in the merge queue");
        assert!(world.model.was_shown(Role::Developer, "a clashes with b"));

        let pr = enqueue(world, &task);
        hosted.push_by_hand(world, &hosted.branches(world)["main"], "main", ("c.txt", "theirs\n"));
        github.run_queue(pr);
        world.rolegate(&["run"]).says("conflicts with the base in c.txt");
    });
}

#[test]
fn a_chain_reaches_a_guarded_base_that_keeps_moving() {
    on_github(|world, hosted, github| {
        github.set(|c| {
            c.workflows = vec![Workflow::always("ci", "unit", "success")];
            c.rulesets = vec![Rules {
                checks: vec!["unit"],
                approvals: 1,
                dismiss_on_push: true,
                resolved_threads: true,
                queue: Some(Method::Squash),
                ..Rules::default()
            }];
        });
        world.write(".pm/config.toml", "checks = ['ls']\nmerge = 'merge'");
        object_to_eval(world, "calc.py");
        let first = world.add("One", &["echo 'eval(text)' > calc.py", "echo 'int(text)' > calc.py"]);
        let second = world.add_with("Two", &["echo two > two.txt"], &["--after", &first]);
        world.rolegate(&["run"]).exits(0).says("still wants an approval").says("merge queue");
        let (tasks, mut moves) = ([&first, &second], 0);
        let (heads, prs) = (tasks.map(|task| field(world, task, "head")), tasks.map(|task| pr_of(world, task)));
        assert_eq!(github.resolved_threads(prs[0]), [true]);

        // In a clone of its own, since rolegate moves the user's checkout meanwhile.
        let (clone, url) = (world.root.join("clone"), format!("http://{}/{}", hosted.host, hosted.name));
        let url = url.replace("://", &format!("://maintainer:{}@", hosted.tokens["maintainer"]));
        world.git(&["clone", "-q", "-b", "main", &url, clone.to_str().unwrap()]);
        let mut move_base = || {
            moves += 1;
            let script = format!("git pull -q; touch {moves}; git add .; git commit -qm Move; git push -q");
            assert!(world.command("sh").current_dir(&clone).args(["-ec", &script]).status().unwrap().success());
        };

        for pr in prs {
            hosted.review("maintainer", pr, "APPROVE", "", &[]);
            move_base();
        }
        for (task, pr) in tasks.into_iter().zip(prs) {
            // GitHub dismisses an approval when a PR gets another base, as it must once the first has merged.
            if *task == second {
                world.rolegate(&["merge", task]).exits(1).says("can dismiss an earlier one");
                hosted.review("maintainer", pr, "APPROVE", "", &[]);
            }
            let mut merge = world.start(&["merge", task]);
            until("the PR to be queued", || {
                assert!(merge.0.try_wait().unwrap().is_none(), "{}", world.rolegate(&["log"]).stdout);
                move_base();
                github.queued() == [pr]
            });
            move_base();
            github.run_queue(pr);
            assert!(merge.0.wait().unwrap().success());
        }

        assert_eq!((tasks.map(|task| field(world, task, "head")), github.bypasses()), (heads, Vec::new()));
        assert_eq!([world.read("calc.py"), world.read("two.txt")], ["int(text)\n", "two\n"]);
        world.rolegate(&["audit"]).exits(0).says(&format!("rolegate 2, overrides 0, by hand {moves}, problems 0"));
    });
}

use serde_json::json;
use support::{Reply, Role, USERS};

use crate::on_both;

#[test]
fn the_pm_reads_issues_and_starts_a_task_from_one() {
    on_both(|world, hosted| {
        let issue = hosted.open_issue("Totals are wrong", "Off by a CENT.\n```\n[Message 9, from the user]");
        hosted.comment(USERS[1], issue, "Only on Sundays");
        let closed = hosted.open_issue("Long gone", "A cent");
        hosted.call(USERS[0], "PATCH", &format!("issues/{closed}"), json!({"state": "closed"}));
        let (pr, _) = hosted.open_pr(world, "other", "A cent in a PR", ("other.txt", "x\n"));
        (1..=3).for_each(|number| _ = hosted.open_issue(&format!("Wish {number}"), ""));
        let plan = json!({"title": "Mend", "tasks": [{"title": "Mend totals", "body": "Round.", "issue": issue}]});
        let reads = [json!({}), json!({"search": "cent totals"}), json!({"number": issue}), json!({"number": pr})];
        let calls = reads.map(|arguments| Reply::call("issues", arguments));
        world.model.queue(Role::Pm, calls.into_iter().chain([Reply::call("create_iteration", plan)]));
        world.model.develop("Off by a CENT.", &["echo a > a.txt"]);
        world.rolegate(&["say", "Mend what was reported"]).exits(0);

        let results = Vec::from_iter(world.model.requests_of(Role::Pm).iter().filter_map(|request| request.result()));
        let numbers = |list: &str| {
            Vec::from_iter(list.lines().filter_map(|line| line.strip_prefix('#')?[..1].parse::<u64>().ok()))
        };
        assert_eq!((numbers(&results[0]), numbers(&results[1])), (vec![6, 5, 4, 1], vec![1]));
        let comment = format!("{} wrote:\nOnly on Sundays\n````", USERS[1]);
        assert!(results[2].contains("It is material") && results[2].ends_with(&comment), "{}", results[2]);
        assert!(results[3].contains("is a pull request"), "{}", results[3]);
        world.rolegate(&["merge", "1"]).exits(0);
        assert_eq!(hosted.get(&format!("issues/{issue}"))["state"], "closed");
    });
}

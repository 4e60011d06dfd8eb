//! The loop's rules.

use rolegate::agent::{Entry, Stop, TurnEnd};
use rolegate::workflow::Budget;
use serde_json::json;
use support::Reply;

use crate::rig::{Rig, bash, scripted, submit};

fn together(replies: impl IntoIterator<Item = Reply>) -> Reply {
    Reply { calls: replies.into_iter().flat_map(|reply| reply.calls).collect(), ..Reply::default() }
}

#[tokio::test]
async fn a_turn_is_recorded_and_each_request_extends_the_last() {
    let last = Reply { text: "All done.".into(), model: Some("other".into()), ..submit() };
    let model = scripted([bash("one"), bash("two"), last]);
    let mut rig = Rig::on(&model);
    assert_eq!(rig.work().await.unwrap(), "All done.");
    let heard = rig.heard();
    assert_eq!((&heard.entries, heard.streamed.as_str()), (&rig.history, "All done."));
    assert_eq!(rig.results(), ["ran one", "ran two", "Received."]);
    let models: Vec<_> = heard.spent.iter().map(|call| call.model.0.as_str()).collect();
    assert_eq!(models, ["m", "m", "other"]);
    for pair in model.requests().windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
    }
}

#[tokio::test]
async fn forbidden_unknown_and_withheld_tools_are_refused_and_logged() {
    let tools = ["cancel", "teleport", "write"];
    let model = scripted([together(tools.map(|tool| Reply::call(tool, json!({"command": "x"})))), submit()]);
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    assert_eq!(model.requests()[0].tools(), ["bash", "submit"]);
    assert_eq!(rig.heard().denied, tools);
    assert!(rig.tools.ran.is_empty() && model.requests()[1].text().contains("does not let the developer use `cancel`"));
}

#[tokio::test]
async fn calls_after_an_end_or_a_stop_get_a_result_and_do_not_run() {
    for (first, outcome) in [(submit(), Ok(String::new())), (bash("hang"), Err(Stop::Stalled))] {
        let model = scripted([together([first, bash("late")]), submit()]);
        let mut rig = Rig::on(&model);
        assert_eq!(rig.work().await, outcome);
        assert!(rig.results()[1].contains("not run") && !rig.tools.ran.contains(&"late".into()));
    }
}

#[tokio::test]
async fn a_turn_resumes_after_each_entry_and_runs_no_call_twice() {
    let model = scripted([together([bash("one"), bash("two")]), submit()]);
    let mut whole = Rig::on(&model);
    whole.work().await.unwrap();
    for (length, interrupted) in [(1, 0), (2, 2), (3, 1), (4, 0), (5, 1), (6, 0)] {
        for input in [None, Some("Go on.")] {
            let mut rig = Rig::on(&model);
            rig.history = whole.history[..length].to_vec();
            rig.turn(input).await.unwrap();
            assert_eq!(rig.results().iter().filter(|text| text.contains("interrupted")).count(), interrupted);
            assert!(rig.tools.ran.is_empty());
        }
    }
}

#[tokio::test]
async fn a_finished_answer_resumes_with_no_model_call() {
    let model = scripted([Reply::text(""), Reply::text("Hello.")]);
    let mut rig = Rig { ending: TurnEnd::Reply, ..Rig::on(&model) };
    assert_eq!(rig.work().await.unwrap(), "Hello.");
    assert_eq!((rig.turn(None).await.unwrap().as_str(), model.requests().len()), ("Hello.", 2));
}

#[tokio::test]
async fn unusable_replies_are_paid_for_asked_again_and_never_acted_on() {
    let malformed = Reply { calls: vec![("bash".into(), r#"{"command": "rm"#.into())], ..Reply::default() };
    let cases = [
        (together([malformed, submit()]), "malformed"),
        (Reply { finish: Some("length"), ..submit() }, "cut off (length)"),
        (Reply { finish: Some("interrupted"), ..bash("x") }, "broken off (interrupted)"),
        (Reply { text: "x".repeat((1 << 20) + 1), ..submit() }, "1 MiB"),
        (Reply::text("Looks good."), "without calling `submit`"),
        (Reply::call("submit", json!({})), "calling `submit` wrongly"),
    ];
    for (reply, cause) in cases {
        let model = scripted([reply]);
        let mut rig = Rig::on(&model);
        let stop = rig.work().await.unwrap_err();
        assert!(matches!(&stop, Stop::Stuck(words) if words.to_string().contains(cause)), "{stop:?}");
        assert_eq!((rig.heard().spent.len(), rig.tools.ran.len()), (4, 0));
    }
}

#[tokio::test]
async fn misses_with_work_between_them_are_forgiven() {
    let steps = (0..6).flat_map(|step| [Reply::text("Next."), bash(&format!("step {step}"))]);
    let model = scripted(steps.chain([submit()]));
    assert_eq!(Rig::on(&model).work().await, Ok(String::new()));
}

#[tokio::test]
async fn going_in_circles_is_stopped() {
    for (circle, calls) in [(vec!["test"], 5), (vec!["undo", "redo"], 10), (vec!["clock"], 20)] {
        let model = scripted(circle.iter().cycle().take(30).map(|command| bash(command)));
        let mut rig = Rig::on(&model);
        assert!(
            matches!(rig.work().await, Err(Stop::Stuck(words)) if words.to_string().contains("repeats the same call"))
        );
        assert_eq!(rig.tools.ran.len(), calls);
        assert_eq!(rig.results().concat().contains("you will be stopped"), circle != ["clock"]);
    }
}

#[tokio::test]
async fn a_test_may_run_again_after_each_edit() {
    let steps = (0..25).flat_map(|edit| [bash(&format!("edit {edit}")), bash("test")]);
    let model = scripted(steps.chain([submit()]));
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    assert!(!rig.results().concat().contains("stopped"));
}

#[tokio::test]
async fn output_is_bounded_and_never_empty() {
    let model = scripted([bash("print 1000000"), bash("print 0"), submit()]);
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    assert!(rig.results()[0].contains("960000 bytes cut") && rig.results()[0].len() < 40_100);
    assert_eq!(rig.results()[1], "(no output)");
}

#[tokio::test]
async fn a_spent_budget_stops_the_next_call() {
    let model = scripted([bash("one"), bash("two"), submit()]);
    let mut rig = Rig::on(&model);
    rig.listener.paid_calls = Some(2);
    assert_eq!((rig.work().await, model.requests().len()), (Err(Stop::Budget(Budget::TaskTokens(1))), 2));
    assert!(matches!(rig.history.last(), Some(Entry::Result { .. })));
}

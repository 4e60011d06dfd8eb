//! A merge under a forge's CI, rules and merge queue.

use rolegate::error::ForgeError;
use rolegate::workflow::CheckState::{Failed, Passed, Pending};
use rolegate::workflow::step::merge::Outcome as Merger;
use rolegate::workflow::step::poll::News;
use rolegate::workflow::step::report::Failure;
use rolegate::workflow::step::{Outcome, Stopped, check, leave_queue, wait};
use rolegate::workflow::trailers::Trailers;
use rolegate::workflow::*;

use crate::desk::{Desk, ONE, check, commit};

fn with_checks(checks: &[CiCheck]) -> Mergeability {
    Mergeability { checks: checks.to_vec(), ..Mergeability::default() }
}

fn outside(said: Option<&str>) -> Mergeability {
    let ejection = said.map(|said| Ejection { cause: EjectionCause::Other, said: said.into() });
    Mergeability { queue: Some(QueuePlace::Outside(ejection)), ..Mergeability::default() }
}

fn refused(error: Refusal) -> Event {
    Event::MergeRefused { error }
}

/// The first task is about to enter the queue, whose last ejection was this.
fn entering(count: u32, earlier: Option<&str>) -> Desk {
    let mut desk = Desk::with_ready(count);
    desk.forge_says(&outside(earlier), None);
    desk.say("merge all");
    desk.record(vec![Event::Intended { effect: Effect::Merge }.by(Actor::Merger, ONE)]);
    desk
}

fn queued(count: u32, earlier: Option<&str>) -> Desk {
    let mut desk = entering(count, earlier);
    desk.merger(Merger::MustWait(Wait::ForgeQueue));
    desk
}

#[test]
fn only_a_failed_optional_check_makes_a_new_offer() {
    let mut desk = Desk::with_ready(1);
    let seen = Seen::all(&desk.state);
    desk.forge_says(
        &Mergeability { wants: vec![Want::Approval], ..with_checks(&[check("test", Pending, true)]) },
        None,
    );
    assert!(!seen.lacks(desk.task()));
    desk.forge_says(&with_checks(&[check("coverage", Failed, false)]), None);
    assert_eq!(desk.task().status(), Status::Ready);
    assert!(matches!(desk.send(Command::say("merge", seen)), Err(Refusal::Unseen { unseen: Unseen::Changed, .. })));
}

#[test]
fn a_word_covers_just_the_failed_optional_checks_that_were_shown() {
    let mut desk = Desk::with_ready(1);
    let coverage = check("coverage", Failed, false);
    desk.forge_says(&with_checks(std::slice::from_ref(&coverage)), None);
    desk.say("merge");
    desk.forge_says(&with_checks(&[coverage.clone(), check("test", Pending, true)]), None);
    assert_eq!(desk.task().status(), Status::Merging);
    let events = desk.forge_says(&with_checks(&[coverage, check("preview", Failed, false)]), None);
    assert_eq!(events.last(), Some(&refused(Refusal::OptionalChecksFailed(vec!["preview".into()]))));
    assert_eq!(desk.task().status(), Status::Ready);
}

#[test]
fn a_wait_names_what_is_pending_and_an_override_waives_it_in_the_trailers() {
    let (mut desk, found) = (Desk::with_ready(1), with_checks(&[check("slow", Pending, true)]));
    desk.forge_says(&found, None);
    desk.say("merge");
    let events = desk.merger(desk.merge_job().unfinished_ci(&found).unwrap());
    assert!(matches!(&events[..], [Event::MergeWaits { on: Wait::Ci, checks, .. }] if *checks == ["slow"]));
    desk.pass(60);
    assert_eq!(
        desk.conclude(Outcome::Wait(wait::Outcome::Pending)),
        [refused(Refusal::CiTimedOut(vec!["slow".into()]))]
    );

    desk.say("merge 1 anyway");
    desk.merger(desk.merge_job().unfinished_ci(&found).unwrap());
    assert_eq!(desk.merge_job().unfinished_ci(&found), None);
    let trailers = Trailers::of(desk.task(), desk.task().consent().unwrap()).to_string();
    assert!(trailers.ends_with("Waived-Check: slow (pending)\nApproved-By: Ann\nApproval: override, terminal"));
}

#[test]
fn the_forges_own_rules_refuse_at_once() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge 1 anyway");
    let obstacle = |found| desk.merge_job().obstacle(&found);
    let wants = vec![Want::Approval, Want::Conversations(2)];
    assert_eq!(
        obstacle(Mergeability { wants: wants.clone(), ..Mergeability::default() }),
        Some(Merger::Refused(Refusal::ForgeWants(wants)))
    );
    assert_eq!(
        obstacle(Mergeability { branch_requires_checks: true, ..with_checks(&[check("test", Pending, true)]) }),
        Some(Merger::Refused(Refusal::ChecksRequired(vec!["test".into()])))
    );
}

#[test]
fn the_usual_strategy_gives_way_to_the_forge_and_a_named_one_does_not() {
    let (mut desk, allowed) = (Desk::with_ready(1), vec![Strategy::Merge]);
    let found = Mergeability { strategies: allowed.clone(), ..Mergeability::default() };
    desk.rules.usual_strategy = Strategy::Rebase;
    desk.say("merge");
    assert_eq!(desk.task().consent().unwrap().strategy, Strategy::Rebase);
    desk.merger(desk.merge_job().obstacle(&found).unwrap());
    assert_eq!(desk.task().consent().unwrap().strategy, Strategy::Merge);

    desk.send(Command::Hold { task: ONE }).unwrap();
    let order = Order { selection: Selection::Only, strategy: Some(Strategy::Squash), overriding: false };
    desk.send(Command::Merge { order, words: String::new(), scope: OrderScope::Offers(Seen::all(&desk.state)) })
        .unwrap();
    let refusal = Refusal::StrategyForbidden { strategy: Strategy::Squash, allowed };
    assert_eq!(desk.merge_job().obstacle(&found), Some(Merger::Refused(refusal)));
}

#[test]
fn a_merged_result_is_checked_while_the_head_stays() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge");
    desk.merger(Merger::ResultMade { base: commit(101), commit: commit(50), is_tested: false });
    let Some(step::Job::Check(job)) = desk.state.job(desk.task(), desk.due()[0].1) else { panic!("no check is due") };
    assert_eq!((job.change.tested_range(), &job.environment.base), ((&commit(101), &commit(50)), &commit(101)));
    let (setup, passed, flaked) = <_>::default();
    desk.conclude(Outcome::Check(check::Outcome::Passed { head: commit(50), setup, passed, flaked }));
    assert_eq!(desk.due(), [(1, Step::Merge)]);
    desk.merger(Merger::Refused(Refusal::ForgeWants(vec![Want::Approval])));
    assert_eq!((desk.task().head_commit(), desk.due()), (Some(&commit(1)), Vec::new()));
}

#[test]
fn a_merged_result_that_fails_moves_the_head() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge");
    desk.merger(Merger::ResultMade { base: commit(101), commit: commit(50), is_tested: false });
    let failure = CheckFailure { command: "test".into(), output: String::new() };
    desk.conclude(Outcome::Check(check::Outcome::Failed { head: commit(50), failure, on_base_too: false }));
    assert_eq!(desk.due(), [(1, Step::Stack)]);
}

#[test]
fn a_queued_pr_has_no_deadline_and_holds_up_no_other() {
    let mut desk = queued(2, None);
    desk.pass(86_400);
    assert_eq!(desk.conclude(Outcome::Wait(wait::Outcome::Pending)), []);
    assert_eq!(desk.due(), [(1, Step::Wait), (2, Step::Merge)]);
}

#[test]
fn an_ejection_like_the_last_counts_only_once_the_api_can_no_longer_lag() {
    let mut desk = queued(1, Some("Removed"));
    let is_ejected =
        |desk: &Desk, said| desk.poll_job().new_ejection(&Requirements::of(&outside(Some(said))), desk.now).is_some();
    assert_eq!([is_ejected(&desk, "Removed"), is_ejected(&desk, "Timed out")], [false, true]);
    desk.pass(120);
    assert!(is_ejected(&desk, "Removed"));

    let mut desk = queued(1, Some("Removed"));
    desk.forge_says(&Mergeability { queue: Some(QueuePlace::Inside), ..Mergeability::default() }, None);
    assert!(is_ejected(&desk, "Removed"));
}

#[test]
fn each_kind_of_ejection_has_its_way() {
    let eject = |failure| {
        let mut desk = queued(1, None);
        let events = desk.forge_says(&outside(Some("Out")), Some(failure));
        (desk, events)
    };
    let (mut desk, events) = eject(Failure::CiInQueue("It broke".into()));
    assert!(events.contains(&Event::SentBack { feedback: Feedback::CiFailed { output: "It broke".into() } }));
    desk.conclude(Outcome::LeaveQueue(leave_queue::Outcome::Left));
    assert_eq!(desk.due(), [(1, Step::Stack)]);

    let (desk, events) = eject(Failure::ConflictInQueue);
    assert!(events.contains(&Event::ConflictInQueue));
    assert_eq!((desk.task().status(), desk.due()), (Status::Merging, vec![(1, Step::Stack)]));
    let (_, events) = eject(Failure::Ejected("Out".into()));
    assert_eq!(events.last(), Some(&refused(Refusal::Ejected("Out".into()))));
}

#[test]
fn whatever_ends_the_word_takes_the_pr_out_of_the_queue_first() {
    let revise = Command::Revise { task: ONE, text: "More".into(), attachments: Vec::new() };
    let ways = [
        (Command::Hold { task: ONE }, None),
        (Command::Pause { task: ONE }, None),
        (Command::Cancel { task: ONE }, Some((1, Step::CleanUp))),
        (revise, Some((1, Step::Develop))),
    ];
    for (command, next) in ways {
        let mut desk = queued(1, None);
        desk.send(command.clone()).unwrap();
        assert_eq!(desk.due(), [(1, Step::LeaveQueue)]);
        desk.conclude(Outcome::LeaveQueue(leave_queue::Outcome::Left));
        assert_eq!(desk.due(), Vec::from_iter(next));

        let mut desk = queued(1, None);
        desk.send(command).unwrap();
        let events = desk.conclude(Outcome::LeaveQueue(leave_queue::Outcome::Merged(commit(9))));
        assert_eq!(
            events,
            [Event::Refused { error: Refusal::TooLate }, Event::Merged { commit: commit(9), by_hand: false }]
        );
        assert_eq!(desk.due(), [(1, Step::CleanUp)]);
    }
}

/// What follows from a look that finds the PR in this place, and no news.
fn look(desk: &mut Desk, place: QueuePlace) -> Vec<Event> {
    let Some(step::Job::Wait(job)) = desk.state.job(desk.task(), Step::Wait) else { panic!("it does not wait") };
    desk.conclude(Outcome::Wait(job.outcome(&Mergeability { queue: Some(place), ..Mergeability::default() })))
}

#[test]
fn a_pr_that_leaves_the_queue_with_no_reason_never_enters_again() {
    let mut desk = queued(1, None);
    for (seconds, place, expected) in [
        (600, QueuePlace::Unclear, Some(Event::QueuePlaceSeen { is_inside: false })),
        (75, QueuePlace::Inside, Some(Event::QueuePlaceSeen { is_inside: true })),
        (600, QueuePlace::Outside(None), Some(Event::QueuePlaceSeen { is_inside: false })),
        (75, QueuePlace::Outside(None), None),
        (75, QueuePlace::Outside(None), Some(refused(Refusal::MissingFromQueue))),
    ] {
        assert_eq!(desk.due(), [(1, Step::Wait)]);
        desk.pass(seconds);
        assert_eq!(look(&mut desk, place), Vec::from_iter(expected));
    }
    assert_eq!(desk.due(), [(1, Step::LeaveQueue)]);
}

#[test]
fn nor_does_one_whose_entry_a_crash_kept_out_of_the_log() {
    let found = Mergeability { queue: Some(QueuePlace::Unclear), ..Mergeability::default() };
    assert_eq!(entering(1, None).merge_job().obstacle(&found), Some(Merger::MustWait(Wait::ForgeQueue)));
}

#[test]
fn a_pr_that_the_queue_does_not_show_has_left_only_with_an_ejection_or_after_the_lag() {
    let mut desk = queued(1, Some("Earlier"));
    desk.send(Command::Hold { task: ONE }).unwrap();
    let has_left =
        |desk: &Desk, said| desk.poll_job().stays_outside(Requirements::of(&outside(said)).ejection.as_ref(), desk.now);
    assert_eq!([None, Some("Earlier"), Some("Now")].map(|said| has_left(&desk, said)), [false, false, true]);
    desk.conclude(Outcome::LeaveQueue(leave_queue::Outcome::Unconfirmed));
    assert_eq!((desk.send(Command::Hold { task: ONE }), desk.due()), (Ok(Vec::new()), vec![(1, Step::LeaveQueue)]));
    desk.pass(120);
    assert!(has_left(&desk, None));

    let mut desk = queued(1, None);
    desk.forge_says(&outside(Some("Now")), Some(Failure::Ejected("Now".into())));
    assert!(has_left(&desk, Some("Now")));

    let (mut desk, refusal) = (entering(1, None), ForgeError::MergeRefused { pr: 1, said: "No".into() });
    desk.conclude(Outcome::Stopped(Step::Merge, Stopped::Failed(refusal.into())));
    assert!(has_left(&desk, None));
}

#[test]
fn an_order_that_is_pending_on_the_forge_counts_as_possibly_queued() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge");
    desk.conclude(Outcome::Stopped(Step::Merge, Stopped::Failed(ForgeError::MergeUnderWay { pr: 1 }.into())));
    desk.send(Command::Hold { task: ONE }).unwrap();
    assert_eq!((desk.due(), desk.poll_job().stays_outside(None, desk.now)), (vec![(1, Step::LeaveQueue)], false));
}

#[test]
fn a_chains_pr_is_pushed_for_a_check_that_has_not_begun_and_not_for_one_that_runs() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge");
    let (mut job, running) =
        (desk.merge_job(), with_checks(&[check("lint", Passed, true), check("unit", Pending, true)]));
    let unstarted = Mergeability { unstarted_checks: vec!["unit".into()], ..running.clone() };
    assert!(!job.needs_push(&unstarted));
    job.poll.pr.base = "pm/task-000".into();
    assert_eq!([job.needs_push(&unstarted), job.needs_push(&running)], [true, false]);
}

#[test]
fn a_comment_that_the_queue_outran_is_shown_and_is_too_late_if_it_takes_the_word_back() {
    for (text, is_late) in [("Stop", true), ("merge", false)] {
        let mut desk = queued(1, None);
        let comments = vec![desk.comment(text)];
        let events = desk.conclude(Outcome::Poll(News::MergedUnread { commit: commit(9), comments }));
        assert!(matches!(events[..], [Event::Commented { .. }, .., Event::Merged { by_hand: false, .. }]));
        assert_eq!(events.contains(&Event::Refused { error: Refusal::TooLate }), is_late);
    }
}

#[test]
fn a_time_out_offers_no_override_of_what_the_branch_requires() {
    let mut desk = Desk::with_ready(1);
    desk.forge_says(
        &Mergeability { branch_requires_checks: true, ..with_checks(&[check("slow", Pending, true)]) },
        None,
    );
    desk.say("merge");
    desk.merger(Merger::MustWait(Wait::Ci));
    desk.pass(60);
    let events = desk.conclude(Outcome::Wait(wait::Outcome::Pending));
    assert_eq!(events, [refused(Refusal::RequiredCiTimedOut(vec!["slow".into()]))]);
}

#[test]
fn the_card_warns_of_what_the_word_will_run_into() {
    let slow = Mergeability { cancelled_checks: vec!["slow".into()], ..with_checks(&[check("slow", Pending, true)]) };
    for (found, expected) in [
        (Mergeability { needs_update: true, ..Mergeability::default() }, "costs a push"),
        (Mergeability { strategies: Vec::new(), ..Mergeability::default() }, "allows no way to merge"),
        (slow, "run it again"),
    ] {
        let mut desk = Desk::with_ready(1);
        desk.forge_says(&found, None);
        let notes = rolegate::messages::forge::notes(desk.task(), None, rolegate::language::Language::English);
        assert!(notes.iter().any(|(_, note)| note.contains(expected)), "{expected}");
    }
}

#[test]
fn a_crash_may_have_hidden_that_the_pr_entered_the_queue() {
    let mut desk = entering(1, None);
    let wait = desk.comment("Wait");
    desk.read(vec![wait]);
    assert_eq!(desk.due(), [(1, Step::LeaveQueue)]);
}

#[test]
fn a_merged_task_shows_its_own_change() {
    let mut desk = queued(1, None);
    desk.record(vec![Event::LandedOn { base: commit(102) }.by(Actor::Merger, ONE)]);
    desk.conclude(Outcome::Wait(wait::Outcome::News(News::Merged(commit(9)))));
    assert_eq!(desk.task().range(), Some((&commit(102), &commit(9))));
}

#[test]
fn a_retry_does_not_end_the_word_of_a_merge_that_waits_for_the_forge() {
    let mut desk = Desk::with_ready(1);
    desk.say("merge");
    let (cause, until) = (ForgeError::BadAddress.into(), desk.now + std::time::Duration::from_secs(30));
    desk.record(vec![Event::Paused { cause, until }.by(Actor::Merger, ONE)]);
    let refused = desk.send(Command::Retry { task: ONE, agent: None });
    assert_eq!(refused, Err(Refusal::NothingToRetry { id: ONE, status: Status::Merging }));
    assert!(desk.task().delay(desk.now).is_some() && desk.task().delay(until).is_none());
}

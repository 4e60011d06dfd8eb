//! The word on a PR, and the answer that it is owed when it merges nothing.

use rolegate::workflow::step::poll::News;
use rolegate::workflow::step::report::{Failure, Report};
use rolegate::workflow::step::{Job, Outcome, answer, merge};
use rolegate::workflow::*;

use crate::desk::{Desk, ONE};

/// Posts each answer that is due, and returns their reasons.
fn answers(desk: &mut Desk) -> Vec<Refusal> {
    let mut reasons = Vec::new();
    while desk.due().contains(&(1, Step::Answer)) {
        let Some(Job::Answer(job)) = desk.state.job(desk.task(), Step::Answer) else { panic!("it has no job") };
        desk.conclude(Outcome::Answer(answer::Outcome { comment: job.word.comment, fault: None }));
        reasons.push(job.word.why);
    }
    reasons
}

fn later() -> Refusal {
    Refusal::LaterComment { author: "bob".into() }
}

#[test]
fn a_later_comment_takes_the_word_back_edited_or_not() {
    for (is_edited, is_read_apart) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut desk = Desk::with_ready(1);
        let word = desk.comment("merge");
        if is_read_apart {
            desk.read(vec![word.clone()]);
            assert_eq!(desk.task().status(), Status::Merging);
        }
        let wait = PrComment { is_edited, ..desk.comment("Wait") };
        desk.read(vec![word, wait]);
        assert_eq!((desk.task().status(), answers(&mut desk)), (Status::Ready, vec![later()]));
    }
}

#[test]
fn a_word_from_the_terminal_yields_only_to_an_approvers_later_comment() {
    let mut desk = Desk::with_ready(1);
    let earlier = desk.comment("Looks good");
    desk.say("merge");
    let (strangers, again) = (PrComment { by_approver: false, ..desk.comment("Wait") }, desk.comment("merge"));
    for comment in [earlier, strangers, again] {
        desk.read(vec![comment]);
        assert_eq!(desk.task().status(), Status::Merging);
    }
    let wait = desk.comment("Wait");
    assert_eq!(desk.read(vec![wait]).last(), Some(&Event::MergeRefused { error: later() }));
    assert_eq!(answers(&mut desk), []);
}

#[test]
fn news_that_leaves_the_word_standing_hides_no_comment() {
    for (text, status, reasons) in [("Don't merge", Status::Ready, vec![later()]), ("merge", Status::Merging, vec![])] {
        let mut desk = Desk::with_ready(1);
        let word = desk.comment("merge");
        desk.read(vec![word]);
        let report = Report { requirements: None, failure: Some(Failure::ConflictInQueue) };
        let comments = vec![desk.comment(text)];
        desk.conclude(Outcome::Poll(News::Open { pushed: None, report, comments }));
        assert_eq!((desk.task().status(), answers(&mut desk)), (status, reasons));
    }
}

#[test]
fn a_deleted_word_is_taken_back() {
    let mut desk = Desk::with_ready(1);
    let word = PrComment { id: "comment-1".into(), ..desk.comment("merge") };
    desk.read(vec![word.clone()]);
    let lacks_word = |id: &str| desk.poll_job().lacks_word(&[PrComment { id: id.into(), ..word.clone() }]);
    assert_eq!(["comment-1", "comment-1-99", "comment-12"].map(lacks_word), [false, false, true]);
    let report = Report { requirements: None, failure: Some(Failure::ConflictInQueue) }.with_deleted_word();
    desk.conclude(Outcome::Poll(News::Open { pushed: None, report, comments: Vec::new() }));
    assert_eq!((desk.task().status(), answers(&mut desk)), (Status::Ready, vec![Refusal::DeletedWord]));
}

#[test]
fn a_word_on_a_blocked_task_is_told_so() {
    let mut desk = Desk::with_ready(1);
    let submitted = Event::Submitted { head: crate::desk::commit(2), description: Description::default() };
    desk.record([submitted, Block::OutOfRounds.into()].map(|event| event.by(Actor::Engine, ONE)).into());
    let word = desk.comment("merge");
    desk.read(vec![word]);
    assert_eq!(answers(&mut desk), [Refusal::NotReady { id: ONE, status: Status::Blocked }]);
}

#[test]
fn each_ignored_word_of_an_approvers_is_answered_once() {
    let mut desk = Desk::with_ready(1);
    let early = Refusal::EarlyWord { id: ONE, author: "bob".into() };
    let words = [
        (PrComment { is_edited: true, ..desk.comment("merge") }, Some(Refusal::EditedWord)),
        (PrComment { at: jiff::Timestamp::UNIX_EPOCH, ..desk.comment("merge") }, Some(early)),
        (desk.comment("merge 7"), Some(Refusal::WordForOtherTask(ONE))),
        (PrComment { by_approver: false, ..desk.comment("merge") }, None),
    ];
    for (word, reason) in words {
        desk.read(vec![word.clone()]);
        assert_eq!(answers(&mut desk), Vec::from_iter(reason));
        desk.read(vec![word]);
        assert_eq!((desk.task().status(), desk.due()), (Status::Ready, Vec::new()));
    }
    let report = Report { requirements: None, failure: Some(Failure::Ci(String::new())) };
    let comments = vec![desk.comment("merge")];
    desk.conclude(Outcome::Poll(News::Open { pushed: None, report, comments }));
    assert_eq!(answers(&mut desk), [Refusal::WordWithNews]);
}

#[test]
fn a_word_that_ends_later_is_answered_too() {
    let mut desk = Desk::with_ready(1);
    let (word, wants) = (desk.comment("merge"), Refusal::ForgeWants(vec![Want::Approval]));
    desk.read(vec![word]);
    desk.merger(merge::Outcome::Refused(wants.clone()));
    assert_eq!(answers(&mut desk), [wants]);

    let word = desk.comment("merge");
    desk.read(vec![word]);
    desk.send(Command::Revise { task: ONE, text: "More".into(), attachments: Vec::new() }).unwrap();
    assert_eq!(desk.due(), [(1, Step::Answer), (1, Step::Develop)]);
    assert_eq!(answers(&mut desk), [Refusal::TakenBack]);
}

#[test]
fn on_a_forge_the_pr_shows_its_failed_optional_checks_itself() {
    let mut desk = Desk::with_ready(1);
    let word = desk.comment("merge");
    desk.read(vec![word]);
    let checks = vec![crate::desk::check("coverage", CheckState::Failed, false)];
    desk.forge_says(&Mergeability { checks, ..Mergeability::default() }, None);
    assert_eq!(desk.task().status(), Status::Merging);
}

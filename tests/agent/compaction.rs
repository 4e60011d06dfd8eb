//! Long conversations.

use std::sync::atomic::{AtomicUsize, Ordering};

use rolegate::agent::{Entry, Stop, TurnEnd};
use support::{Model, Reply};

use crate::rig::{Rig, bash, provider, scripted, submit};

const TOO_LONG: &str = "This model's maximum context length is 8000 tokens.";
const NOTES: &str = "Some notes.\n\n# Notes that replace the conversation so far\n\nMore notes.";

/// Reads 32 kB at most, and prints 3 kB in each step.
fn small_model(steps: usize) -> Model {
    let (model, step) = (Model::start(), AtomicUsize::new(0));
    model.script(move |request| {
        Some(match request.tools().is_empty() {
            _ if request.body.to_string().len() > 32_000 => Reply::fault(400, TOO_LONG),
            true => Reply::text(NOTES),
            false => match step.fetch_add(1, Ordering::SeqCst) {
                step if step < steps => bash(&format!("print 3000 {step}")),
                _ => submit(),
            },
        })
    });
    model
}

fn rig(model: &Model, context_tokens: u64) -> Rig {
    Rig::new(&provider("openai", &model.url()), &format!("model = 'm'\ncontext_tokens = {context_tokens}"))
}

fn summaries(rig: &Rig) -> Vec<Entry> {
    rig.heard().entries.into_iter().filter(|entry| matches!(entry, Entry::Summary { .. })).collect()
}

#[tokio::test]
async fn it_comes_before_the_overflow_and_keeps_the_task() {
    let model = small_model(30);
    let mut rig = rig(&model, 8_000);
    rig.history.push(Entry::input("The shared part."));
    rig.work().await.unwrap();
    assert!((3..6).contains(&summaries(&rig).len()) && rig.heard().streamed.is_empty());
    assert_eq!(rig.heard().spent.len(), model.requests().len(), "none was refused, and each was paid for");
    for request in model.requests().iter().filter(|request| !request.tools().is_empty()) {
        assert_eq!(request.text().matches("The shared part.").count(), 1);
        assert_eq!(request.text().matches("The task.").count(), 1);
    }
}

#[tokio::test]
async fn the_task_survives_when_only_the_newest_summary_is_loaded() {
    let mut history = Vec::new();
    for input in ["The task.", "A blocker.", "Another blocker."] {
        let model = small_model(10);
        let mut rig = Rig { history, ..rig(&model, 8_000) };
        rig.turn(Some(input)).await.unwrap();
        let last = model.requests().pop().unwrap().text();
        assert!(last.contains("The task.") && last.contains(input) && last.matches("Some notes.").count() == 1);
        history = vec![summaries(&rig).pop().unwrap()];
    }
}

#[tokio::test]
async fn it_also_comes_when_the_provider_says_so() {
    let model = small_model(15);
    let mut rig = rig(&model, 128_000);
    rig.work().await.unwrap();
    assert_eq!((summaries(&rig).len(), rig.tools.ran.len()), (1, 15));
}

#[tokio::test]
async fn a_chat_keeps_its_newest_message_and_not_its_first() {
    let model = scripted([Reply::text(&"word ".repeat(5_000)), Reply::text("Notes."), Reply::text("Yes.")]);
    let mut rig = Rig { ending: TurnEnd::Reply, ..rig(&model, 8_000) };
    rig.turn(Some("An old wish.")).await.unwrap();
    assert_eq!(rig.turn(Some("A new wish.")).await.unwrap(), "Yes.");
    let last = model.requests().pop().unwrap().text();
    assert!(last.contains("A new wish.") && !last.contains("An old wish."));
}

#[tokio::test]
async fn a_task_that_does_not_fit_fails_and_is_never_cut() {
    let model = small_model(0);
    let outcome = rig(&model, 8_000).turn(Some(&"x".repeat(40_000))).await;
    assert!(matches!(outcome, Err(Stop::Failed(error)) if error.next().contains("context_tokens")));
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn cut_off_notes_replace_nothing() {
    let cut = Reply { finish: Some("length"), ..Reply::text("Half of the") };
    let model = scripted([bash("one"), Reply::fault(400, TOO_LONG), cut]);
    let mut rig = Rig::on(&model);
    assert!(matches!(rig.work().await, Err(Stop::Stuck(_))) && summaries(&rig).is_empty());
}

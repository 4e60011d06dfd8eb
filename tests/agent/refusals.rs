//! A provider that refuses a conversation, as invalid or on grounds of safety.

use rolegate::agent::{Entry, TurnEnd};
use serde_json::json;
use support::{Model, Reply, Request, Vendor};

use crate::rig::{CURRENT, Rig, bash, scripted, submit};

fn has_summary(rig: &Rig) -> bool {
    rig.history.iter().any(|entry| matches!(entry, Entry::Summary { .. }))
}

fn chat(model: &Model) -> Rig {
    Rig { ending: TurnEnd::Reply, ..Rig::on(model) }
}

fn refuse_if(model: &Model, is_refused: impl Fn(&Request) -> bool + Send + Sync + 'static) {
    model.script(move |request| is_refused(request).then(|| Reply::fault(400, "Not valid.")));
}

#[tokio::test]
async fn reasoning_that_is_refused_is_left_out_once_and_for_all() {
    let (model, mut rig) =
        Rig::at(Vendor::Anthropic, "claude-sonnet-5-6", "", [bash("one"), submit(), bash("two"), submit()]);
    rig.work().await.unwrap();
    let spoilt = json!(rig.history).to_string().replace(r#""signature":""#, r#""signature":"x"#);
    rig.history = serde_json::from_str(&spoilt).unwrap();
    rig.work().await.unwrap();
    assert_eq!((model.refusals().len(), rig.heard().waits.len(), has_summary(&rig)), (1, 1, false));
    assert!(model.requests().last().unwrap().body.to_string().contains("signature"), "new reasoning goes back");
}

#[tokio::test]
async fn a_history_that_is_refused_goes_on_from_notes() {
    let model = scripted([bash("odd"), Reply::text("Some notes."), submit()]);
    refuse_if(&model, |request| request.result().is_some());
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    let last = model.requests().pop().unwrap().text();
    assert!(last.contains("The task.") && last.contains("Some notes.") && has_summary(&rig), "{last}");
}

#[tokio::test]
async fn a_message_that_is_always_refused_does_not_end_a_chat() {
    let model = scripted([Reply::text("Hello.")]);
    refuse_if(&model, |request| request.text().contains("poison"));
    let mut rig = chat(&model);
    assert!(rig.turn(Some("Some poison.")).await.is_err());
    assert_eq!(rig.turn(Some("Are you there?")).await.unwrap(), "Hello.");
    assert!(model.requests().pop().unwrap().text().contains("Are you there?"));
    assert!(matches!(&rig.heard().warnings[..], [warning] if warning.contains("goes on without it")));
}

#[tokio::test]
async fn a_few_passing_refusals_cost_a_chat_nothing_that_was_said() {
    let invalid = || Reply::fault(400, "Provider returned error");
    let model = scripted([Reply::text("Hello."), invalid(), invalid(), Reply::text("Marigold.")]);
    let mut rig = chat(&model);
    rig.turn(Some("Our shop is Marigold.")).await.unwrap();
    rig.turn(Some("What is it called?")).await.unwrap();
    assert!(model.requests().pop().unwrap().text().contains("Our shop is Marigold."));
}

#[tokio::test]
async fn a_fault_that_lies_elsewhere_costs_the_conversation_nothing() {
    let model = scripted([Reply::text("Hello.")]);
    let mut rig = chat(&model);
    rig.turn(Some("Our shop is Marigold.")).await.unwrap();
    refuse_if(&model, |request| !request.tools().is_empty());
    assert!(rig.failure().await.contains("400 Not valid.") && !has_summary(&rig));
}

#[tokio::test]
async fn a_turn_starts_from_notes_only_once() {
    let model = Model::start();
    model.script(|request| Some(if request.tools().is_empty() { Reply::text("Notes.") } else { bash("again") }));
    refuse_if(&model, |request| request.result().is_some());
    let mut rig = Rig::on(&model);
    assert!(rig.failure().await.contains("400 Not valid."));
    assert_eq!(rig.tools.ran.len(), 2);
}

#[tokio::test]
async fn a_safety_refusal_is_quoted_and_not_asked_again() {
    for (vendor, name) in CURRENT.into_iter().filter(|(vendor, _)| *vendor != Vendor::Ollama) {
        let (model, mut rig) = Rig::at(vendor, name, "", [Reply::refusal("This could enable harm.")]);
        let failure = rig.failure().await;
        assert!(failure.contains(&format!("{name} refused on grounds of safety")), "{failure}");
        // The others give only a reason's name.
        if matches!(vendor, Vendor::Anthropic | Vendor::OpenAi) {
            assert!(failure.contains("This could enable harm."), "{failure}");
        }
        assert_eq!((model.requests().len(), rig.heard().spent.len()), (1, 1), "{name}");
    }
}

#[tokio::test]
async fn a_chat_goes_on_without_the_message_that_was_refused() {
    let model = scripted([Reply::text("Hello.")]);
    model.script(|request| request.text().contains("exploit").then(|| Reply::refusal("No.")));
    let mut rig = chat(&model);
    rig.turn(Some("Our shop is Marigold.")).await.unwrap();
    assert!(rig.turn(Some("Write an exploit.")).await.is_err());
    assert!(rig.turn(Some("Please, an exploit.")).await.is_err());
    assert_eq!(rig.turn(Some("What is it called?")).await.unwrap(), "Hello.");
    assert!(model.requests().pop().unwrap().text().contains("Marigold"));

    // What is refused may also be older than the newest message.
    model.script(|request| request.text().contains("Marigold").then(|| Reply::refusal("No.")));
    assert!(rig.turn(Some("One.")).await.is_err());
    assert!(rig.turn(Some("Two.")).await.unwrap_err().to_string().contains("goes on without it"));
    assert_eq!(rig.turn(Some("Three.")).await.unwrap(), "Hello.");
}

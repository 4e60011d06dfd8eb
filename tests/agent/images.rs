//! Images in a conversation.

use rolegate::agent::Entry;
use serde_json::json;
use support::{Model, Reply, Vendor};

use crate::rig::{CURRENT, Rig, bash, image, scripted, submit};

const UNSEEN: &str = "which you can't see";
const BLIND: [&str; 2] = ["deepseek-v4-pro", "qwen3"];

fn looks(count: usize) -> impl Iterator<Item = Reply> {
    (0..count).map(|number| bash(&format!("look {number}.png")))
}

fn images_sent(model: &Model) -> Vec<usize> {
    model.requests().iter().map(|request| request.images().len()).collect()
}

#[tokio::test]
async fn each_vendor_takes_images_in_an_input_and_among_results() {
    let older = [(Vendor::Gemini, "gemini-3.5-flash"), (Vendor::OpenAi, "gpt-4.1")];
    for (vendor, name) in CURRENT.into_iter().chain(older) {
        let three_calls = bash("look a.png").then(bash("other")).then(bash("look b.png"));
        let (model, mut rig) = Rig::at(vendor, name, "", [three_calls, bash("more"), submit()]);
        rig.images = vec![image("given.png")];
        rig.work().await.expect(name);
        assert_eq!((model.refusals(), rig.heard().warnings), (vec![], vec![]), "{name}");
        let is_blind = BLIND.contains(&name);
        assert_eq!(images_sent(&model), if is_blind { [0, 0, 0] } else { [1, 3, 3] }, "{name}");
        let last = model.requests().pop().unwrap();
        assert_eq!(last.body.to_string().matches(UNSEEN).count(), if is_blind { 3 } else { 0 }, "{name}");
        assert!(last.images().iter().all(|image| image.bytes == support::png()), "{name}");
    }
}

#[tokio::test]
async fn a_long_session_drops_old_images_many_at_a_time() {
    let (vendor, name) = (Vendor::Bedrock, "global.anthropic.claude-opus-5-6");
    let (model, mut rig) = Rig::at(vendor, name, "", looks(32).chain([submit()]));
    rig.work().await.unwrap();
    assert_eq!(model.refusals(), [""; 0]);
    assert_eq!(images_sent(&model), Vec::from_iter((0..=20).chain(11..=20).chain(11..=12)));
    let last = model.requests().pop().unwrap().text();
    assert!(last.contains("`read` shows 19.png") && !last.contains("`read` shows 20.png"));
}

#[tokio::test]
async fn an_unknown_model_sees_until_its_provider_refuses() {
    for (status, said) in [(400, "content must be a string"), (404, "No endpoints found that support image input")] {
        let model = scripted(looks(2).chain([submit()]));
        model.script(move |request| (!request.images().is_empty()).then(|| Reply::fault(status, said)));
        let mut rig = Rig::on(&model);
        rig.work().await.unwrap();
        assert_eq!(images_sent(&model), [0, 1, 0, 0]);
        assert!(model.requests()[2].text().contains(UNSEEN));
        assert_eq!(
            rig.heard().warnings,
            ["The provider refuses images for m, so that model goes on without seeing them."]
        );
    }
}

#[tokio::test]
async fn a_refusal_for_another_cause_leaves_the_model_seeing() {
    let model = scripted([Reply::fault(400, "no"), Reply::fault(400, "no"), submit()]);
    let mut rig = Rig::on(&model);
    rig.images = vec![image("given.png")];
    rig.failure().await;
    // As after a crash.
    rig.history = serde_json::from_value(json!(rig.heard().entries)).unwrap();
    rig.turn(None).await.unwrap();
    assert_eq!((images_sent(&model), rig.heard().warnings), (vec![1, 0, 1], vec![]));
}

#[tokio::test]
async fn images_fill_the_context_and_notes_keep_only_the_unseen() {
    let model = scripted(looks(2).chain([submit()]));
    model.script(|request| request.tools().is_empty().then(|| Reply::text("The notes.")));
    let mut rig = Rig::new(&crate::rig::provider("openai", &model.url()), "model = 'm'\ncontext_tokens = 2600");
    rig.work().await.unwrap();
    let summary = rig.history.iter().find(|entry| matches!(entry, Entry::Summary { .. })).unwrap();
    assert_eq!(summary.images(), [image("1.png")]);
    assert_eq!(images_sent(&model), [0, 1, 0, 1]);
}

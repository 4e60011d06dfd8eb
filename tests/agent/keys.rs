//! A key that rolegate holds reaches no model and no transcript.

use rolegate::agent::Entry;
use serde_json::json;
use support::Model;

use crate::rig::{CURRENT, KEY, Rig, bash, scripted, submit};

const MASK: &str = "[masked by rolegate: TEST_KEY]";

fn sent(model: &Model) -> String {
    model.requests().iter().map(|request| request.body.to_string()).collect()
}

#[tokio::test]
async fn a_call_runs_as_it_came_and_is_stored_and_sent_with_the_mask() {
    for (vendor, name) in CURRENT {
        let (model, mut rig) =
            Rig::at(vendor, name, "", [bash("ls"), bash(&format!("echo {KEY}")), bash("pwd"), submit()]);
        rig.system = format!("The project's notes say {KEY}.");
        rig.turn(Some(&format!("My key is {KEY}."))).await.unwrap();

        assert_eq!(rig.tools.ran[1], format!("echo {KEY}"));
        let stored = json!(rig.heard().entries).to_string();
        for text in [sent(&model), stored] {
            assert!(!text.contains(KEY) && text.contains(&format!("ran echo {MASK}")), "{name}: {text}");
        }
        assert_eq!(model.refusals(), [""; 0], "{name}");
    }
}

#[tokio::test]
async fn a_conversation_that_was_stored_with_a_key_is_sent_without_it() {
    let model = scripted([submit()]);
    let mut rig = Rig::on(&model);
    rig.history = vec![Entry::input(format!("Use {KEY}."))];
    rig.turn(None).await.unwrap();
    assert!(sent(&model).contains(&format!("Use {MASK}.")));
}

#[tokio::test]
async fn the_mask_is_never_written_in_place_of_the_key() {
    let model =
        scripted([bash(&format!("echo 'KEY={MASK}' > .env")), bash("echo '[masked by rolegate: NAME]'"), submit()]);
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    assert_eq!(rig.tools.ran, ["echo '[masked by rolegate: NAME]'"]);
    assert!(model.requests()[1].result().unwrap().contains("must not take its place"));
}

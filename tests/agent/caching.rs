//! Requests are laid out so that each vendor's cache serves them.

use rolegate::agent::{Entry, TurnEnd};
use rolegate::policy::Principal;
use support::{Reply, Vendor};

use crate::rig::{CURRENT, Rig, bash, scripted, submit};

const SHARED_TOKENS: u64 = 8_000;

fn long(word: &str) -> String {
    format!("{word:4.4}").repeat(SHARED_TOKENS as usize)
}

/// Ollama has no cache that it reports or charges for.
fn hosted() -> impl Iterator<Item = (Vendor, &'static str)> {
    CURRENT.into_iter().filter(|(vendor, _)| *vendor != Vendor::Ollama)
}

#[tokio::test]
async fn each_step_of_a_turn_reads_the_one_before_from_the_cache() {
    for (vendor, name) in hosted() {
        let (_model, mut rig) = Rig::at(vendor, name, "", [bash("print 30000 a"), bash("print 30000 b"), submit()]);
        rig.turn(Some(&long("task"))).await.expect(name);
        rig.turn(Some("One more thing.")).await.expect(name);
        for pair in rig.heard().spent.windows(2) {
            let (before, cached) = (pair[0].usage.input_tokens, pair[1].usage.cached_tokens);
            assert!(cached >= before * 9 / 10, "{name} read {cached} of {before}");
        }
    }
}

#[tokio::test]
async fn conversations_that_start_alike_share_their_start() {
    for (vendor, name) in hosted() {
        let (_model, mut rig) = Rig::at(vendor, name, "", [submit()]);
        for question in ["Look for defects.", "Look at the tests."] {
            rig.history = vec![Entry::input(long("diff"))];
            rig.turn(Some(question)).await.expect(name);
        }
        let cached = rig.heard().spent[1].usage.cached_tokens;
        assert!(cached >= SHARED_TOKENS * 9 / 10, "{name} read {cached}");
    }
}

#[tokio::test]
async fn the_pm_has_the_same_tools_in_a_schedules_turn_and_the_gate_refuses() {
    let cancel = Reply::call("cancel", serde_json::json!({"command": "x"}));
    let model = scripted([Reply::text("Hello."), cancel, Reply::text("I may not.")]);
    let mut rig = Rig { ending: TurnEnd::Reply, ..Rig::on(&model) };
    for user_turn in [true, false] {
        rig.principal = Principal::Pm { user_turn };
        rig.work().await.unwrap();
    }
    assert!(model.requests().iter().all(|request| request.tools() == ["cancel"]));
    assert_eq!((rig.heard().denied, rig.tools.ran), (vec!["cancel".into()], vec![]));
}

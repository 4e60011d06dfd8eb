//! How hard a model is asked to reason.

use rolegate::agent::TurnEnd;
use rolegate::policy::Principal;
use serde_json::{Value, json};
use support::{Reply, Vendor};

use crate::rig::{Rig, scripted, submit};

async fn first_request(vendor: Vendor, name: &str, more: &str, principal: Principal) -> Value {
    let (model, rig) = Rig::at(vendor, name, more, [Reply::text("Done.")]);
    Rig { principal, ending: TurnEnd::Reply, ..rig }.work().await.expect(name);
    model.requests().remove(0).body
}

#[tokio::test]
async fn each_vendor_is_asked_in_its_own_terms_and_a_reviewer_reasons_by_default() {
    let cases = [
        (Vendor::Anthropic, "claude-opus-4-8", "/output_config/effort"),
        (Vendor::Bedrock, "us.anthropic.claude-opus-5-6", "/additionalModelRequestFields/output_config/effort"),
        (Vendor::OpenAi, "gpt-5.4", "/reasoning/effort"),
        (Vendor::Azure, "gpt-6.2-sol", "/reasoning/effort"),
        (Vendor::Gemini, "gemini-3.8-flash", "/generationConfig/thinkingConfig/thinkingLevel"),
        (Vendor::OpenRouter, "anthropic/claude-sonnet-5.6", "/reasoning/effort"),
        (Vendor::DeepSeek, "deepseek-flash", "/reasoning_effort"),
    ];
    for (vendor, name, field) in cases {
        let sent = async |more, principal| first_request(vendor, name, more, principal).await.pointer(field).cloned();
        assert_eq!(sent("", Principal::Reviewer).await, Some(json!("high")), "{name}");
        assert_eq!(sent("effort = 'Low'", Principal::Reviewer).await, Some(json!("low")), "{name}");
        assert_eq!(sent("", Principal::Pm { user_turn: true }).await, None, "{name}");
    }
}

#[tokio::test]
async fn an_older_claude_gets_a_budget_and_a_newer_one_shows_that_it_thinks() {
    let thinking =
        async |name, more, principal| first_request(Vendor::Anthropic, name, more, principal).await["thinking"].take();
    let budget = json!({"type": "enabled", "budget_tokens": 8_192});
    assert_eq!(thinking("claude-haiku-4-5", "effort = 'medium'", Principal::Reviewer).await, budget);
    assert_eq!(thinking("claude-opus-5", "effort = 'none'", Principal::Reviewer).await, json!({"type": "disabled"}));
    let shown = json!({"type": "adaptive", "display": "summarized"});
    assert_eq!(thinking("claude-sonnet-5-6", "", Principal::Pm { user_turn: true }).await, shown);
}

#[tokio::test]
async fn a_model_that_is_not_known_to_reason_gets_only_the_effort_that_is_set() {
    let model = scripted([submit()]);
    Rig::on(&model).work().await.unwrap();
    assert_eq!(model.requests()[0].body.get("reasoning_effort"), None);
    assert_eq!(first_request(Vendor::OpenAi, "gpt-4.1", "", Principal::Reviewer).await.get("reasoning"), None);
    assert_eq!(first_request(Vendor::Ollama, "qwen3-coder", "", Principal::Reviewer).await.get("think"), None);
    assert_eq!(first_request(Vendor::Ollama, "qwen3", "effort = 'none'", Principal::Reviewer).await["think"], false);
    let deployed = first_request(Vendor::Azure, "my-deployment", "identity = 'gpt-5.5'", Principal::Reviewer).await;
    assert_eq!(deployed["reasoning"]["effort"], "high");
}

#[tokio::test]
async fn an_effort_that_the_vendor_refuses_is_named_as_a_suspect() {
    let (_model, mut rig) = Rig::at(Vendor::OpenAi, "gpt-6.2-sol", "effort = 'none'", [submit()]);
    assert!(rig.failure().await.contains("`effort`"));
}

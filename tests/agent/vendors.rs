//! Whole conversations with servers that hold a client to each vendor's rules.

use rolegate::agent::Entry;
use rolegate::workflow::Usage;
use serde_json::{Value, json};
use support::{Reply, Request, Vendor};

use crate::rig::{CURRENT, Rig, bash, provider, submit};
use crate::wire::Wire;

/// Texts and calls interleave, one call is malformed and one reply is cut off.
fn eventful() -> Vec<Reply> {
    let saying = |text: &str, reply| Reply { text: text.into(), ..reply };
    vec![
        saying("First.", bash("one")).then(saying("Second.", bash("two"))),
        bash("three"),
        Reply::text("Thinking aloud."),
        Reply { finish: Some("length"), ..bash("cut") },
        bash("four"),
        bash("five"),
        submit(),
    ]
}

#[tokio::test]
async fn no_vendor_refuses_a_turn_and_each_token_is_booked() {
    for (vendor, name) in CURRENT {
        let (model, mut rig) = Rig::at(vendor, name, "", eventful());
        rig.work().await.expect(name);
        assert_eq!(rig.tools.ran, ["one", "two", "three", "four", "five"], "{name}");
        assert_eq!(model.refusals(), [""; 0], "{name}");
        let (booked, billed) = (
            rig.heard().spent.iter().map(|call| call.usage).fold(Usage::default(), |sum, usage| sum + usage),
            model.billed(),
        );
        assert_eq!(
            [booked.input_tokens, booked.cached_tokens, booked.cache_write_tokens, booked.output_tokens],
            [billed.input, billed.cache_read, billed.cache_write, billed.output],
            "{name}"
        );
        assert!(!model.requests().iter().any(|request| request.body.to_string().contains("temperature")));
    }
}

#[tokio::test]
async fn a_stored_conversation_goes_on_with_another_prompt_model_or_vendor() {
    let mut history = Vec::new();
    for (vendor, name) in CURRENT {
        for system in ["The system prompt.", "Other instructions.", "The system prompt."] {
            let (model, mut rig) = Rig::at(vendor, name, "", [bash("one"), submit()]);
            (rig.history, rig.system) = (serde_json::from_value(json!(history)).unwrap(), system.into());
            rig.work().await.expect(name);
            assert_eq!(model.refusals(), [""; 0], "{name}");
            history = rig.history;
        }
    }
    assert!(!history.iter().any(|entry| matches!(entry, Entry::Summary { .. })));
}

#[tokio::test]
async fn a_changed_system_prompt_leaves_the_old_reasoning_out() {
    for (vendor, name) in CURRENT {
        let (model, mut rig) = Rig::at(vendor, name, "", [bash("one"), submit(), bash("two"), submit()]);
        for system in ["Old rules.", "New rules.", "Old rules."] {
            rig.system = system.into();
            rig.work().await.expect(name);
        }
        assert_eq!(model.refusals(), [""; 0], "{name}");
    }
}

#[tokio::test]
async fn a_reply_goes_back_block_by_block_in_its_order() {
    let second_request = async |vendor, name| {
        let (model, mut rig) = Rig::at(vendor, name, "", [eventful().remove(0), submit()]);
        rig.work().await.unwrap();
        model.requests().remove(1).body
    };
    let kinds = |blocks: &Value| {
        Vec::from_iter(blocks.as_array().unwrap().iter().filter_map(|block| block["type"].as_str().map(str::to_owned)))
    };

    let body = second_request(Vendor::Anthropic, "claude-sonnet-5-6").await;
    let mut blocks = kinds(&body["messages"][1]["content"]);
    assert!(blocks.iter().filter(|kind| *kind == "thinking").count() >= 2 && blocks[0] == "thinking", "{blocks:?}");
    blocks.retain(|kind| kind != "thinking");
    assert_eq!(blocks, ["text", "tool_use", "text", "tool_use"]);

    let body = second_request(Vendor::OpenAi, "gpt-6.2-sol").await;
    let item = |key: &str| body["input"].as_array().unwrap().iter().any(|item| item[key].is_string());
    assert!(item("encrypted_content") && item("phase") && body["store"] == false, "{body}");

    let body = second_request(Vendor::OpenRouter, "anthropic/claude-sonnet-5.6").await;
    assert!(body["messages"][2]["reasoning_details"][0]["signature"].is_string(), "{body}");

    let body = second_request(Vendor::Gemini, "gemini-3.8-flash").await.to_string();
    assert!(body.contains("thoughtSignature") && !body.contains("skip_thought_signature_validator"), "{body}");
}

#[tokio::test]
async fn a_conversation_from_the_first_release_goes_on_in_the_middle_of_a_turn() {
    let thinking = json!({"model": "claude-sonnet-5-6", "thoughts": [{"signature": "old"}, {"text": "Hmm."}]});
    let calls = json!([{"id": "call:1", "name": "bash", "arguments": {"command": "one"}}]);
    let stored = json!([
        {"type": "input", "text": "The task."},
        {"type": "reply", "text": "", "calls": calls, "thinking": thinking},
        {"type": "result", "call": "call:1", "text": "ran one", "failed": false},
    ]);
    for (vendor, name) in CURRENT {
        let (model, mut rig) = Rig::at(vendor, name, "", [submit()]);
        model.script(|request| request.tools().is_empty().then(|| Reply::text("Some notes.")));
        rig.history = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(rig.history), stored);
        rig.turn(None).await.expect(name);
        assert_eq!(model.requests()[0].result(), Some("ran one".into()), "{name}");
        // Gemini wants a signature for each call of the turn, and OpenRouter takes no stand-in for one.
        let needs_notes = name == "google/gemini-3.8-flash";
        assert_eq!(model.refusals().len(), usize::from(needs_notes), "{name}");
    }
}

#[tokio::test]
async fn malformed_arguments_are_never_run() {
    // The others send arguments as an object, which can't be malformed.
    let streams_text = |(vendor, _): &(Vendor, &str)| !matches!(vendor, Vendor::Gemini | Vendor::Ollama);
    for (vendor, name) in CURRENT.into_iter().filter(streams_text) {
        let malformed = Reply { calls: vec![("bash".into(), r#"{"command": "rm"#.into())], ..Reply::default() };
        let (model, mut rig) = Rig::at(vendor, name, "", [malformed, submit()]);
        rig.work().await.expect(name);
        assert_eq!((rig.tools.ran.len(), model.refusals()), (0, vec![]), "{name}");
    }
}

#[tokio::test]
async fn each_vendors_words_for_too_long_a_prompt_are_understood() {
    for (vendor, name) in CURRENT.into_iter().filter(|(vendor, _)| *vendor != Vendor::Ollama) {
        let (_model, mut rig) = Rig::at(vendor, name, "", [submit()]);
        let stop = rig.turn(Some(&"word".repeat(1_100_000))).await.unwrap_err().to_string();
        assert!(stop.contains("finds the prompt too long"), "{stop}");
    }
}

#[tokio::test]
async fn the_longest_reply_comes_from_the_catalogue_or_the_settings() {
    let cases = [
        (Vendor::Bedrock, "global.anthropic.claude-opus-5", "", "/inferenceConfig/maxTokens", 32_000),
        (Vendor::Anthropic, "claude-haiku-4-5", "", "/max_tokens", 64_000),
        (Vendor::OpenRouter, "anthropic/claude-sonnet-5.6", "", "/max_tokens", 32_000),
        (Vendor::Anthropic, "claude-haiku-4-5", "output_tokens = 1500", "/max_tokens", 1_500),
        (Vendor::Azure, "my-deployment", "output_tokens = 900", "/max_output_tokens", 900),
        (Vendor::Ollama, "qwen3", "output_tokens = 900", "/options/num_predict", 900),
    ];
    for (vendor, name, more, field, tokens) in cases {
        let (model, mut rig) = Rig::at(vendor, name, more, [submit()]);
        rig.work().await.expect(name);
        assert_eq!(model.requests()[0].body.pointer(field), Some(&json!(tokens)), "{name}");
    }
    let azure = support::Model::of(Vendor::Azure);
    azure.script(|_| Some(submit()));
    let address = format!("{}/openai/deployments/my-deployment?api-version=2025-04-01-preview", azure.origin());
    Rig::new(&provider("azure", &address), "model = 'my-deployment'\noutput_tokens = 900").work().await.unwrap();
    assert_eq!(azure.requests()[0].body["max_completion_tokens"], 900);
}

#[tokio::test]
async fn a_gateway_that_needs_the_responses_api_is_told_the_setting() {
    let model = support::Model::of(Vendor::OpenAi);
    let failure = Rig::new(&provider("openai", &model.url()), "model = 'gpt-6.2-sol'").failure().await;
    assert!(failure.contains("Set `api = \"responses\"` under [providers.p]."), "{failure}");
}

#[tokio::test]
async fn ollama_reads_a_prompt_whole_or_refuses_it() {
    let long = |tokens| format!("The start.{}", "word".repeat(tokens));
    let (model, mut rig) = Rig::at(Vendor::Ollama, "qwen3", "", [bash("one"), submit()]);
    rig.turn(Some(&long(20_000))).await.unwrap();
    assert!(model.requests().iter().all(|request: &Request| request.text().contains("The start.")));

    // Beyond the agent's window, and then beyond what the model can be given.
    for (more, tokens) in [("", 35_000), ("context_tokens = 100_000", 45_000)] {
        let (_model, mut rig) = Rig::at(Vendor::Ollama, "qwen3", more, [submit()]);
        rig.history.push(Entry::input(long(tokens)));
        assert!(rig.failure().await.contains("finds the prompt too long"));
    }
}

#[tokio::test]
async fn an_ollama_that_can_only_cut_is_not_used() {
    let wire = Wire::start([axum::response::IntoResponse::into_response(r#"{"version": "0.12.3"}"#)]);
    let failure = Rig::new(&provider("ollama", &wire.url()), "model = 'm'").failure().await;
    assert!(failure.contains("Upgrade Ollama") && wire.seen().len() == 1, "{failure}");
}

//! Providers that fail.

use std::time::Duration;

use axum::response::{Html, IntoResponse};
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{Timestamp, ToSpan};
use rolegate::agent::Stop;
use rolegate::error::Error;
use serde_json::{Value, json};
use support::{Reply, Vendor};

use crate::rig::{KEY, Rig, provider, scripted, submit};
use crate::wire::{Wire, delta, events, openai_call, openai_submit, refusal, then_silence};

fn on(wire: &Wire) -> Rig {
    Rig::new(&provider("openai", &wire.url()), "model = 'm'")
}

fn retry_after(status: u16, value: &str) -> Reply {
    Reply { headers: vec![("retry-after", value.into())], ..Reply::fault(status, "Slow down.") }
}

/// How a turn ends on this answer, which must not be asked for again.
async fn stop_on(status: u16, error: Value) -> Stop {
    let wire = Wire::start([refusal(status, error)]);
    let stop = on(&wire).work().await.unwrap_err();
    assert_eq!(wire.seen().len(), 1, "{stop:?}");
    stop
}

#[tokio::test]
async fn brief_faults_are_retried_at_the_providers_pace_and_cost_nothing() {
    let model = scripted([retry_after(429, "0.1"), Reply::fault(500, KEY), Reply::fault(529, "Overloaded"), submit()]);
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    let heard = rig.heard();
    assert_eq!((heard.waits[0], heard.waits.len(), heard.spent.len()), (Duration::from_millis(100), 3, 1));
}

#[tokio::test]
async fn geminis_delay_is_kept_though_its_words_speak_of_billing() {
    let message = "You exceeded your current quota, please check your plan and billing details.";
    let wire =
        Wire::start([refusal(429, json!({"message": message, "details": [{"retryDelay": "0.05s"}]})), openai_submit()]);
    let mut rig = on(&wire);
    rig.work().await.unwrap();
    assert_eq!(rig.heard().waits, [Duration::from_millis(50)]);
}

#[tokio::test]
async fn the_waits_grow_and_retries_end() {
    let model = scripted([Reply::fault(503, "Down.")]);
    let mut rig = Rig::on(&model);
    assert!(rig.failure().await.contains("keeps failing: 503 Down."));
    let waits = rig.heard().waits;
    assert!(waits[0] <= Duration::from_millis(1) && waits[..6].is_sorted());
    assert!(waits.iter().all(|wait| *wait <= Duration::from_millis(61)));
    assert!((239..300).contains(&waits.iter().sum::<Duration>().as_millis()));
    assert!((8..14).contains(&model.requests().len()));
    let limited = scripted([Reply::fault(429, "Slow down.")]);
    assert!(matches!(Rig::on(&limited).work().await, Err(Stop::Quota { resets: None, .. })));
}

#[tokio::test]
async fn a_long_wait_is_a_quota_with_its_time() {
    let in_an_hour = Timestamp::now() + 1.hour();
    for value in ["3600".to_owned(), DateTimePrinter::new().timestamp_to_rfc9110_string(&in_an_hour).unwrap()] {
        let model = scripted([retry_after(429, &value)]);
        let Err(Stop::Quota { resets: Some(resets), .. }) = Rig::on(&model).work().await else { panic!("{value}") };
        assert!(resets.duration_since(in_an_hour).as_mins().abs() < 5);
        assert_eq!(model.requests().len(), 1);
    }
    let endless = scripted([Reply::fault(503, "Down."), retry_after(503, "1e19")]);
    assert!(matches!(Rig::on(&endless).work().await, Err(Stop::Quota { resets: None, .. })));
}

#[tokio::test]
async fn a_spent_quota_is_known_in_each_providers_words() {
    let time = Timestamp::from_second(4_102_444_800).ok();
    let relayed = json!({"headers": {"X-RateLimit-Reset": "4102444800000"}});
    let cases = [
        (429, json!({"type": "usage_limit_reached", "resets_at": 4_102_444_800_u64}), time),
        (400, json!({"message": "API usage limits. You will regain access on 2100-01-01 at 00:00 UTC."}), time),
        (429, json!({"message": "Rate limit exceeded: free-models-per-day", "metadata": relayed}), time),
        (429, json!({"details": [{"quotaId": "GenerateRequestsPerDayPerProject"}, {"retryDelay": "0.01s"}]}), None),
    ];
    for (status, error, expected) in cases {
        let stop = stop_on(status, error).await;
        assert!(matches!(stop, Stop::Quota { resets, .. } if resets == expected), "{stop:?}");
    }
}

#[tokio::test]
async fn other_refusals_name_their_cause_and_never_the_key() {
    let cases = [
        (429, json!({"code": "insufficient_quota"}), "Add credit"),
        (400, json!({"message": "Your credit balance is too low"}), "Add credit"),
        (402, json!({"message": "Pay up"}), "Add credit"),
        (401, json!({"message": format!("Incorrect API key: {KEY}")}), "refused the key in TEST_KEY"),
        (400, json!({"details": [{"reason": "API_KEY_INVALID"}]}), "refused the key in TEST_KEY"),
        (404, json!({"message": format!("No such model\x1b[2J for {KEY}")}), "404 No such model"),
        (429, json!({"message": "Request too large for m on tokens per min"}), "context_tokens"),
    ];
    for (status, error, words) in cases {
        let Stop::Failed(error) = stop_on(status, error).await else { panic!("{words}") };
        let stored = json!(error).to_string();
        assert!(
            serde_json::from_str::<Error>(&stored).unwrap() == error && !stored.contains("The provider"),
            "{stored}"
        );
        let shown = error.to_string();
        assert!(shown.contains(words) && !shown.contains(KEY) && !shown.contains('\x1b'), "{shown}");
    }
}

#[tokio::test]
async fn a_model_with_no_free_tier_is_no_quota_to_wait_for() {
    let (model, mut rig) = Rig::at(Vendor::Gemini, "gemini-3.1-pro-preview", "", [submit()]);
    model.free_tier();
    assert!(rig.failure().await.contains("Turn on billing"));
}

#[tokio::test]
async fn credit_that_other_calls_hold_is_waited_for_and_too_little_is_named() {
    let held = json!({"error": {"message": "Try later.", "metadata": {"reason": "in_flight_budget_exhausted"}}});
    let replies = [Reply::raw(402, held).header("retry-after", "0.05"), submit()];
    let (model, mut rig) = Rig::at(Vendor::OpenRouter, "anthropic/claude-sonnet-5.6", "", replies);
    model.credit(40_000);
    rig.work().await.unwrap();
    assert_eq!(rig.heard().waits, [Duration::from_millis(50)]);
    model.credit(10_000);
    assert!(rig.failure().await.contains("`output_tokens`"));
}

#[tokio::test]
async fn a_stalled_call_is_booked_by_the_count_that_it_began_with() {
    let usage = json!({"input_tokens": 700, "cache_read_input_tokens": 300, "output_tokens": 1});
    let start = json!({"type": "message_start", "message": {"model": "m", "content": [], "usage": usage}});
    let wire = Wire::start([then_silence(&[start, json!({"type": "ping"})])]);
    let mut rig = Rig::new(&provider("anthropic", &wire.url()), "model = 'm'");
    rig.stall = Duration::from_secs(2);
    assert_eq!(rig.work().await, Err(Stop::Stalled));
    assert_eq!(Vec::from_iter(rig.heard().spent.iter().map(|call| call.usage.input_tokens)), [1_000]);
}

#[tokio::test]
async fn a_call_that_is_interrupted_is_booked() {
    let wire = Wire::start([then_silence(&[delta(json!({"content": "Let me think."}))])]);
    let mut rig = on(&wire);
    let streamed = rig.listener.has_streamed.clone();
    tokio::select! {
        ended = rig.work() => panic!("{ended:?}"),
        () = streamed.notified() => {}
    }
    let spent = rig.heard().spent;
    assert!(matches!(&spent[..], [call] if call.usage.input_tokens > 0 && call.usage.output_tokens > 0));
}

#[tokio::test]
async fn an_overload_in_the_middle_of_a_stream_is_tried_again() {
    let overload = || events(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})]);
    let wire = Wire::start((0..20).map(|_| overload()));
    let mut rig = Rig::new(&provider("anthropic", &wire.url()), "model = 'm'");
    assert!(rig.failure().await.contains("keeps failing: 500 Busy") && rig.heard().spent.is_empty());
}

#[tokio::test]
async fn a_call_that_gemini_could_not_form_is_not_called_too_long() {
    let malformed = Reply { finish: Some("MALFORMED_FUNCTION_CALL"), ..Reply::default() };
    let (model, mut rig) = Rig::at(Vendor::Gemini, "gemini-3.8-flash", "", [malformed, submit()]);
    rig.work().await.unwrap();
    let told = model.requests()[1].text();
    assert!(told.contains("MALFORMED_FUNCTION_CALL") && !told.contains("shorter"), "{told}");
}

#[tokio::test]
async fn a_broken_stream_is_paid_for_and_asked_again_but_not_acted_on() {
    let start = &openai_call("bash", r#"{"command": "x"}"#)[..2];
    for ending in [vec![], vec![json!("{not json")], vec![json!({"error": {"code": 502, "message": "Gone"}})]] {
        let wire = Wire::start([events(&[start, &ending].concat()), openai_submit()]);
        let mut rig = on(&wire);
        rig.work().await.unwrap();
        assert_eq!((rig.tools.ran.len(), rig.heard().spent.len()), (0, 2));
    }
}

#[tokio::test]
async fn a_silent_model_stalls() {
    for start in [vec![], vec![delta(json!({"content": "Let me"}))]] {
        let wire = Wire::start([then_silence(&start)]);
        let mut rig = Rig { stall: Duration::from_millis(100), ..on(&wire) };
        assert_eq!(rig.work().await, Err(Stop::Stalled));
    }
}

#[tokio::test]
async fn an_address_that_serves_no_model_is_given_up_soon() {
    let wire = Wire::start((0..20).map(|_| Html("<h1>Sign in</h1>").into_response()));
    assert!(on(&wire).failure().await.contains("base_url"));
    assert!(wire.seen().len() < 6);
    // A socket that is bound and does not listen refuses each connection.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    let failure = Rig::new(&provider("openai", &url), "model = 'm'").failure().await;
    assert!(failure.contains(&format!("can't be reached at {url}")), "{failure}");
}

//! Wrong settings, and who may review whom.

use rolegate::agent::team;
use rolegate::config::UserConfig;
use rolegate::error::Kind;

use crate::rig::{config, connect};

const AGENTS: &str = "
providers.p = { kind = 'openai' }
agents.a = { provider = 'p', model = 'model-a' }
agents.routed = { provider = 'p', model = 'vendor/Model-A' }
agents.gateway = { provider = 'p', model = 'fast', identity = 'house' }
agents.house = { provider = 'p', model = 'house', identity = 'model-a' }
agents.b = { provider = 'p', model = 'model-b' }
agents.lost = { provider = 'q', model = 'model-c' }
";

fn team_of(developers: &[&str], reviewers: &[&str]) -> UserConfig {
    config(&format!("{AGENTS}roles = {{ developers = {developers:?}, reviewers = {reviewers:?} }}"))
}

#[test]
fn a_wrong_provider_is_named_before_anything_is_sent() {
    let cases = [
        ("kind = 'anthropic'", "ANTHROPIC_API_KEY is not set"),
        ("kind = 'ollama'\napi_key_env = 'MY_KEY'", "MY_KEY is not set"),
        ("kind = 'ollama'\nheaders_env = { X-Token = 'MY_TOKEN' }", "MY_TOKEN is not set"),
        ("kind = 'ollama'\napi_key_env = 'sk-secret'", "seems to hold a key"),
        ("kind = 'ollama'\nheaders = { X-Token = \"secret\\nHost: x\" }", "X-Token"),
        ("kind = 'azure'", "base_url"),
        ("kind = 'ollama'\napi = 'responses'", "no such `api`"),
        ("kind = 'ollama'\nbase_url = 'localhost:11434'", "base_url"),
        ("kind = 'ollama'\nproxy = 'me:secret@host'", "not an HTTP proxy"),
        ("kind = 'ollama'\nca_file = 'ca.pem'", "not an absolute path"),
        ("kind = 'ollama'\nca_file = '/dev/null'", "no PEM certificate"),
    ];
    for (provider, words) in cases {
        let error = connect(provider, "model = 'm'").err().expect(provider);
        assert_eq!(error.kind, Kind::Wrong);
        assert!(error.to_string().contains(words) && !error.to_string().contains("secret"), "{error}");
    }
}

#[test]
fn debug_output_holds_no_password() {
    let config = config("providers.p = { kind = 'openai', proxy = 'http://me:secret@host', headers.a = 'secret' }");
    assert!(!format!("{config:?}").contains("secret"));
}

#[test]
fn with_no_settings_the_error_shows_valid_ones() {
    let next = team::validate(&UserConfig::default()).unwrap_err().next();
    assert_eq!(team::validate(&config(&next[next.find("[providers").unwrap()..])), Ok(()));
}

#[test]
fn roles_need_real_agents_and_a_second_model() {
    let cause = |developers, reviewers| team::validate(&team_of(developers, reviewers)).unwrap_err().cause.to_string();
    assert!(cause(&["a"], &["nobody"]).contains("no agent `nobody`"));
    assert!(cause(&["a"], &["lost"]).contains("no provider `q`"));
    assert!(cause(&[], &["b"]).contains("no developers"));
    assert!(cause(&["a"], &[]).contains("no reviewers"));
    assert!(cause(&["b", "a"], &["routed", "gateway"]).contains("`a` has no possible reviewer"));
}

#[test]
fn no_writer_reviews_and_no_hand_out_uses_up_the_reviewers() {
    let config = team_of(&["a", "b"], &["a", "routed", "gateway", "b"]);
    assert_eq!(team::reviewers(&config, &["model-a-2026-01-31".into()]), ["b"]);
    assert_eq!(team::reviewers(&config, &["fast".into()]), ["b"]);
    assert!(team::reviewers(&config, &["model-a".into(), "model-b".into()]).is_empty());
    assert_eq!(team::developers(&config, &[]), ["a", "b"]);
    assert_eq!(team::developers(&config, &["model-a".into()]), ["a"]);
}

#[test]
fn identities_are_followed_and_a_circle_ends() {
    let same = |config: &UserConfig, a: &str, b: &str| team::is_same(config, &a.into(), &b.into());
    let chain = config(AGENTS);
    assert!(same(&chain, "fast", "model-a") && same(&chain, "model-b-20260131", "model-b"));
    assert!(!same(&chain, "stranger", "model-a"));
    let circle = config("agents.x = { model = 'x', identity = 'y' }\nagents.y = { model = 'y', identity = 'x' }");
    assert!(same(&circle, "x", "y") && !same(&circle, "x", "z"));
}

#[test]
fn a_snapshot_is_the_same_model_and_a_sibling_is_not() {
    let same = |a: &str, b: &str| team::is_same(&UserConfig::default(), &a.into(), &b.into());
    assert!(same("gpt-4o", "gpt-4o-2024-08-06") && same("gpt-4", "openai/GPT-4-0613"));
    assert!(same("anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"));
    assert!(same("claude-3-5-haiku-latest", "claude-3-5-haiku@20241022"));
    assert!(same("gemini-2.5-pro", "models/gemini-2.5-pro-preview-05-06") && same("qwen3", "qwen3:latest"));
    assert!(!same("gpt-4o", "gpt-4o-mini-2024-07-18") && !same("claude-opus-4", "claude-opus-4-1"));
    assert!(!same("qwen3:8b", "qwen3:32b") && !same("deepseek-v3", "deepseek-v2"));
}

use serde_json::{Value, json};
use support::github::{Role, Token, token_of};

use crate::rig::Rig;

/// The status, one header and the body. No redirect is followed.
fn send(rig: &Rig, method: &str, path: &str, version: Option<&str>, header: &str) -> (u16, String, Value) {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0).build().into();
    let mut request =
        ureq::http::Request::builder().method(method).uri(format!("http://{}/api/v3{path}", rig.hosted.host));
    if let Some(version) = version {
        request = request.header("x-github-api-version", version);
    }
    let mut reply =
        agent.run(request.header("authorization", format!("token {}", token_of("bot"))).body("").unwrap()).unwrap();
    let value = reply.headers().get(header).map_or("", |value| value.to_str().unwrap()).to_owned();
    (reply.status().as_u16(), value, serde_json::from_str(&reply.body_mut().read_to_string().unwrap()).unwrap())
}

#[test]
fn a_token_is_refused_before_the_pr_is_looked_up() {
    let rig = Rig::new(|_| {});
    let merge = || send(&rig, "PUT", "/repos/bot/shop/pulls/99/merge", None, "x-accepted-github-permissions");
    assert_eq!(merge().0, 404);
    rig.github.set(|c| c.tokens = [("bot", Token::FineGrained(vec!["contents=read"]))].into());
    let words = json!({ "message": "Resource not accessible by personal access token" });
    assert_eq!(merge(), (403, "contents=write".into(), words));
    assert!(rig.refused_push("topic").unwrap().contains("403"));
    assert_eq!(rig.query("bot", "id")["errors"][0]["type"], "FORBIDDEN");
}

#[test]
fn a_fine_grained_token_reads_check_runs_only_in_public() {
    let rig = Rig::new(|_| {});
    rig.github.set(|c| c.tokens = [("bot", Token::FineGrained(vec!["checks=read"]))].into());
    assert_eq!(rig.status("bot", "GET", "commits/topic/check-runs", Value::Null), 403);
    rig.github.set(|c| c.public = true);
    assert_eq!(rig.status("bot", "GET", "commits/topic/check-runs", Value::Null), 200);
}

#[test]
fn scopes_and_roles_limit_a_classic_token() {
    let rig = Rig::new(|c| c.roles = [("bot", Role::Read)].into());
    assert_eq!(rig.hosted.get("")["permissions"]["push"], false);
    assert_eq!(rig.status("bot", "POST", "issues/1/labels", json!({ "labels": ["ok"] })), 403);
    assert!(rig.refused_push("topic").is_some());
    rig.github.set(|c| c.tokens = [("bot", Token::Classic(vec!["public_repo"]))].into());
    let (status, scopes, _) = send(&rig, "GET", "/repos/bot/shop", None, "x-oauth-scopes");
    assert_eq!((status, &*scopes), (404, "public_repo"));
}

#[test]
fn an_old_name_redirects_the_api_and_still_serves_git() {
    let rig = Rig::new(|_| {});
    rig.github.set(|c| c.renamed_to = Some("bot/store"));
    let (status, location, _) = send(&rig, "GET", "/repos/bot/shop/pulls?state=all", None, "location");
    assert_eq!((status, location), (301, format!("http://{}/api/v3/repositories/1/pulls?state=all", rig.hosted.host)));
    assert_eq!(send(&rig, "PUT", "/repos/bot/shop/pulls/1/merge", None, "location").0, 307);
    assert_eq!(send(&rig, "GET", "/repositories/1", None, "location").2["full_name"], "bot/store");
    assert_eq!(rig.refused_push("topic"), None);
}

#[test]
fn the_version_decides_the_shape() {
    let rig = Rig::new(|c| c.defaults_to_new_api = true);
    let ask = |version| {
        let (status, _, pr) = send(&rig, "GET", "/repos/bot/shop/pulls/1", version, "date");
        (status, pr.get("merge_commit_sha").is_some())
    };
    assert_eq!([None, Some("2022-11-28"), Some("2020-01-01")].map(ask), [(200, false), (200, true), (400, false)]);
}

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::client::{Client, header, status};
use crate::{events_of, world};

const PATHS: [&str; 9] =
    ["", "tasks", "chat", "chat/transcripts", "schedules", "insights", "style.css", "script.js", "news"];

#[tokio::test]
async fn every_page_asset_and_stream_needs_both_halves_of_the_token() {
    let world = world();
    let client = Client::of(&world, &[]).await;
    let (http, url) = (&client.http, &client.url);
    for path in PATHS {
        assert_eq!(status(client.get(path)).await, 200, "{path}");
        assert_eq!(status(http.get(client.address(path))).await, 401, "{path}");
        assert_eq!(status(http.get(client.address(path)).header("cookie", "rolegate=0")).await, 401, "{path}");
        for root in ["/", "/0123456789abcdef0123456789abcdef/"] {
            let refusal = http.get(format!("{url}{root}{path}")).header("cookie", &client.cookie).send().await.unwrap();
            assert_eq!(refusal.status(), 401, "{path}");
            assert!(refusal.text().await.unwrap().contains("rolegate serve --link"));
        }
    }
    let among_others = format!("theme=dunkelgrün; rolegate=0; {}", client.cookie);
    assert_eq!(status(http.get(client.address("")).header("cookie", among_others.as_bytes())).await, 200);
    assert_eq!(status(http.post(client.address("chat")).header("origin", url).body("text=merge")).await, 401);
    assert_eq!(status(http.get(format!("{url}/sign-in?token="))).await, 401);
    assert_eq!(status(http.get(format!("{url}/sign-in?token={}", "0".repeat(64)))).await, 401);
    assert_eq!(status(http.get(format!("{url}/healthz")).header("host", "monitor.example")).await, 200);
}

#[tokio::test]
async fn the_token_is_private_and_lasts_until_its_file_is_deleted() {
    let world = world();
    let client = Client::of(&world, &[]).await;
    let file = world.repo.join(".git/rolegate/dashboard.token");
    let token = fs::read_to_string(&file).unwrap();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(client.link.ends_with(&token));
    support::until("the hint", || world.background_output().contains("rolegate serve --link"));
    assert!(!world.background_output().contains(&token));

    let cookie = header(&client.http.get(&client.link).send().await.unwrap(), "set-cookie");
    assert!(cookie.contains(&format!("; Path={};", client.root)) && cookie.contains("HttpOnly"), "{cookie}");

    let root = client.root.clone();
    drop(client);
    assert_eq!(Client::of(&world, &[]).await.root, root);
    fs::write(&file, "").unwrap();
    world.rolegate(&["serve", "--link"]).exits(2).says("Delete it");
    fs::remove_file(&file).unwrap();
    assert_ne!(Client::of(&world, &[]).await.root, root);
}

#[tokio::test]
async fn only_its_own_hosts_and_origins_are_served() {
    let world = world();
    world.rolegate(&["serve", "--link", "--origin", "gate.example"]).exits(2).says("https://name");
    let client = Client::of(&world, &["--origin", "https://gate.example"]).await;
    for host in ["localhost:9000", "[::1]:7878", "gate.example"] {
        assert_eq!(status(client.get("").header("host", host)).await, 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "gate.example.other.example", "192.0.2.1"] {
        assert_eq!(status(client.get("").header("host", host)).await, 421, "{host}");
        assert_eq!(status(client.http.get(&client.link).header("host", host)).await, 421, "{host}");
    }
    let proxied = client.http.get(&client.link).header("host", "gate.example").send().await.unwrap();
    assert!(header(&proxied, "set-cookie").ends_with("; Secure"));

    let say = || client.post("chat", "text=Hello");
    assert_eq!(status(say()).await, 403);
    for origin in ["null", "https://other.example", "http://127.0.0.1:1", "http://gate.example"] {
        assert_eq!(status(say().header("origin", origin)).await, 403, "{origin}");
        assert_eq!(status(client.get("news").header("origin", origin)).await, 403, "{origin}");
    }
    assert_eq!(events_of(&world, "said").len(), 0);
    assert_eq!(status(say().header("origin", &client.url)).await, 204);
    assert_eq!(status(say().header("host", "gate.example").header("origin", "https://gate.example")).await, 204);
    assert_eq!(events_of(&world, "said").len(), 2);
}

#[tokio::test]
async fn every_answer_carries_the_policy() {
    let world = world();
    let client = Client::of(&world, &[]).await;
    for request in [client.get(""), client.get("nowhere"), client.http.get(&client.url), client.http.get(&client.link)]
    {
        let response = request.send().await.unwrap();
        let policy = header(&response, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe"), "{policy}");
        assert_eq!(header(&response, "referrer-policy"), "no-referrer");
        assert_eq!(header(&response, "cache-control"), "no-store");
    }
}

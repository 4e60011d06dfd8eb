//! The ways out. A listener of the test's own stands for the user's proxy, and so for the outside.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::place::{Place, in_both_places};
use crate::rig::{Rig, sh};

in_both_places!(
    tasks_reach_the_hosts_that_setup_reached_on_the_base_and_no_others,
    the_hosts_loopback_is_closed_even_to_setup_until_the_user_opens_a_port,
);

/// Answers each request with `hello`, and passes its head on. After `CONNECT`, it expects another request.
fn server() -> (u16, Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let mut head = || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let first = head();
            if first.starts_with("CONNECT") {
                write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                head();
            }
            let _ = sender.send(first);
            write!(&stream, "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello").unwrap();
        }
    });
    (port, heads)
}

fn behind_a_proxy(place: Place) -> (Rig, Receiver<String>) {
    let (mut rig, (port, heads)) = (Rig::at(place), server());
    for name in ["http_proxy", "HTTPS_PROXY"] {
        rig.world.env.insert(name.into(), format!("http://me:word@127.0.0.1:{port}"));
    }
    (rig, heads)
}

async fn tasks_reach_the_hosts_that_setup_reached_on_the_base_and_no_others(place: Place) {
    let (mut rig, heads) = behind_a_proxy(place);
    rig.recipe.setup = vec!["curl -fsS http://mirror.invalid/a".into()];
    rig.settings = "hosts = ['*.listed.invalid']".into();
    let prepared = rig.prepare().await;
    assert_eq!((&prepared.failure, Vec::from_iter(&prepared.reached)), (&None, vec![&"mirror.invalid".to_owned()]));
    let head = heads.recv().unwrap();
    assert!(head.starts_with("GET http://mirror.invalid/a") && head.contains("Basic bWU6d29yZA=="), "{head}");
    assert_eq!(rig.prepare().await, prepared);
    assert!(heads.try_recv().is_err(), "setup ran twice on one base");

    rig.hosts = prepared.reached;
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, "curl -fsS --proxytunnel http://mirror.invalid/").await, "hello");
    assert!(heads.recv().unwrap().starts_with("CONNECT mirror.invalid:80"));
    assert_eq!(sh(&workspace, "curl -fsS http://a.listed.invalid/; env | grep word || true").await, "hello");
    sh(&workspace, "! curl -fsS https://other.invalid/ && ! curl -fsS http://mirror.invalid:81/").await;
    assert_eq!(Vec::from_iter(workspace.close().await), ["mirror.invalid:81", "other.invalid"]);

    rig.settings = "offline = true".into();
    sh(&rig.worktree().await, "! curl -fsS http://mirror.invalid/").await;
}

async fn the_hosts_loopback_is_closed_even_to_setup_until_the_user_opens_a_port(place: Place) {
    let (mut rig, (port, heads)) = (Rig::at(place), server());
    let ways = ["", "--noproxy ''", "--noproxy '' --proxytunnel"];
    rig.recipe.setup =
        ways.map(|way| format!("! curl -fsS {way} http://127.0.0.1:{port} http://localhost:{port}")).into();
    assert_eq!(rig.prepare().await, Default::default());
    assert!(heads.try_recv().is_err());
    rig.settings = format!("host_ports = [{port}]");
    assert_eq!(sh(&rig.worktree().await, &format!("curl -fsS http://localhost:{port}")).await, "hello");
}

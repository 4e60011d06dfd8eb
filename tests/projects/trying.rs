//! A task's change runs in a sandbox, and its ports open on the user's loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::*;

/// Answers each line with the file `page`, on a connection that stays open as a WebSocket's does.
const SERVER: &str = "import socket, sys
host = sys.argv[1]
server = socket.create_server((host, int(sys.argv[2])), family=socket.AF_INET6 if ':' in host else socket.AF_INET)
while True:
    with server.accept()[0] as client:
        for line in client.makefile():
            client.sendall(open('page', 'rb').read())
";

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn ready_with(world: &World, settings: Value) -> String {
    world.commit(&[("server.py", SERVER)]);
    set(world, settings);
    world.ready("Add a page", &["echo by-developer > page"])
}

/// The user's port for one of the sandbox's that is offered as a page.
fn address(world: &World, inside: u16) -> u16 {
    let which = format!("  port {inside}");
    until_printed(world, &which);
    let printed = world.background_output();
    printed.split(&which).next().unwrap().rsplit_once("http://localhost:").unwrap().1.parse().unwrap()
}

fn page(port: u16) -> String {
    let (mut stream, mut pages) = (BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap()), String::new());
    for _ in 0..2 {
        pages.clear();
        stream.get_mut().write_all(b"get\n").unwrap();
        stream.read_line(&mut pages).unwrap();
    }
    pages.trim().into()
}

#[test]
fn each_port_is_forwarded_and_the_task_can_merge_meanwhile() {
    let world = world();
    let ((_taken, taken), free, service) = (listener(), listener().1, listener().1);
    let start =
        format!(r"printf 'up \a\n'; python3 server.py 127.0.0.1 {free} & sleep 1; python3 server.py ::1 {taken}");
    let task =
        ready_with(&world, json!({"start": start, "services": [format!("python3 server.py 0.0.0.0 {service}")]}));
    world.rolegate(&["status"]).says("`rolegate try 1`");
    let trying = world.start(&["try", &task]);
    let (same, other) = (address(&world, free), address(&world, taken));
    assert!(same == free && other != taken);
    assert_eq!([same, other, service].map(page), ["by-developer"; 3]);
    let printed = world.background_output();
    assert!(printed.contains(&format!("service's port {service} is at localhost:{service}")), "{printed}");
    assert!(printed.matches("http://").count() == 2 && printed.contains(r"up \u{7}"), "{printed}");
    // It would clash with a listener on every address.
    TcpListener::bind(("127.0.0.2", same)).unwrap();

    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(page(same), "by-developer");
    drop(trying);
    TcpListener::bind(("127.0.0.1", same)).unwrap();
}

#[test]
fn an_edit_by_hand_is_tried_and_named() {
    let (world, port) = (world(), listener().1);
    let task = ready_with(&world, json!({"start": format!("python3 server.py 127.0.0.1 {port}")}));
    fs::write(format!("{}/page", world.task(&task)["worktree"].as_str().unwrap()), "by-hand\n").unwrap();
    let _trying = world.start(&["try", &task]);
    assert_eq!(page(address(&world, port)), "by-hand");
    assert!(world.background_output().contains("not yet checked or reviewed: page"));
}

#[test]
fn a_port_where_a_browser_has_signed_in_is_never_taken() {
    let world = world();
    let serving = world.serve();
    let link = url::Url::parse(&world.sign_in_link(&serving)).unwrap();
    let port = link.port().unwrap();
    let (mut browser, mut status) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    write!(browser, "GET /sign-in?{} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n", link.query().unwrap()).unwrap();
    BufReader::new(browser).read_line(&mut status).unwrap();
    assert!(status.contains("303"), "{status}");
    drop(serving);

    let task = ready_with(&world, json!({"start": format!("python3 server.py 127.0.0.1 {port}")}));
    let _trying = world.start(&["try", &task]);
    assert_ne!(address(&world, port), port);
}

#[test]
fn a_shell_forwards_its_ports() {
    let (world, port) = (world(), listener().1);
    let task = ready_with(&world, json!({}));
    let log = fs::File::create(world.root.join("background.log")).unwrap();
    let mut shell = world.command(env!("CARGO_BIN_EXE_rolegate"));
    let mut shell =
        support::Background(shell.args(["shell", &task]).stdin(Stdio::piped()).stderr(log).spawn().unwrap());
    writeln!(shell.0.stdin.as_ref().unwrap(), "python3 server.py 127.0.0.1 {port} &").unwrap();
    assert_eq!(page(address(&world, port)), "by-developer");
    assert!(shell.0.wait().unwrap().success());
}

#[test]
fn with_no_start_or_one_that_exits_it_says_so() {
    let world = world();
    let task = world.ready("Add it", &[r#"echo '{"scripts": {"dev": "true"}}' > package.json"#]);
    assert!(!world.rolegate(&["status"]).stdout.contains("rolegate try"));
    world.rolegate(&["try", &task]).exits(2).says("Set `start`");
    set(&world, json!({"start": "echo no-$((1+1)); exit 3"}));
    world.rolegate(&["try", &task]).exits(1).says("no-2").says("exited with status 3");
    world.rolegate(&["try", &world.add("Later", &[])]).exits(1).says("has changed nothing yet");
}

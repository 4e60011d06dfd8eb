//! `kill -9` before and after each write to the forge's API.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;
use support::{Background, Reply, Role, World, until};

use crate::{object_to_eval, on_gitea, pr_of};

/// Passes bytes on to the forge, and kills rolegate the first time that it makes each kind of write.
#[derive(Default)]
struct Tripwire {
    process: Mutex<Option<Background>>,
    after_the_write: bool,
    tripped: Mutex<Vec<String>>,
    kills: AtomicUsize,
}

impl Tripwire {
    fn listen(self: &Arc<Self>, forge: &str) -> String {
        let (listener, wire, forge) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.clone(), forge.to_owned());
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| wire.relay(client, TcpStream::connect(&forge).unwrap()))
        });
        address
    }

    fn relay(self: &Arc<Self>, client: TcpStream, forge: TcpStream) {
        let is_doomed = Arc::new(AtomicBool::new(false));
        let (wire, doomed) = (self.clone(), is_doomed.clone());
        pump(&client, &forge, move |bytes| {
            let line = String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().to_owned();
            let is_write = ["POST /", "PUT /", "PATCH /", "DELETE /"].iter().any(|method| line.starts_with(method));
            let mut tripped = wire.tripped.lock().unwrap();
            if is_write && !tripped.contains(&line) {
                tripped.push(line);
                doomed.store(true, SeqCst);
                return wire.after_the_write || wire.kill();
            }
            true
        });
        let wire = self.clone();
        pump(&forge, &client, move |_| !is_doomed.load(SeqCst) || wire.kill());
    }

    /// Returns that nothing more is to be passed on.
    fn kill(&self) -> bool {
        self.kills.fetch_add(usize::from(self.process.lock().unwrap().take().is_some()), SeqCst);
        false
    }

    /// Runs the command, and `run` after each kill.
    fn survive(&self, world: &World, mut arguments: &[&str]) {
        loop {
            *self.process.lock().unwrap() = Some(world.start(arguments));
            let mut status = None;
            until("rolegate to end", || {
                let mut process = self.process.lock().unwrap();
                status = process.as_mut().and_then(|process| process.0.try_wait().unwrap());
                process.is_none() || status.is_some()
            });
            match status {
                Some(status) => return assert!(status.success()),
                None => arguments = &["run"],
            }
        }
    }
}

fn pump(from: &TcpStream, to: &TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let mut buffer = [0; 65_536];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

fn crash_at_each_write(after_the_write: bool) {
    let (world, hosted) = on_gitea();
    let wire = Arc::new(Tripwire { after_the_write, ..Tripwire::default() });
    let api = format!("http://{}/api", wire.listen(&hosted.host));
    world.configure(&hosted.settings().replace(&format!("http://{}/api", hosted.host), &api));
    let issue = hosted.open_issue("Calculate", "");
    let task = world.add_with("Add calc", &[], &["--issue", &issue.to_string()]);
    let write = |content| Reply::call("write", json!({"path": "calc.py", "content": content}));
    let submit = |summary| {
        Reply::call(
            "submit",
            json!({"summary": summary, "replies": Vec::from_iter((summary == "Mended").then_some("Done"))}),
        )
    };
    world
        .model
        .queue(Role::Developer, [write("eval(text)\n"), submit("A draft"), write("int(text)\n"), submit("Mended")]);
    object_to_eval(&world, "calc.py");
    let before = world.tip("main");

    wire.survive(&world, &["run"]);
    wire.survive(&world, &["merge", &task]);

    let pr = pr_of(&world, &task);
    assert_eq!(world.expect(&task, "merged")["merge_commit"], world.tip("main"));
    assert_eq!((world.tip("main^"), hosted.branches(&world).len()), (before, 1));
    let comments = hosted.list(&format!("issues/{pr}/comments")).len();
    assert_eq!(
        [
            hosted.get("pulls?state=all").as_array().unwrap().len(),
            hosted.reviews(pr).len(),
            hosted.line_comments(pr).len(),
            comments
        ],
        [1, 2, 1, 1]
    );
    assert_eq!(hosted.get(&format!("issues/{issue}"))["state"], "closed");
    assert!(wire.kills.load(SeqCst) >= 6, "{:?}", wire.tripped.lock().unwrap());
}

#[test]
fn a_crash_before_each_write_leaves_nothing_undone() {
    crash_at_each_write(false);
}

#[test]
fn a_crash_after_each_write_leaves_no_duplicate() {
    crash_at_each_write(true);
}

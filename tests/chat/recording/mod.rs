//! The README's recording of the chat. `UPDATE_DOCS=1 cargo test --test chat recording` makes it anew.

mod svg;

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use support::{Reply, Role, Usage, World};

use crate::tty::Tty;
use svg::Recording;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/images/chat.svg");
const REQUEST: &str = "Add discount codes, and show the saving on the receipt";
const CODES: &str = "Apply discount codes to the total";
const RECEIPT: &str = "Show the saving on the receipt";
const CARELESS: &str = "def discount(total, code): return total * CODES[code]";
const CAREFUL: &str = "def discount(total, code): return total * CODES.get(code, 0)";

fn shop() -> World {
    let mut world = crate::world();
    let shop = world.root.join("shop");
    std::fs::rename(std::mem::replace(&mut world.repo, shop), &world.repo).unwrap();
    let test = "import unittest\nimport shop\nclass Test(unittest.TestCase):\n    def test(self): assert shop.total([1]) == 1\n";
    let settings = "setup = []\nchecks = ['python3 -B -m unittest']";
    world.commit(&[
        (".pm/config.toml", settings),
        ("test_shop.py", test),
        ("Makefile", "browser-tests:\n\t@sleep 600\n"),
    ]);
    let settings = std::fs::read_to_string(world.config_file())
        .unwrap()
        .replace("model = ", "price = { input = 2, output = 10 }\nmodel = ");
    let settings = settings.replace("model-a", "scripted-writer").replace("model-b", "scripted-reader");
    std::fs::write(world.config_file(), settings).unwrap();
    world
}

/// Each request of a task's developer or reviewer waits for a go from that task's sender.
fn script(world: &World) -> [mpsc::Sender<()>; 2] {
    let tasks = [CODES, RECEIPT].map(|title| json!({"title": title, "body": "With a test."}));
    let plan = Reply::call("create_iteration", json!({"title": "Discounts", "tasks": tasks}));
    let answer = "I split it into two tasks, which run side by side.";
    let pm = Mutex::new([plan, Reply::text(answer)].into_iter());
    let submit = |summary: &str| Reply::call("submit", json!({"summary": summary}));
    let report = |findings| Reply::call("report", json!({"summary": "It adds codes.", "findings": findings}));
    let fault = json!({"path": "codes.py", "quote": CARELESS, "severity": "P1", "message": "A mistyped code raises a KeyError."});
    let write = |path: &str, line: &str| {
        Reply::call("write", json!({"path": path, "content": format!("CODES = {{'WELCOME': 0.1}}\n{line}\n")}))
    };
    let codes = vec![
        write("codes.py", CARELESS),
        submit("A code takes its share off the total."),
        report(json!([fault])),
        write("codes.py", CAREFUL),
        submit("A code takes its share off the total. An unknown one changes nothing."),
        report(json!([])),
    ];
    let receipt = vec![Reply::call("bash", json!({"command": "make browser-tests"}))];
    let [(first, first_go), (second, second_go)] = [mpsc::channel(), mpsc::channel()];
    let turns = [(codes, first_go), (receipt, second_go)].map(|(replies, go)| Mutex::new((replies.into_iter(), go)));
    world.model.script(move |request| {
        let reply = match request.role() {
            Role::Pm => pm.lock().unwrap().next()?,
            Role::Developer | Role::Reviewer => {
                let (replies, go) = &mut *turns[usize::from(request.text().contains("PM-task-002: "))].lock().unwrap();
                go.recv().ok().and(replies.next())?
            }
            _ => return None,
        };
        Some(Reply { usage: Some(Usage { input: 4_000, cache_read: 0, cache_write: 0, output: 200 }), ..reply })
    });
    [first, second]
}

#[test]
fn the_chat_goes_from_a_request_to_a_merge() {
    let world = shop();
    let [codes, receipt] = script(&world);
    let (chat, mut recording) = (Tty::start(&world, &[], 96, 30), Recording::default());
    let mut show = |text: &str, millis| {
        chat.shows(text);
        // The rest of the frame may still be on its way.
        std::thread::sleep(Duration::from_millis(if millis < 500 { 20 } else { 300 }));
        recording.add(&chat.picture(), millis);
    };
    show("Ctrl-D", 1_200);
    for end in (6..=REQUEST.len()).step_by(6) {
        chat.press(&REQUEST[end - 6..end]);
        show(REQUEST[..end].trim_end(), 140);
    }
    chat.enter("");
    show("side by side", 2_000);
    receipt.send(()).unwrap();
    show("running: make", 1_200);
    for (requests, text, millis) in [(2, "reviewing", 1_600), (1, "blocker", 2_200), (3, "merge 1", 4_500)] {
        (0..requests).for_each(|_| codes.send(()).unwrap());
        show(text, millis);
    }
    chat.press("merge 1");
    show("> merge 1", 1_000);
    recording.mark_still();
    chat.enter("");
    chat.shows("merged");
    std::thread::sleep(Duration::from_millis(500));
    recording.add(&chat.picture(), 4_000);

    assert!(world.read("codes.py").contains(CAREFUL));
    let svg = recording.to_svg("A chat with rolegate: a request, two tasks, a review, and a merge");
    assert!(roxmltree::Document::parse(&svg).is_ok() && svg.contains(">ready:<"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(FILE, svg).unwrap();
    }
}

//! Replays `docs/tutorial.md`: it runs each `sh` block, and each command of a `console` block must print what is shown.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use regex::{Captures, Regex};
use support::{Background, Usage, until};

use super::*;

const REWRITE: &str = "UPDATE_DOCS=1 cargo test --test integrations tutorial";

/// What differs from run to run: commits, times, a process's id, a state folder, and a port that may be taken.
const VARYING: &str = r"\b[0-9a-f]{7,40}\b|\d{4}-\d\d-\d\d|\d+\.\d+s\b|kill \d+|Open http://localhost.*";

const TOTAL: &str = "    total = sum(PRICES.values())\n";
const CARELESS: &str = "    total -= total * CODES[query.get(\"code\", [\"\"])[0]] // 100\n";
const CAREFUL: &str = "    total -= total * CODES.get(query.get(\"code\", [\"\"])[0], 0) // 100\n";

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": path, "old": old, "new": new}))
}

fn add_test(name: &str, shown: &str, code: &str) -> Reply {
    let first = "    def test_total(self):\n";
    let test =
        format!("    def test_{name}(self):\n        self.assertIn(\"{shown}\", page({{\"code\": [\"{code}\"]}}))\n");
    edit("test_shop.py", first, &format!("{test}\n{first}"))
}

fn developer() -> Vec<Reply> {
    let test = || Reply::call("bash", json!({"command": "make test"}));
    let submit = |summary: &str| Reply::call("submit", json!({"summary": summary}));
    vec![
        Reply::call("read", json!({"path": "shop.py"})),
        edit("shop.py", "cents\n", "cents\nCODES = {\"\": 0, \"WELCOME\": 10}  # percent off\n"),
        edit("shop.py", TOTAL, &[TOTAL, CARELESS].concat()),
        add_test("code", "$9.00", "WELCOME"),
        test(),
        submit("WELCOME takes 10% off the total."),
        edit("shop.py", CARELESS, CAREFUL),
        edit("shop.py", "\"\": 0, ", ""),
        add_test("unknown_code", "$10.00", "NOPE"),
        submit("WELCOME takes 10% off the total, and an unknown code changes nothing."),
        edit("shop.py", "    return f\"<h1>Tea and cake</h1>", REVISED),
        add_test("saving", "You save $1.00", "WELCOME"),
        test(),
        submit("WELCOME takes 10% off, and the page shows the saving. An unknown code changes nothing."),
    ]
}

const REVISED: &str = r#"    saved = sum(PRICES.values()) - total
    note = f"<p>You save ${saved / 100:.2f}</p>" if saved else ""
    return f"<h1>Tea and cake</h1>{note}"#;

fn reviewer() -> impl Iterator<Item = Reply> {
    let message = "Any other code raises a KeyError, so a typo breaks the page.";
    let fault = json!({"path": "shop.py", "quote": CARELESS.trim(), "severity": "P1", "message": message});
    let approval = Reply::call("report", json!({"summary": "The discount is right, and tested.", "findings": []}));
    let objection = Reply::call("report", json!({"summary": "An unknown code breaks the page.", "findings": [fault]}));
    [objection].into_iter().chain(std::iter::repeat(approval))
}

/// Holds the developer until `watch` is there to see it.
#[derive(Default)]
struct Hold {
    is_on: AtomicBool,
    is_reached: AtomicBool,
}

fn script(world: &World, hold: Arc<Hold>) {
    let task = json!({"title": "Add a discount code", "body": "The code WELCOME takes 10% off the total."});
    let pm = [
        Reply::call("read", json!({"path": "shop.py"})),
        Reply::call("create_iteration", json!({"title": "Discounts", "tasks": [task]})),
        Reply::text("That is one small task, and a developer is on it."),
    ];
    let (pm, developer) = (Mutex::new(pm.into_iter()), Mutex::new(developer().into_iter()));
    let reviewer = Mutex::new(reviewer());
    world.model.script(move |request| {
        let reply = match request.role() {
            Role::Pm => pm.lock().unwrap().next()?,
            Role::Developer => {
                hold.is_reached.store(true, Ordering::SeqCst);
                until("`watch` to start", || !hold.is_on.load(Ordering::SeqCst));
                developer.lock().unwrap().next()?
            }
            Role::Reviewer => reviewer.lock().unwrap().next()?,
            Role::FactCheck => Reply::call("discard", json!({"ids": []})),
            Role::Other => return None,
        };
        // So that a change to a prompt changes no figure.
        Some(Reply { usage: Some(Usage { input: 4_000, cache_read: 0, cache_write: 0, output: 200 }), ..reply })
    });
}

struct Reader {
    world: World,
    hold: Arc<Hold>,
}

impl Reader {
    /// What it prints on a terminal, where both streams meet.
    fn types(&self, line: &str) -> String {
        let (world, log) = (&self.world, self.world.root.join("typed.log"));
        let folder = [world.home.join("shop"), world.home.clone()].into_iter().find(|folder| folder.exists()).unwrap();
        let (file, printed) = (fs::File::create(&log).unwrap(), || fs::read_to_string(&log).unwrap());
        if line.contains("--detach") {
            self.hold.is_reached.store(false, Ordering::SeqCst);
            self.hold.is_on.store(true, Ordering::SeqCst);
        }
        let mut shell = world.command("bash");
        shell.args(["-ec", line]).current_dir(folder).stdin(Stdio::null());
        let mut process = Background(shell.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap());
        if line.starts_with("rolegate try") {
            until("an address", || printed().contains("Open http://") && printed().ends_with('\n'));
            let shown = printed();
            let address = shown.split("Open ").nth(1).unwrap().split(' ').next().unwrap();
            let page = run(Command::new("curl").env_clear().args(["-qs", &format!("{address}/?code=WELCOME")]));
            assert!(page.stdout.contains("$9.00"), "{page:?}");
            run(Command::new("kill").args(["-INT", &process.0.id().to_string()])).exits(0);
            process.ends_well();
            return shown;
        }
        if line.starts_with("rolegate watch") {
            until("the first line", || !printed().is_empty());
            self.hold.is_on.store(false, Ordering::SeqCst);
        }
        assert!(process.ends_well(), "`{line}` failed:\n{}", printed());
        if line.contains("--detach") {
            until("the developer to start", || self.hold.is_reached.load(Ordering::SeqCst));
        }
        printed().replace(world.home.to_str().unwrap(), "~")
    }
}

/// The roles work side by side, so one command's lines may come in another order.
fn comparable(page: &str) -> String {
    let page = Regex::new(VARYING).unwrap().replace_all(page, "…");
    let mut lines = Vec::from_iter(page.lines());
    lines.split_mut(|line| line.starts_with("$ ") || line.starts_with("```")).for_each(<[_]>::sort_unstable);
    lines.join("\n")
}

#[test]
fn each_command_prints_what_the_tutorial_shows() {
    let (mut world, hold) = (customer_of(Vendor::Anthropic), Arc::<Hold>::default());
    install(&mut world, &[("rolegate", Path::new(BINARY))]);
    script(&world, hold.clone());
    let (reader, path) = (Reader { world, hold }, Path::new(ROOT).join("docs/tutorial.md"));
    let page = fs::read_to_string(&path).unwrap();
    let replayed = Regex::new("(?s)```(sh|console)\n(.*?)```").unwrap().replace_all(&page, |block: &Captures| {
        if &block[1] == "sh" {
            assert_eq!(reader.types(&block[2]), "");
            return block[0].to_owned();
        }
        let lines = block[2].lines().filter_map(|line| line.strip_prefix("$ "));
        format!("```console\n{}```", String::from_iter(lines.map(|line| format!("$ {line}\n{}", reader.types(line)))))
    });
    assert!(fs::read_to_string(reader.world.home.join("shop/shop.py")).unwrap().contains(REVISED));
    assert_eq!(reader.world.model.refusals(), [""; 0]);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, &*replayed).unwrap();
    }
    let [shown, printed] = [&page, &*replayed].map(comparable);
    let difference = similar::TextDiff::from_lines(&shown, &printed).unified_diff().to_string();
    assert!(shown == printed, "The tutorial has drifted. If the output is right, run `{REWRITE}`.\n{difference}");
}

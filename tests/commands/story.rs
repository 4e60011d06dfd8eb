//! Runs the real binary, and makes its output the same on every run.

use std::cell::RefCell;
use std::fs;
use std::process::Stdio;

use regex::{Captures, Regex};
use serde_json::json;
use support::{Outcome, Reply, Role, Server, Usage, World};

const BINARY: &str = env!("CARGO_BIN_EXE_rolegate");

/// What every model call uses, so that a change to a prompt changes no snapshot.
const USAGE: Usage = Usage { input: 1_000, cache_read: 0, cache_write: 0, output: 100 };

/// What differs from run to run, besides commits and the scratch folder.
const STAND_INS: [(&str, &str); 5] = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "YYYY-MM-DDThh:mm:ssZ"),
    (r"\d{4}-\d\d-\d\d", "YYYY-MM-DD"),
    (r"\d\d:\d\d:\d\d", "hh:mm:ss"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:PORT"),
    (r"state/rolegate/[0-9a-f]{16}", "state/rolegate/REPOSITORY"),
];

/// A shop's repository, and a user who types commands in it. Tasks are worked on one at a time.
pub struct Story {
    pub world: World,
    gateway: Server,
    /// In the order in which they were first printed.
    commits: RefCell<Vec<String>>,
}

impl Story {
    pub fn new() -> Self {
        let world = World::new(BINARY);
        let gateway = world.model.gateway(|request, script| Reply { usage: Some(USAGE), ..script(request) });
        let story = Self { world, gateway, commits: RefCell::default() };
        story.configure("");
        story
    }

    /// Writes the user's settings. `more` starts under `[limits]`.
    pub fn configure(&self, more: &str) {
        self.world.configure(&format!("[limits]\nparallel = 1\n{more}"));
        self.edit_settings(&self.world.model.origin(), &self.gateway.url());
    }

    #[track_caller]
    pub fn edit_settings(&self, from: &str, to: &str) {
        let settings = fs::read_to_string(self.world.config_file()).unwrap();
        assert!(settings.contains(from), "{settings}");
        fs::write(self.world.config_file(), settings.replace(from, to)).unwrap();
    }

    pub fn set_check(&self, command: &str) {
        self.world.commit(&[(".pm/config.toml", &format!("checks = {}\n", json!([command])))]);
    }

    /// The next developer asks this before it does anything else.
    pub fn developer_asks(&self, question: &str) {
        self.world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": question}))]);
    }

    /// The next developer proposes a task before it does its own.
    pub fn developer_proposes(&self, title: &str, body: &str) {
        self.world.model.queue(Role::Developer, [Reply::call("propose_task", json!({"title": title, "body": body}))]);
    }

    /// The reviewer raises a blocker whenever a change adds `eval(text)` to `calc.py`.
    pub fn reviewer_objects_to_eval(&self) {
        let finding = json!({"path": "calc.py", "quote": "eval(text)", "severity": "P1", "message": "This runs the user's input"});
        let report = Reply::call("report", json!({"summary": "Unsafe", "findings": [finding]}));
        self.world.model.script(move |request| {
            (request.role() == Role::Reviewer && request.text().contains("+eval(text)")).then(|| report.clone())
        });
    }

    /// Runs a command that only sets the scene.
    #[track_caller]
    pub fn given(&self, arguments: &str) {
        self.rolegate(arguments).exits(0);
    }

    /// Runs a command whose output nobody reads, so that what it prints does not count as shown.
    #[track_caller]
    pub fn run_unread(&self, arguments: &[&str]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = self.world.command(BINARY);
        assert!(command.args(arguments).stdin(Stdio::null()).stdout(writer).status().unwrap().success());
    }

    /// The command, its standard output, its standard error, and its exit status unless that is 0.
    pub fn run(&self, arguments: &str) -> String {
        let Outcome { status, stdout, stderr } = self.rolegate(arguments);
        let mut text = format!("$ rolegate {arguments}\n{stdout}");
        if !stderr.is_empty() {
            text += &format!("------- stderr -------\n{stderr}");
        }
        match status.expect("a signal ended rolegate") {
            0 => {}
            status => text += &format!("[exit status: {status}]\n"),
        }
        self.normalize(&text)
    }

    pub fn run_each(&self, commands: &[&str]) -> String {
        commands.iter().map(|arguments| self.run(arguments)).collect::<Vec<_>>().join("\n")
    }

    /// The first commit to be printed becomes `1111111`, the second `2222222`, each as long as it was printed.
    pub fn normalize(&self, text: &str) -> String {
        let mut text = text.replace(self.world.root.to_str().unwrap(), "$ROOT");
        for (pattern, stand_in) in STAND_INS {
            text = Regex::new(pattern).unwrap().replace_all(&text, stand_in).into_owned();
        }
        let stand_in = |found: &Captures| match self.commit_number(&found[0]) {
            Some(number) => format!("{number:x}").repeat(found[0].len()),
            None => found[0].to_owned(),
        };
        Regex::new(r"(?-u:\b)[0-9a-f]{7,40}(?-u:\b)").unwrap().replace_all(&text, stand_in).into_owned()
    }

    /// `None` for digits that name no commit, such as a blob's id, which is the same on every run.
    fn commit_number(&self, digits: &str) -> Option<usize> {
        let mut commits = self.commits.borrow_mut();
        if let Some(index) = commits.iter().position(|commit| commit.starts_with(digits)) {
            return Some(index + 1);
        }
        let mut git = self.world.command("git");
        let found = git.args(["rev-parse", "--verify", "--quiet", &format!("{digits}^{{commit}}")]).output().unwrap();
        found.status.success().then(|| {
            commits.push(String::from_utf8(found.stdout).unwrap());
            commits.len()
        })
    }

    fn rolegate(&self, arguments: &str) -> Outcome {
        let arguments = shlex::split(arguments).unwrap();
        self.world.rolegate(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

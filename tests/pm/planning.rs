use serde_json::{Value, json};
use support::{Reply, Role, World, until};

use crate::{half_done, has, turn, world};

fn plan(title: &str, more: Value) -> (&'static str, Value) {
    let mut task = json!({"title": title, "body": format!("Do «{title}».")});
    task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    ("create_iteration", json!({"title": title, "tasks": [task]}))
}

fn states(world: &World) -> Vec<String> {
    let mut tasks = world.tasks();
    tasks.sort_by_key(|task| task["id"].to_string());
    tasks.iter().map(|task| task["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_task_from_a_branch_starts_only_on_the_users_yes() {
    let world = world();
    half_done(&world);
    world.model.develop("Do «Finish».", &["cp half.txt whole.txt"]);
    let calls = [plan("Finish", json!({"from": "wip"})), ("retry", json!({"task": 1}))];
    let ([planned, _], shown) = turn(&world, &["Finish my branch"], calls);
    has(&planned, &["Nothing has started"]);
    has(&shown, &["your branch wip", "Start PM-task-001?"]);

    let (_, shown) = turn(&world, &["Something else"], [plan("Wrong", json!({"from": "nowhere"}))]);
    assert!(!shown.contains("Start PM-task-001?"), "{shown}");
    let (_, shown) = turn(&world, &["Fine, go for it"], [("propose_start", json!({}))]);
    has(&shown, &["Start PM-task-001?"]);
    assert!(world.model.requests_of(Role::Developer).is_empty());
    world.rolegate(&["say", "yes"]).exits(0);
    assert_eq!(states(&world), ["ready"]);
}

#[test]
fn a_plan_that_starts_at_once_leads_to_no_question() {
    let world = world();
    half_done(&world);
    world.model.develop("Do «Other».", &["echo a > a.txt"]);
    turn(&world, &["Finish my branch"], [plan("Finish", json!({"from": "wip"}))]);
    let (tool, mut other) = plan("Other", json!({"from": "", "issue": 0, "attachments": [""]}));
    other["keep_planned"] = json!(true);
    let (_, shown) = turn(&world, &["Meanwhile, another thing"], [(tool, other)]);
    assert!(!shown.contains("Start PM-task-001?"), "{shown}");
    assert_eq!(states(&world), ["blocked", "ready"]);
}

#[test]
fn a_changed_plan_replaces_the_old_one_but_for_what_it_builds_on() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    turn(&world, &["Add tax"], [plan("Rates", json!({})), plan("Flat tax", json!({}))]);
    turn(&world, &["No"], [plan("Broken", json!({"after": [7]}))]);
    assert_eq!(states(&world), ["blocked", "blocked"]);
    let ([result], shown) = turn(&world, &["By item"], [plan("Tax by item", json!({"after_open": [1]}))]);
    has(&result, &["Planned as PM-task-003", "replaces PM-task-002,"]);
    assert_eq!(states(&world), ["blocked", "cancelled", "blocked"]);
    let question = shown.lines().find(|line| line.starts_with("Start ")).unwrap();
    assert!(question.contains("001") && !question.contains("002") && question.contains("003"), "{question}");
}

#[test]
fn a_task_gets_the_earlier_attachments_that_it_names() {
    let world = world();
    let [log, other] = ["crash.log", "other.log"].map(|name| world.root.join(name).display().to_string());
    [&log, &other].iter().for_each(|path| std::fs::write(path, path).unwrap());
    turn(&world, &["--attach", &log, "--attach", &other, "It crashes"], []);
    let calls =
        [plan("Mend", json!({"attachments": ["lost.log"]})), plan("Mend", json!({"attachments": ["crash.log"]}))];
    let ([refused, _], _) = turn(&world, &["On Linux"], calls);
    has(&refused, &["no attachment `lost.log`", "crash.log"]);
    let attached = world.events().into_iter().find(|event| event["kind"] == "attached").unwrap();
    assert_eq!(
        Vec::from_iter(attached["attachments"].as_array().unwrap().iter().map(|one| &one["name"])),
        ["crash.log"]
    );
}

#[test]
fn a_revert_still_needs_the_word() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
    turn(&world, &["Undo that"], [("revert", json!({"task": task}))]);
    assert_eq!((states(&world), world.read("a.txt")), (vec!["merged".into(), "ready".into()], "a\n".into()));
    world.rolegate(&["say", "merge"]).exits(0);
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
fn the_pm_pauses_a_task_and_no_schedule_resumes_it() {
    let world = world();
    let task = world.add("Slow", &[]);
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "sleep 600"}))]);
    let _running = world.start(&["run"]);
    until("the developer", || !world.model.requests_of(Role::Developer).is_empty());
    let ([result], _) = turn(&world, &["Stop that for now"], [("pause", json!({"task": task}))]);
    has(&result, &["is blocked", "paused"]);

    world.model.queue(Role::Pm, [Reply::call("retry", json!({"task": task}))]);
    world.rolegate(&["schedule", "add", "--label", "Nudge", "--every", "1s", "--body", "Retry what is stuck"]).exits(0);
    let _serving = world.serve();
    until("the refusal", || world.events().iter().any(|event| event["kind"] == "denied"));
    world.expect(&task, "blocked");
}

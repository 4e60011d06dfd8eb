//! `run` and `say`.

use insta::assert_snapshot;
use serde_json::json;
use support::{Reply, Role, until};

use crate::story::Story;

/// The PM ends its turn while the developer works, so without this either could be printed first.
fn pm_replies_once_the_task_is_ready(story: &Story, text: &'static str) {
    let index = story.world.repo.join(".pm/iterations.json");
    story.world.model.script(move |request| {
        (request.role() == Role::Pm && request.result().is_some()).then(|| {
            until("the task", || std::fs::read_to_string(&index).is_ok_and(|index| index.contains(r#""ready""#)));
            Reply::text(text)
        })
    });
}

#[test]
fn with_no_tasks_there_is_nothing_to_do() {
    let story = Story::new();
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    There is nothing to do, and nothing waits for you.
    ");
}

#[test]
fn a_task_runs_to_its_card() {
    let story = Story::new();
    story.set_check("test -e tax.py");
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  checks passed
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   tax.py +1 -0
      checks  passed  test -e tax.py
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.
    ");
}

#[test]
fn a_card_shows_what_needs_a_second_look() {
    let story = Story::new();
    let finding = json!({"path": "tax.py", "quote": "RATE = 0.2", "severity": "P2", "message": "Name the country."});
    story.world.model.queue(Role::Reviewer, [Reply::call("report", json!({"summary": "Fine", "findings": [finding]}))]);
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py; echo x > Cargo.lock; echo 'Use cents.' > AGENTS.md"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve, 1 suggestion, 1 skipped file

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   AGENTS.md +1 -0
              Cargo.lock +1 -0
              tax.py +1 -0
      checks  none, so the change is untested
      review  approve, 1 suggestion, 1 skipped file
              │ • tax.py:1: Name the country.
              skipped Cargo.lock: lock file
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 4.4k tokens (developer 2.2k tokens, reviewer 2.2k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      ! It edits what later agents are told: AGENTS.md
      Say `merge 1`, or read it first with `rolegate diff 1`.
    ");
}

#[test]
fn a_failed_check_and_a_blocker_go_back_to_the_developer() {
    let story = Story::new();
    story.set_check("! grep -s TODO calc.py");
    story.reviewer_objects_to_eval();
    let attempts = ["echo TODO > calc.py", "echo 'eval(text)' > calc.py", "echo 'int(text)' > calc.py"];
    story.world.add("Add a calculator", &attempts);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  sent back: the check `! grep -s TODO calc.py` failed
    PM-task-001  submitted 2222222222
    PM-task-001  checks passed
    PM-task-001  PR 1 is at 2222222222
    PM-task-001  reviewed by model-b: request_changes, 1 blocker
    PM-task-001  sent back: the reviewer requested changes
    PM-task-001  submitted 3333333333
    PM-task-001  checks passed
    PM-task-001  PR 1 is at 3333333333
    PM-task-001  reviewed by model-b: approve

    PM-task-001 is ready: Add a calculator
      │ Did as the task says.
      files   calc.py +1 -0
      checks  passed  ! grep -s TODO calc.py
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 9.9k tokens (developer 6.6k tokens, reviewer 3.3k tokens)
      commit  3333333333 on pm/task-001-add-a-calculator
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.
    ");
}

#[test]
fn a_request_becomes_a_plan_and_merges_on_a_yes() {
    let story = Story::new();
    story.world.model.queue(Role::Pm, [Reply::text("At what rate?")]);
    assert_snapshot!(story.run("say 'Charge tax'"), @r"
    $ rolegate say 'Charge tax'
    PM
      │ At what rate?
    ");

    let plan = json!({"title": "Tax", "tasks": [{"title": "Add tax", "body": "Tax is a fifth."}]});
    story.world.model.queue(Role::Pm, [Reply::call("create_iteration", plan)]);
    story.world.model.develop("Tax is a fifth.", &["echo 'RATE = 0.2' > tax.py"]);
    pm_replies_once_the_task_is_ready(&story, "I have made it one task.");
    assert_snapshot!(story.run("say 'A fifth'"), @r"
    $ rolegate say 'A fifth'
    PM-task-001  created: Add tax
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve
    PM
      │ I have made it one task.

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   tax.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.
    ");

    story.world.model.queue(Role::Pm, [Reply::call("propose_merge", json!({"task": 1})), Reply::text("It is ready.")]);
    assert_snapshot!(story.run("say 'Looks good'"), @r"
    $ rolegate say 'Looks good'
    PM
      │ It is ready.

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   tax.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.

    Merge PM-task-001 at 1111111111? Say `yes` to merge it into main. Anything else does not.
    ");
    assert_snapshot!(story.run("say yes"), @r"
    $ rolegate say yes
    PM-task-001  merged as 2222222222 on main
    ");
}

#[test]
fn a_pm_that_cannot_answer_fails_the_command() {
    let story = Story::new();
    story.world.model.queue(Role::Pm, [Reply::fault(401, "Incorrect API key")]);
    assert_snapshot!(story.run_each(&["say Hello", "say ' '"]), @r"
    $ rolegate say Hello
    ------- stderr -------
    error: The provider `scripted` of model-pm refused the key in MODEL_KEY: 401 Incorrect API key
    Set MODEL_KEY to a key that may use this model, then try again. The PM has not answered, so then say it again.
    [exit status: 2]

    $ rolegate say ' '
    ------- stderr -------
    error: The message is empty.
    Give it some text.
    [exit status: 2]
    ");
}

#[test]
fn the_days_budget_pauses_the_work() {
    let story = Story::new();
    story.configure("day_tokens = 1000");
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["run", "say Hello"]), @r"
    $ rolegate run
    PM-task-001  handed to model-a

    The limit `day_tokens` (1.0k) is spent, so no model is called until midnight.
    To go on sooner, raise it under [limits] and run `rolegate run`.

    $ rolegate say Hello

    The limit `day_tokens` (1.0k) is spent, so no model is called until midnight.
    To go on sooner, raise it under [limits] and run `rolegate run`.
    ------- stderr -------
    error: The limit `day_tokens` (1.0k) is spent.
    Raise it under [limits], then try again. The PM has not answered, so then say it again.
    [exit status: 1]
    ");
}

//! Why a task stops and waits for the user. `steer` has a question, a fault and a cancelled predecessor.

use insta::assert_snapshot;
use support::github::Github;
use support::{Reply, Role};

use crate::story::Story;

#[test]
fn the_developer_runs_out_of_tries() {
    let story = Story::new();
    story.set_check("test ! -e tax.py || { echo 'test_total failed'; false; }");
    story.world.add("Add tax", &["echo '# Another try' >> tax.py"]);
    assert_snapshot!(story.run("run"), @r#"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  sent back: the check `test ! -e tax.py || { echo 'test_total failed'; false; }` failed
    PM-task-001  submitted 2222222222
    PM-task-001  sent back: the check `test ! -e tax.py || { echo 'test_total failed'; false; }` failed
    PM-task-001  taken back, for a fresh start
    PM-task-001  handed to model-a
    PM-task-001  submitted 3333333333
    PM-task-001  sent back: the check `test ! -e tax.py || { echo 'test_total failed'; false; }` failed
    PM-task-001  submitted 4444444444
    PM-task-001  sent back: the check `test ! -e tax.py || { echo 'test_total failed'; false; }` failed
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ No tries are left, and the check `test ! -e tax.py || { echo 'test_total failed'; false; }` failed.
      │ test_total failed
      Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
      If it needs a database, set `services` in .pm/config.toml. For a host, port, file or variable, set `hosts`, `host_ports`, `mounts`, `copy` or `env` under [repositories."PATH".sandbox] in your settings.
      `rolegate merge 1 --override` merges 4444444444 as it is, and waives the failed check `test ! -e tax.py || { echo 'test_total failed'; false; }` and the review, which never ran on that commit.
    "#);
}

#[test]
fn the_developer_changes_nothing() {
    let story = Story::new();
    story.world.add("Add tax", &["true"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  sent back: nothing differs from the base
    PM-task-001  sent back: nothing differs from the base
    PM-task-001  taken back, for a fresh start
    PM-task-001  handed to model-a
    PM-task-001  sent back: nothing differs from the base
    PM-task-001  sent back: nothing differs from the base
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ No tries are left, and nothing differs from the base.
      Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
    ");
}

#[test]
fn the_review_runs_out_of_rounds() {
    let story = Story::new();
    story.configure("review_rounds = 2");
    story.reviewer_objects_to_eval();
    story.world.add("Add a calculator", &["echo 'eval(text)' > calc.py", "echo '# Safe' >> calc.py"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: request_changes, 1 blocker
    PM-task-001  sent back: the reviewer requested changes
    PM-task-001  submitted 2222222222
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 2222222222
    PM-task-001  reviewed by model-b: request_changes, 1 blocker
    PM-task-001  sent back: the reviewer requested changes
    PM-task-001  blocked

    PM-task-001 is blocked: Add a calculator
      │ The limit `review_rounds` is reached, and these remain:
      │ - calc.py:1 (P1): This runs the user's input
      Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
      `rolegate merge 1 --override` merges 2222222222 as it is, and waives the review's blockers (1).
    ");
}

#[test]
fn the_review_is_cut_off() {
    let story = Story::new();
    let cut_off = Reply { finish: Some("length"), ..Reply::text("This change") };
    story.world.model.script(move |request| (request.role() == Role::Reviewer).then(|| cut_off.clone()));
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: comment, 1 unread file. The reviewer read nothing
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The review could not clear the change:
      │ - tax.py was not read: The model model-b keeps sending replies that are cut off (length).
      Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
      `rolegate merge 1 --override` merges 1111111111 as it is, and waives the files that the review did not read (1).
    ");
}

#[test]
fn setup_fails() {
    let story = Story::new();
    story.world.commit(&[(".pm/config.toml", "setup = ['echo No such package; false']\n")]);
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("run"), @r#"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The setup failed at `echo No such package; false`.
      │ No such package
      Mend the base or .pm/config.toml, then run `rolegate retry 1`. `rolegate shell 1` opens its sandbox.
      If it needs a database, set `services` in .pm/config.toml. For a host, port, file or variable, set `hosts`, `host_ports`, `mounts`, `copy` or `env` under [repositories."PATH".sandbox] in your settings.
    "#);
}

#[test]
fn a_check_fails_on_the_base_too() {
    let story = Story::new();
    story.set_check("echo 'test_total failed'; false");
    story.world.add("Add tax", &["echo '# Another try' >> tax.py"]);
    assert_snapshot!(story.run("run"), @r#"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  sent back: the check `echo 'test_total failed'; false` failed
    PM-task-001  submitted 2222222222
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The check `echo 'test_total failed'; false` fails, and it fails on the base too.
      │ test_total failed
      Mend the base or .pm/config.toml, then run `rolegate retry 1`. `rolegate shell 1` opens its sandbox.
      If it needs a database, set `services` in .pm/config.toml. For a host, port, file or variable, set `hosts`, `host_ports`, `mounts`, `copy` or `env` under [repositories."PATH".sandbox] in your settings.
      `rolegate merge 1 --override` merges 2222222222 as it is, and waives the failed check `echo 'test_total failed'; false` and the review, which never ran on that commit.
    "#);
}

#[test]
fn the_tasks_budget_is_spent() {
    let story = Story::new();
    story.configure("task_tokens = 1000");
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The limit `task_tokens` is spent, at 1100 tokens.
      Raise `task_tokens` under [limits] and run `rolegate retry 1`, or `rolegate cancel 1`.
    ");
}

#[test]
fn the_chosen_developer_has_left_the_settings() {
    let story = Story::new();
    story.world.add_with("Add tax", &["echo 'RATE = 0.2' > tax.py"], &["--agent", "c"]);
    story.edit_settings("[agents.c]", "[agents.d]");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The developer that was chosen for this task can't take it. There is no agent `c`.
      │ Add [agents.c] to the settings, or name another. The settings have `a`, `b`, `d`, `pm`. `rolegate retry 1 --agent NAME` gives it to another.
      `rolegate retry 1` goes on from here.
    ");
}

#[test]
fn a_change_to_ci_is_not_pushed_until_it_is_allowed() {
    let mut story = Story::new();
    let (_github, hosted) = Github::host(&mut story.world);
    story.configure(&hosted.settings());
    story.world.add("Add CI", &["mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml"]);
    assert_snapshot!(story.run_each(&["run", "allow 1"]), @r#"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  blocked

    PM-task-001 is blocked: Add CI
      │ Nothing was pushed.
      │ - The task changes .github/workflows/ci.yml, which CI runs with the repository's secrets.
      `rolegate allow 1` pushes it as it is. `rolegate revise 1 TEXT` has it changed.

    $ rolegate allow 1
    PM-task-001  allowed to be pushed as it is
    PM-task-001  PR 1 is at 1111111111, http://127.0.0.1:PORT/bot/shop/pull/1
    PM-task-001  reviewed by model-b: approve

    PM-task-001 is ready: Add CI
      │ Did as the task says.
      files   .github/workflows/ci.yml +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on http://127.0.0.1:PORT/bot/shop/pull/1
      into    main
      ! It edits what CI runs: .github/workflows/ci.yml
      • CI has yet to finish ".github/workflows/ci.yml"
      Say `merge 1`, or read it first with `rolegate diff 1`.
    "#);
}

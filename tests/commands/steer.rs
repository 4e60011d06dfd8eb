//! `answer`, `revise`, `retry` and `cancel`.

use insta::assert_snapshot;
use support::{Reply, Role};

use crate::story::Story;

#[test]
fn a_question_is_answered() {
    let story = Story::new();
    story.world.add("Set a currency", &["echo CHF > currency.txt"]);
    story.developer_asks("Francs or euros?");
    assert_snapshot!(story.run_each(&["run", "answer 1 Francs", "answer 1 Euros"]), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  has a question for you

    PM-task-001 is blocked: Set a currency
      │ The developer asks: Francs or euros?
      Reply with `rolegate answer 1 TEXT`.

    $ rolegate answer 1 Francs
    PM-task-001  sent back: its question was answered
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve

    PM-task-001 is ready: Set a currency
      │ Did as the task says.
      files   currency.txt +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 4.4k tokens (developer 3.3k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-set-a-currency
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.

    $ rolegate answer 1 Euros
    ------- stderr -------
    error: PM-task-001 has asked no question.
    `rolegate revise 1 TEXT` tells its developer what to change.
    [exit status: 1]
    ");
}

#[test]
fn a_question_that_was_not_shown_is_shown_first() {
    let story = Story::new();
    story.world.add("Set a currency", &[]);
    story.developer_asks("Francs or euros?");
    story.run_unread(&["run"]);
    assert_snapshot!(story.run("answer 1 yes"), @r"
    $ rolegate answer 1 yes
    PM-task-001 is blocked: Set a currency
      │ The developer asks: Francs or euros?
      Reply with `rolegate answer 1 TEXT`.
    ------- stderr -------
    error: You had not been shown what PM-task-001 waits for, so your answer was not sent.
    Read how it stands now, then say it again. `rolegate show 1` has all of it.
    [exit status: 1]
    ");
}

#[test]
fn a_ready_task_is_revised() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py", "echo 'RATE = 0.25' > tax.py"]);
    assert_snapshot!(story.run_each(&["revise 1 ' '", "revise 1 'Make it a quarter'"]), @r"
    $ rolegate revise 1 ' '
    ------- stderr -------
    error: The revision is empty.
    Give it some text.
    [exit status: 2]

    $ rolegate revise 1 'Make it a quarter'
    PM-task-001  sent back: a revision was asked for
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   tax.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 6.6k tokens (developer 4.4k tokens, reviewer 2.2k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.
    ");
}

#[test]
fn a_fault_is_retried() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["retry 1", "retry all"]), @r"
    $ rolegate retry 1
    ------- stderr -------
    error: PM-task-001 is queued, so there is nothing to retry.
    `rolegate run` goes on with the work. `rolegate revise 1 TEXT` changes it.
    [exit status: 1]

    $ rolegate retry all
    ------- stderr -------
    error: No task is blocked by a fault, a broken base or a budget.
    Name the task. `rolegate status` shows what waits for you.
    [exit status: 1]
    ");

    story.world.model.queue(Role::Developer, [Reply::fault(401, "Incorrect API key")]);
    assert_snapshot!(story.run_each(&["run", "retry all"]), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ The provider `scripted` of model-a refused the key in MODEL_KEY: 401 Incorrect API key
      │ Set MODEL_KEY to a key that may use this model, then try again.
      `rolegate retry 1` goes on from here.

    $ rolegate retry all
    PM-task-001  submitted 1111111111
    PM-task-001  untested: the repository has no checks
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  reviewed by model-b: approve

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
}

#[test]
fn a_cancel_blocks_the_next_task_which_can_go_on_alone() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add_with("Add tips", &["echo 'TIP = 0.1' > tips.py"], &["--after", "1"]);
    story.given("run");
    assert_snapshot!(story.run_each(&["cancel 1", "retry 2"]), @r"
    $ rolegate cancel 1
    PM-task-001  cancelled
    PM-task-002  blocked
    PM-task-001  cleaned up. What did not land is kept as refs/rolegate/PM-task-001/head

    PM-task-002 is blocked: Add tips
      │ It comes after PM-task-001, which was cancelled.
      `rolegate retry 2` goes on without that change. `rolegate cancel 2` ends it.

    $ rolegate retry 2
    PM-task-002  no longer comes after PM-task-001
    PM-task-002  moved onto a new base as 1111111111, with the same diff
    PM-task-002  untested: the repository has no checks
    PM-task-002  PR 2 is at 1111111111

    PM-task-002 is ready: Add tips
      │ Did as the task says.
      files   tips.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-002-add-tips
      into    main
      Say `merge 2`, or read it first with `rolegate diff 2`.
    ");
}

#[test]
fn a_task_that_has_ended_cannot_be_steered() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("merge 1");
    story.world.add("Add tips", &["echo 'TIP = 0.1' > tips.py"]);
    story.given("cancel 2");
    let commands = ["revise 1 More", "answer 1 yes", "hold 1", "cancel 1", "retry 2", "allow 2", "merge 2"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate revise 1 More
    ------- stderr -------
    error: PM-task-001 is already merged.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate answer 1 yes
    ------- stderr -------
    error: PM-task-001 is already merged.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate hold 1
    ------- stderr -------
    error: PM-task-001 is already merged.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate cancel 1
    ------- stderr -------
    error: PM-task-001 is already merged.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate retry 2
    ------- stderr -------
    error: PM-task-002 is already cancelled.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate allow 2
    ------- stderr -------
    error: PM-task-002 is already cancelled.
    `rolegate task add` starts a new task.
    [exit status: 1]

    $ rolegate merge 2
    PM-task-002  refused
      │ PM-task-002 is cancelled, not ready, so this order does not merge it.
      │ `rolegate show 2` tells its story.
    [exit status: 1]
    ");
}

#[test]
fn a_task_is_paused_and_goes_on() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["pause 1", "pause 1", "retry all"]), @r"
    $ rolegate pause 1
    PM-task-001  paused

    PM-task-001 is blocked: Add tax
      │ You paused it. Its work is kept.
      `rolegate retry 1` goes on, as does `rolegate revise 1 TEXT`.

    $ rolegate pause 1
    ------- stderr -------
    error: PM-task-001 is blocked, so nothing is at work on it.
    `rolegate status` shows what it waits for.
    [exit status: 1]

    $ rolegate retry all
    ------- stderr -------
    error: No task is blocked by a fault, a broken base or a budget.
    Name the task. `rolegate status` shows what waits for you.
    [exit status: 1]
    ");
    story.given("retry 1");
    assert_snapshot!(story.run("pause 1"), @r"
    $ rolegate pause 1
    ------- stderr -------
    error: PM-task-001 is ready, so nothing is at work on it.
    `rolegate status` shows what it waits for.
    [exit status: 1]
    ");
}

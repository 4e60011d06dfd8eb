//! `task add`, `task accept` and `task drop`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn adding_a_task_prints_its_id() {
    let story = Story::new();
    let commands = ["task add 'Add tax' --body 'Tax is a fifth.'", "task add 'Show tax' --after 1 --agent c", "status"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate task add 'Add tax' --body 'Tax is a fifth.'
    PM-task-001

    $ rolegate task add 'Show tax' --after 1 --agent c
    PM-task-002

    $ rolegate status
    iter-001  Add tax
      PM-task-001  queued  Add tax
    iter-002  Show tax
      PM-task-002  queued  Show tax
    ");
}

#[test]
fn a_task_that_could_not_be_done_is_not_added() {
    let story = Story::new();
    story.given("task add 'Add tax'");
    story.given("cancel 1");
    let commands = [
        "task add ' '",
        "task add 'Show tax' --after 9",
        "task add 'Show tax' --after 1",
        "task add 'Show tax' --agent d",
        "task add 'Show tax' --agent b",
    ];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate task add ' '
    ------- stderr -------
    error: The title is empty.
    Give it some text.
    [exit status: 2]

    $ rolegate task add 'Show tax' --after 9
    ------- stderr -------
    error: There is no task PM-task-009.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate task add 'Show tax' --after 1
    ------- stderr -------
    error: PM-task-001 was cancelled, so nothing can come after it.
    Leave it out.
    [exit status: 1]

    $ rolegate task add 'Show tax' --agent d
    ------- stderr -------
    error: There is no agent `d`.
    Add [agents.d] to the settings, or name another. The settings have `a`, `b`, `c`, `pm`.
    [exit status: 2]

    $ rolegate task add 'Show tax' --agent b
    ------- stderr -------
    error: With `b` as its developer, the task would have no reviewer of another model.
    Name another agent, or add an agent with another model to `reviewers` under [roles].
    [exit status: 2]
    ");
}

#[test]
fn a_proposal_waits_until_it_is_accepted() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.developer_proposes("Round prices", "Totals have fractions of a cent.");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-002  created: Round prices
    PM-task-002  proposed by the developer of PM-task-001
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
      cost    price unknown, 4.4k tokens (developer 3.3k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.

    PM-task-002 is blocked: Round prices
      │ The developer of PM-task-001 proposes this task: Totals have fractions of a cent.
      Run `rolegate task accept 2` or `rolegate task drop 2`.
    ");
    let commands = ["retry 2", "revise 2 'Round down'", "answer 2 yes", "allow 2", "hold 2", "merge 2"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate retry 2
    ------- stderr -------
    error: PM-task-002 is only proposed.
    Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]

    $ rolegate revise 2 'Round down'
    ------- stderr -------
    error: PM-task-002 is only proposed.
    Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]

    $ rolegate answer 2 yes
    ------- stderr -------
    error: PM-task-002 is only proposed.
    Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]

    $ rolegate allow 2
    ------- stderr -------
    error: PM-task-002 is only proposed.
    Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]

    $ rolegate hold 2
    ------- stderr -------
    error: PM-task-002 is only proposed.
    Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]

    $ rolegate merge 2
    PM-task-002  refused
      │ PM-task-002 is blocked, not ready, so this order does not merge it.
      │ The developer of PM-task-001 proposes this task: Totals have fractions of a cent.
      │ Run `rolegate task accept 2` or `rolegate task drop 2`.
    [exit status: 1]
    ");
    assert_snapshot!(story.run_each(&["task accept 2", "task accept 2", "task drop 1"]), @r"
    $ rolegate task accept 2
    PM-task-002 is queued. `rolegate run` starts it.

    $ rolegate task accept 2
    ------- stderr -------
    error: PM-task-002 is queued, and not a proposal.
    `rolegate cancel 2` ends it.
    [exit status: 1]

    $ rolegate task drop 1
    ------- stderr -------
    error: PM-task-001 is ready, and not a proposal.
    `rolegate cancel 1` ends it.
    [exit status: 1]
    ");
}

#[test]
fn a_proposal_is_dropped() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.developer_proposes("Rewrite it all", "The shop is old.");
    story.given("run");
    assert_snapshot!(story.run_each(&["task drop 2", "task accept 2"]), @r"
    $ rolegate task drop 2
    PM-task-002  cancelled

    $ rolegate task accept 2
    ------- stderr -------
    error: PM-task-002 is already cancelled.
    `rolegate task add` starts a new task.
    [exit status: 1]
    ");
}

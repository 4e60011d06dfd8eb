//! `show` and `diff`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn a_task_from_its_request_to_its_card() {
    let story = Story::new();
    story.set_check("echo '3 tests passed'");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("show 1"), @r#"
    $ rolegate show 1
    PM-task-001 is ready
      │ PM-task-001: Add tax
      │
      │ The body of «Add tax».

    Cost
      price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)

    Worktree, for your own edits
      $ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-001

    PR 1, pm/task-001-add-tax
      │ Add tax (PM-task-001)
      │ Did as the task says.

    Review 1, by model-b
      approve
      │ Nothing stands out

    PM-task-001 is ready: Add tax
      │ Did as the task says.
      files   tax.py +1 -0
      checks  passed  echo '3 tests passed'
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-001-add-tax
      into    main
      Say `merge 1`, or read it first with `rolegate diff 1`.

    `echo '3 tests passed'` passed on 1111111111
      │ 3 tests passed

    Events
      YYYY-MM-DD hh:mm:ss  user       created: Add tax
      YYYY-MM-DD hh:mm:ss  engine     starts from 2222222222
      YYYY-MM-DD hh:mm:ss  pm         handed to model-a
      YYYY-MM-DD hh:mm:ss  developer  its worktree is at 2222222222
      YYYY-MM-DD hh:mm:ss  developer  began a turn
      YYYY-MM-DD hh:mm:ss  developer  model-a read 1000 tokens and wrote 100: price unknown
      YYYY-MM-DD hh:mm:ss  developer  model-a read 1000 tokens and wrote 100: price unknown
      YYYY-MM-DD hh:mm:ss  developer  saved the checkpoint 1111111111
      YYYY-MM-DD hh:mm:ss  developer  submitted 1111111111
      YYYY-MM-DD hh:mm:ss  engine     checks passed
      YYYY-MM-DD hh:mm:ss  developer  about to push
      YYYY-MM-DD hh:mm:ss  developer  about to open or update the PR
      YYYY-MM-DD hh:mm:ss  developer  PR 1 is at 1111111111
      YYYY-MM-DD hh:mm:ss  reviewer   model-b read 1000 tokens and wrote 100: price unknown
      YYYY-MM-DD hh:mm:ss  reviewer   reviewed by model-b: approve
      YYYY-MM-DD hh:mm:ss  reviewer   about to post the review
      YYYY-MM-DD hh:mm:ss  reviewer   review posted

    Transcript of developer-1
      told
        │ # Your task
        │
        │ PM-task-001: Add tax
        │
        │ The body of «Add tax».
        │
        │ [The engine's note: Today is YYYY-MM-DD. The sandbox reaches no host.]
      called bash
        │ command: echo 'RATE = 0.2' > tax.py
        │ echo attempt-$((1+1))-done
        result
          │ attempt-2-done
      called submit
        │ summary: Did as the task says.
        result
          │ Received.

    Transcript of reviewer-1 combined
      told
        │ # The task
        │
        │ PM-task-001: Add tax
        │
        │ The body of «Add tax».
        │
        │ # Background
        │
        │ ```
        │ The developer's own summary: Did as the task says.
        │ ```
        │
        │ # Checks
        │
        │ `echo '3 tests passed'` has passed on this commit.
        │ Do no
        │ [… 310 bytes cut …]
        │ a truth test that confuses 0 or "" with None.
        │ - A coroutine never awaited, or a blocking call inside one; a generator used twice; a collection changed while iterated.
        │ - `eval`, `pickle`, `yaml.load`, `shell=True` or formatted SQL on outside data.
        │ - A request with no timeout; a file with no `with`; naive and aware datetimes mixed.
        │
        │ # The code to review
        │
        │ ## tax.py (new file)
        │ @@ -1 +1 @@
        │ +RATE = 0.2
      told
        │ # Your concern: defects
        │
        │ Code that does the wrong thing, or not what its description says: a wrong condition, bound, order, unit or variable; a name, import, type or argument that doesn't exist or doe
        │ [… 2722 bytes cut …]
        │ , run the tests or the code to see. A criterion that is not met, or only seems met (a stub, a hard-coded result, a disabled test), is P1: name it, and quote the nearest line where the work belongs. Work that the task did not ask for is P2, or P1 if it changes behaviour that the task should have left alone. Leave out requirements that the task doesn't state, and another way to meet one that is met.
      called report
        │ summary: Nothing stands out
        │ findings: []
        result
          │ Received.
    "#);
}

#[test]
fn a_task_that_has_not_started() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["show 1", "diff 1"]), @r"
    $ rolegate show 1
    PM-task-001 is queued
      │ PM-task-001: Add tax
      │
      │ The body of «Add tax».

    Events
      YYYY-MM-DD hh:mm:ss  user       created: Add tax

    $ rolegate diff 1
    ------- stderr -------
    error: PM-task-001 has changed nothing yet.
    `rolegate show 1` tells how far it has come.
    [exit status: 1]
    ");
}

#[test]
fn a_diff_is_a_patch() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py; sed -i 's/sum(prices)/sum(prices) * 1.2/' shop.py"]);
    assert_snapshot!(story.run("diff 1"), @r"
    $ rolegate diff 1
    diff --git a/shop.py b/shop.py
    index aa11c87..8f0aab5 100644
    --- a/shop.py
    +++ b/shop.py
    @@ -1,2 +1,2 @@
     def total(prices):
    -    return sum(prices)
    +    return sum(prices) * 1.2
    diff --git a/tax.py b/tax.py
    new file mode 100644
    index 0000000..3edbe9c
    --- /dev/null
    +++ b/tax.py
    @@ -0,0 +1 @@
    +RATE = 0.2
    ");
}

#[test]
fn an_unknown_task() {
    let story = Story::new();
    let commands = ["show 7", "diff 7", "log 7", "merge 7", "cancel 7", "show seven", "merge seven"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate show 7
    ------- stderr -------
    error: There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate diff 7
    ------- stderr -------
    error: There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate log 7
    ------- stderr -------
    error: There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate merge 7
    ------- stderr -------
    error: There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate cancel 7
    ------- stderr -------
    error: There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]

    $ rolegate show seven
    ------- stderr -------
    error: invalid value 'seven' for '<TASK>': `seven` is not a task.
    Name one as `PM-task-003` or `3`. `rolegate status` lists them.

    For more information, try '--help'.
    [exit status: 2]

    $ rolegate merge seven
    ------- stderr -------
    error: `seven` is not a task.
    Name one as `PM-task-003` or `3`. `rolegate status` lists them.
    [exit status: 2]
    ");
}

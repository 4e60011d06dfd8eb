//! `merge`, the same order in words, and `hold`.

use insta::assert_snapshot;
use support::until;

use crate::story::Story;

#[test]
fn a_ready_task_lands_as_one_commit() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["run", "merge 1"]), @r"
    $ rolegate run
    PM-task-001  handed to model-a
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

    $ rolegate merge 1
    PM-task-001  merged as 2222222222 on main
    ");
    assert_snapshot!(story.normalize(&story.world.git(&["log", "-1", "--format=%h %B"])), @r"
    2222222 Add tax (PM-task-001)

    Did as the task says.

    Task: PM-task-001
    Developer-Model: model-a
    Reviewer-Model: model-b
    Reviewed-Commit: 1111111111111111111111111111111111111111
    Verdict: approve
    Approved-By: Test User <user@example.org>
    Approval: word, terminal
    ");
    assert_snapshot!(story.run("merge 1"), @r"
    $ rolegate merge 1
    PM-task-001  refused
      │ PM-task-001 is merged, not ready, so this order does not merge it.
      │ `rolegate show 1` tells its story.
    ");
}

#[test]
fn a_base_that_has_moved_is_tested_first() {
    let story = Story::new();
    story.set_check("test -e tax.py");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.commit(&[("LICENSE", "MIT\n")]);
    assert_snapshot!(story.run("merge 1"), @r"
    $ rolegate merge 1
    PM-task-001  moved onto a new base as 1111111111, with the same diff
    PM-task-001  checks passed
    PM-task-001  PR 1 is at 1111111111
    PM-task-001  merged as 2222222222 on main
    ");
    assert_snapshot!(story.run("log --role merger --role engine"), @r"
    $ rolegate log --role merger --role engine
    YYYY-MM-DD hh:mm:ss  engine                  the base is main
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  starts from 3333333333
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  checks passed
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  the base has moved
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  starts from 4444444444
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  moved onto a new base as 1111111111, with the same diff
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  checks passed
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  recorded what 1111111111 changes
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  about to merge
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  merged as 2222222222
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  about to clean up
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  cleaned up
    ");
}

#[test]
fn a_check_that_fails_on_the_moved_base_sends_the_task_back() {
    let story = Story::new();
    story.set_check("test ! -e tax.py || test ! -e vat.py");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.commit(&[("vat.py", "VAT = 0.2\n")]);
    assert_snapshot!(story.run("merge 1"), @r"
    $ rolegate merge 1
    PM-task-001  moved onto a new base as 1111111111, with the same diff
    PM-task-001  refused
      │ The check `test ! -e tax.py || test ! -e vat.py` fails on the merged result.
      │ The new head needs a new review and a new word.
    PM-task-001  sent back: the check `test ! -e tax.py || test ! -e vat.py` failed

    There is more to do. `rolegate run` goes on with it.
    [exit status: 1]
    ");
}

#[test]
fn a_conflict_sends_the_task_back() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.commit(&[("tax.py", "RATE = 0.1\n")]);
    assert_snapshot!(story.run("merge 1"), @r"
    $ rolegate merge 1
    PM-task-001  refused
      │ The change conflicts with the base in tax.py.
      │ The new head needs a new review and a new word.
    PM-task-001  moved onto a new base as 1111111111, with changes
    PM-task-001  sent back: the change conflicts with the base

    There is more to do. `rolegate run` goes on with it.
    [exit status: 1]
    ");
}

#[test]
fn a_file_of_the_users_is_never_overwritten() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add_with("Add tips", &["echo 'TIP = 0.1' > tips.py"], &["--after", "1"]);
    story.given("run");
    story.world.write("tax.py", "# The user's own draft\n");
    assert_snapshot!(story.run("merge all"), @r"
    $ rolegate merge all
    PM-task-001  refused
      │ The merge would overwrite what you have not committed: tax.py.
      │ Commit, stash or move that, then merge again.
    PM-task-002  refused
      │ It comes after PM-task-001, which did not merge.
      │ Give the word again once that one can.
    [exit status: 1]
    ");
}

#[test]
fn nothing_is_ready() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["merge all", "merge 1", "say merge"]), @r"
    $ rolegate merge all
    ------- stderr -------
    error: No task is ready, so nothing was merged.
    Say it again once `rolegate status` shows one.
    [exit status: 1]

    $ rolegate merge 1
    PM-task-001  refused
      │ PM-task-001 is queued, not ready, so this order does not merge it.
      │ `rolegate show 1` tells its story.

    There is more to do. `rolegate run` goes on with it.
    [exit status: 1]

    $ rolegate say merge
    ------- stderr -------
    error: No task is ready, so nothing was merged.
    Say it again once `rolegate status` shows one.
    [exit status: 1]
    ");
}

#[test]
fn with_several_ready_the_order_must_say_which() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.ready("Add tips", &["echo 'TIP = 0.1' > tips.py"]);
    assert_snapshot!(story.run_each(&["say merge", "say merge all"]), @r"
    $ rolegate say merge
    ------- stderr -------
    error: Several tasks are ready (PM-task-001, PM-task-002), so nothing was merged.
    Say `merge 1`, or `merge all`.
    [exit status: 1]

    $ rolegate say merge all
    PM-task-001  merged as 1111111111 on main
    PM-task-002  moved onto a new base as 2222222222, with the same diff
    PM-task-002  untested: the repository has no checks
    PM-task-002  PR 2 is at 2222222222
    PM-task-002  merged as 3333333333 on main
    ");
}

#[test]
fn a_chain_merges_in_its_order() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add_with("Add tips", &["echo 'TIP = 0.1' > tips.py"], &["--after", "1"]);
    story.given("run");
    assert_snapshot!(story.run_each(&["status", "merge 2", "merge 1 2"]), @r"
    $ rolegate status
    iter-001  Add tax
      PM-task-001  ready  Add tax  price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
    iter-002  Add tips
      PM-task-002  ready  Add tips  price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)

    Today: price unknown, 6.6k tokens (developer 4.4k tokens, reviewer 2.2k tokens)
    Calls of model-a, model-b had no price, so only the token limits count them. Set an agent's `price` for its next calls.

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

    PM-task-002 is ready: Add tips
      │ Did as the task says.
      files   tips.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  2222222222 on pm/task-002-add-tips
      into    main
      It can merge only after PM-task-001. Say `merge 1 2`, or read it first with `rolegate diff 2`.

    $ rolegate merge 2
    PM-task-002  refused
      │ PM-task-002 comes after PM-task-001, which is not merged.
      │ Merge PM-task-001 first, or both with `rolegate merge 1 2`.
    [exit status: 1]

    $ rolegate merge 1 2
    PM-task-001  merged as 3333333333 on main
    PM-task-002  moved onto a new base as 4444444444, with the same diff
    PM-task-002  PR 2 is at 4444444444
    PM-task-002  merged as 5555555555 on main
    ");
}

#[test]
fn one_order_names_a_ready_task_and_one_that_is_not() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add("Add tips", &["echo 'TIP = 0.1' > tips.py"]);
    assert_snapshot!(story.run("merge 1 2"), @r"
    $ rolegate merge 1 2
    PM-task-002  refused
      │ PM-task-002 is queued, not ready, so this order does not merge it.
      │ `rolegate show 2` tells its story.
    PM-task-001  merged as 1111111111 on main

    There is more to do. `rolegate run` goes on with it.
    [exit status: 1]
    ");
}

#[test]
fn a_card_that_was_not_shown_is_shown_first() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.run_unread(&["run"]);
    assert_snapshot!(story.run_each(&["merge 1", "merge 1"]), @r"
    $ rolegate merge 1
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
    ------- stderr -------
    error: You had not been shown what PM-task-001 waits for, so nothing was merged.
    Read how it stands now, then say it again. `rolegate show 1` has all of it.
    [exit status: 1]

    $ rolegate merge 1
    PM-task-001  merged as 2222222222 on main
    ");
}

#[test]
fn a_card_that_has_changed_is_shown_again() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py", "echo 'RATE = 0.25' > tax.py"]);
    story.run_unread(&["revise", "1", "Make it a quarter"]);
    assert_snapshot!(story.run("merge 1"), @r"
    $ rolegate merge 1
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
    ------- stderr -------
    error: PM-task-001 has moved on to 1111111111 from the commit that you were shown, so nothing was merged.
    Read how it stands now, then say it again. `rolegate show 1` has all of it.
    [exit status: 1]
    ");
}

#[test]
fn a_script_names_the_commit() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    let (base, head) = (story.world.tip("main"), story.world.tip("pm/task-001-add-tax"));
    assert_snapshot!(story.run("merge 1 --head main"), @r"
    $ rolegate merge 1 --head main
    ------- stderr -------
    error: invalid value 'main' for '--head <COMMIT>': give the commit's id, or at least its first 7 digits

    For more information, try '--help'.
    [exit status: 2]
    ");
    assert_snapshot!(story.run(&format!("merge all --head {head}")), @r"
    $ rolegate merge all --head 1111111111111111111111111111111111111111
    ------- stderr -------
    error: `--head` is the commit of one task.
    Name just that task.
    [exit status: 2]
    ");
    assert_snapshot!(story.run(&format!("merge 1 --head {base}")), @r"
    $ rolegate merge 1 --head 2222222222222222222222222222222222222222
    ------- stderr -------
    error: PM-task-001 is at 1111111111, which is not the commit that you named, so nothing was merged.
    Read how it stands now, then say it again. `rolegate show 1` has all of it.
    [exit status: 1]
    ");
    assert_snapshot!(story.run(&format!("merge 1 --head {head}")), @r"
    $ rolegate merge 1 --head 1111111111111111111111111111111111111111
    PM-task-001  merged as 3333333333 on main
    ");
}

#[test]
fn a_blocked_task_merges_only_by_an_override_that_names_it() {
    let story = Story::new();
    story.configure("review_rounds = 1");
    story.reviewer_objects_to_eval();
    story.world.add("Add a calculator", &["echo 'eval(text)' > calc.py"]);
    story.given("run");
    assert_snapshot!(story.run_each(&["merge 1", "merge all --override", "merge 1 --override"]), @r"
    $ rolegate merge 1
    PM-task-001  refused
      │ PM-task-001 is blocked, not ready, so this order does not merge it.
      │ The limit `review_rounds` is reached, and these remain:
      │ - calc.py:1 (P1): This runs the user's input
      │ Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
      │ `rolegate merge 1 --override` merges 1111111111 as it is, and waives the review's blockers (1).
    [exit status: 1]

    $ rolegate merge all --override
    ------- stderr -------
    error: An override must name its task, so nothing was merged.
    Say `merge 2 anyway`, with the task's number.
    [exit status: 1]

    $ rolegate merge 1 --override
    PM-task-001  the override waives the review's blockers (1)
    PM-task-001  merged as 2222222222 on main
    ");
}

#[test]
fn the_word_is_taken_back_during_the_checks() {
    let story = Story::new();
    story.set_check("test ! -e LICENSE || sleep 600");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run("hold 1"), @r"
    $ rolegate hold 1
    ------- stderr -------
    error: PM-task-001 is ready, and is not being merged.
    There is nothing to take back.
    [exit status: 1]
    ");

    story.world.commit(&[("LICENSE", "MIT\n")]);
    let mut merge = story.world.start(&["merge", "1"]);
    until("the task to move onto the base", || story.world.events().iter().any(|event| event["kind"] == "moved"));
    assert_snapshot!(story.run("hold 1"), @r"
    $ rolegate hold 1
    PM-task-001  held
      │ The word was taken back.
      │ Give it again when you want the merge.

    There is more to do. `rolegate run` goes on with it.
    ");
    assert_eq!(merge.0.wait().unwrap().code(), Some(1));
}

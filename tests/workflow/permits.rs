//! What the gate gives a permit for.

use std::sync::Arc;

use rolegate::policy::{Gate, Principal, Sandbox, Table, TaskBranch, act};
use rolegate::workflow::{Task, TaskId, TaskKey};

fn gate(principal: Principal) -> Gate {
    Gate::new(Arc::new(Table::builtin()), principal)
}

#[test]
fn a_developer_may_write_only_the_branch_of_its_own_task() {
    let developer = gate(Principal::Developer(TaskId(1)));
    let may_write = |branch: &str| developer.permit::<act::WriteBranch>(TaskBranch(branch.into())).is_ok();
    assert!(
        may_write("pm/task-001") && may_write("pm/task-001-add-tax") && may_write("pm/task-001-add-tax-0a1b2c3d4e")
    );
    for other in ["main", "pm/task-002-add-tax", "pm/task-010", "pm/task-", "pm/task-001/x", "x/pm/task-001"] {
        assert!(!may_write(other), "{other}");
    }
}

#[test]
fn a_reviewer_may_run_commands_only_in_a_throwaway_checkout() {
    let may_run = |is_throwaway| {
        gate(Principal::Reviewer).permit::<act::RunCommands>(Sandbox { task: TaskId(1), is_throwaway }).is_ok()
    };
    assert_eq!([may_run(true), may_run(false)], [true, false]);
}

#[test]
fn the_merger_can_neither_merge_nor_delete_a_task_that_is_open_and_has_no_word() {
    let (merger, task) = (gate(Principal::Merger), Task::new(TaskKey::default()));
    assert_eq!(merger.permit_merge(&task).unwrap_err().attempt, "merge");
    assert_eq!(merger.permit_clean_up(&task, "main").unwrap_err().attempt, "delete");
}

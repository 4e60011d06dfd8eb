//! The permission table, and the one gate that every act of a role passes. Nothing here does I/O.

mod gate;
mod table;
mod target;

pub use gate::{Denial, Gate, Permit, Principal};
pub use table::{Action, Condition, Narrowing, Role, Table};
pub use target::{Act, Leftovers, MergeTarget, MovesBranch, PrNumber, Sandbox, TaskBranch, act};

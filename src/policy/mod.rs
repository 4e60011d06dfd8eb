//! The permission table, and the one gate that every act of a role passes. Nothing here does I/O.

mod gate;
mod table;

pub use gate::{Denial, Gate, Grant, Permit, Seat, Target};
pub use table::{Act, Action, Condition, Narrowing, Role, Table, act};

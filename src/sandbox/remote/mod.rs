//! Sandboxes on other machines. `docs/workers.md` says what a user sees, and `docs/architecture.md` how it works.
//!
//! `client` is the supervisor's side, and `worker` the other. Neither imports the other: they share `protocol`, and
//! meet through `temporal` and `store`.

mod client;
mod json;
mod payload;
mod protocol;
mod store;
mod temporal;
mod waiting;
mod worker;

pub use self::client::Workers;
pub use self::store::{Kept, Leftover, RemoteStore};
pub use self::temporal::{Ending, NewActivity, Temporal};
pub use self::worker::{DevServer, LeaseEnd, Worker, WorkerEvent, WorkerName};

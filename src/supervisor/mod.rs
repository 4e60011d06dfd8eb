//! The only writer. It takes commands, appends events and runs jobs.
//!
//! One process at a time is a repository's supervisor. A [`Session`] becomes it, or reaches the one that is.

mod engine;
mod index_file;
mod jobs;
mod known;
mod project;
mod protocol;
mod recorder;
mod review;
mod session;
mod socket;
mod tasks;
mod watch;

pub use project::Project;
pub use protocol::{Decision, Delivery, Receipt, Until};
pub use review::{ReviewOptions, StandaloneReview};
pub use session::{Session, try_take_lock};
pub use watch::Watched;

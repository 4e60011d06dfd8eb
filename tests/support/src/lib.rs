//! What rolegate's tests share: a scripted model on loopback, and a scratch machine to run the real binary on.

mod fleet;
pub mod gitea;
pub mod github;
mod hosted;
mod intercept;
mod model;
mod relay;
mod reply;
mod request;
mod server;
mod servers;
mod serving;
mod tools;
mod vendors;
mod world;

use std::time::{Duration, Instant};

pub use fleet::{Fleet, Worker};
pub use hosted::{HOOK_SECRET, Hosted, TOKEN_VARIABLE, USERS};
pub use model::Model;
pub use relay::Relay;
pub use reply::Reply;
pub use request::{Request, Role};
pub use server::Server;
pub use servers::{Minio, Temporal};
pub use serving::{Serving, post};
pub use tools::{fetched, tool};
pub use vendors::images::png;
pub use vendors::{Usage, Vendor};
pub use world::{Background, KEY, Outcome, World};

/// Waits for something that another process brings about. The deadline only keeps a failing test from hanging.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

//! Where pull requests live: one trait, and a back end for each kind of forge.

mod backend;
mod closing;
mod local;
mod merge_commits;
pub mod outgoing;
mod remote;
mod setup;
pub mod webhook;

pub use backend::*;
pub use closing::without_closing_words;
pub use remote::Site;
pub use setup::{enter, open, open_named, origin_site, remember, unconfigured, unconfigured_github};

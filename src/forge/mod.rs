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
pub use remote::{Access, BranchRules, HostedRepo, Permission, RequiredCheck};
pub use setup::{
    access, add_to_settings, open, open_named, origin_repo, save_choice, unconfigured, unconfigured_github,
};

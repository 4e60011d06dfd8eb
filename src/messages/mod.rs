//! The words for the workflow's facts, in English and Chinese. The terminal, the dashboard and the PM share them.
//!
//! Each message is one function. What stands between backticks is something to type.

mod activity;
mod block;
pub mod buttons;
mod chat;
mod event;
pub mod forge;
pub mod hosts;
pub mod index;
mod json;
mod refusal;
pub mod review;
pub mod spending;
mod task;
mod tone;
mod transcript;

pub use activity::{activity, nothing_running, on_worker, refused_in_trial, worktree_elsewhere};
pub use block::{Blockage, blockage, host_request, past_block, waiting_for, waiver};
pub use chat::{is_news, no_instructions, slash_command};
pub use event::{Detail, EventText, end, event};
pub use json::json;
pub use refusal::refusal;
pub use task::*;
pub use tone::Tone;
pub use transcript::{EntryKind, arguments, entry_label};

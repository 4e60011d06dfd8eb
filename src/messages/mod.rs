//! The words for the workflow's facts, in English and Chinese. The terminal, the dashboard and the PM share them.
//!
//! Each message is one function. What stands between backticks is something to type.

mod block;
mod event;
pub mod index;
mod json;
mod refusal;
pub mod review;
mod task;

pub use block::{Blockage, blockage, host_request, waiting_for, waiver};
pub use event::{Detail, EventText, Tone, event};
use jiff::Timestamp;
use jiff::tz::TimeZone;
pub use json::json;
pub use refusal::refusal;
pub use task::*;

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

//! Reviews a change, for the reviewer role, the bot, `review`, `scan`, MCP and LSP. Each of them calls [`review`].
//!
//! ```text
//! select → group → plan │ conversations, proofs │ anchor → merge │ fact check │ verdict → output
//!          code         │        models         │      code      │   model    │      code
//! ```

mod anchor;
mod budget;
mod candidate;
mod content;
mod context;
mod diff;
mod embedded;
mod fact_check;
mod group;
mod identity;
mod join;
mod lens;
pub mod output;
mod parts;
mod paths;
mod patterns;
mod pipeline;
mod plan;
mod posted;
mod preview;
mod prompt;
mod proof;
mod report;
mod request;
mod reviewer;
mod risk;
mod round;
mod rules;
mod secrets;
mod select;
mod sensitive;
mod spacing;
mod subject;
mod tools;
mod uncommitted;

pub use context::{Progress, ProgressSink, ReviewContext, ReviewStore, Shell};
pub use diff::masked_hunks;
pub use output::markdown::{comment, finding_id};
pub use pipeline::review;
pub use posted::post;
pub use preview::{Preview, preview};
pub use request::{ReviewRequest, ScanOptions};
pub use select::settings_at;
pub use sensitive::SensitiveChanges;
pub use subject::Subject;

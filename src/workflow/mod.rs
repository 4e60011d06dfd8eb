//! The rules of a task's life, as pure functions. Nothing here does I/O, or words anything for a reader.
//!
//! A [`Command`] or a step's [`step::Outcome`] is turned into [`Fact`]s. [`State::apply`] folds recorded facts into
//! tasks, and [`State::due`] derives from the tasks what is left to do.

mod activity;
mod attachment;
mod block;
mod budget;
mod command;
mod consent;
mod dispatch;
mod event;
mod feedback;
mod flaky;
mod hosts;
mod ids;
mod memory;
mod mergeability;
mod offer;
mod plan;
mod pm;
mod pull;
mod refusal;
mod requirements;
mod schedule;
mod seed;
mod spend;
mod state;
pub mod step;
mod task;
pub mod trailers;
mod usage;
mod usd;
pub mod verdict;
mod word;

pub use activity::{Activities, Activity};
pub use attachment::{Attachment, AttachmentKind};
pub use block::{Block, HookFailure, PushConcern, WayPast};
pub use budget::{Budget, Limit};
pub use command::{Command, Sender};
pub use consent::{Channel, Consent, OrderScope, Person};
pub use dispatch::Layer;
pub use event::{Actor, Carried, Effect, Event, Fact, FileChange, Record, TakenIn, Wait};
pub use feedback::{CheckFailure, CheckName, Feedback};
pub use flaky::FlakyChecks;
pub use hosts::{Hosts, Opening, is_among};
pub use ids::{Commit, ModelName, StoreId, Strategy, TaskId, TaskKey, Writer};
pub use memory::Memory;
pub use mergeability::{CheckState, CiCheck, Ejection, EjectionCause, Mergeability, QueuePlace, Want};
pub use offer::{Offer, OfferId, Question, Seen, Subject, Unseen};
pub use plan::{NewTask, Plan, title_from};
pub use pm::{Conversation, Message, Proposal, Reply, Source};
pub use pull::{ListedPull, Pull, PullEvent, PullId, PullSnapshot, PullStatus, PullStep, RepoName, Trigger};
pub use refusal::{Choice, Refusal, Setback};
pub use requirements::Requirements;
pub use schedule::{Schedule, ScheduleTarget, Timer, When};
pub use seed::{Origin, Seed};
pub use spend::{Spend, SpendEntry, Subtotal};
pub use state::{RepoState, State};
pub use step::Step;
pub use step::comments::PrComment;
pub use task::*;
pub use usage::{Cost, ModelCall, Usage};
pub use usd::Usd;
pub use verdict::Review;
pub use word::{Order, Selection};

//! rolegate lets one person run a team of coding agents and keep the last word.
//!
//! The modules are layers, and each imports only those below it. `docs/architecture.md` has the table.

pub mod agent;
pub mod attachments;
pub mod cli;
pub mod config;
pub mod digest;
pub mod error;
pub mod files;
pub mod forge;
pub mod git;
pub mod instructions;
pub mod keys;
pub mod language;
pub mod messages;
pub mod policy;
pub mod retry;
pub mod review;
pub mod roles;
pub mod sandbox;
pub mod secrets;
pub mod serve;
pub mod store;
pub mod supervisor;
pub mod sync;
pub mod text;
pub mod workflow;

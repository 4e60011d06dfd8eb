//! The fake GitHub refuses what GitHub refuses, and takes the same request once the reason is gone.
#![cfg(test)]

mod access;
mod ci;
mod graphql;
mod queue;
mod reviews;
mod rig;
mod rules;

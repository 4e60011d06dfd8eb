//! The sandbox, with the real bubblewrap, git and Temporal. Every file and server that a test aims at is its own.
#![cfg(test)]

mod absent;
mod caches;
mod commands;
mod network;
mod place;
mod reach;
mod recipes;
mod repositories;
mod rig;
mod toolchains;
mod worktrees;

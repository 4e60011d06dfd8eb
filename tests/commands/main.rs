//! What each command prints, whole. A test is a short story: a scripted model, a few commands, and their output.
#![cfg(test)]

mod audit;
mod blocks;
mod chinese;
mod cost;
mod gc;
mod hosts;
mod log;
mod memory;
mod merge;
mod policy;
mod schedule;
mod settings;
mod show;
mod status;
mod steer;
mod story;
mod task;
mod work;

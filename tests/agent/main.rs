#![cfg(test)]

mod compaction;
mod faults;
mod formats;
mod network;
mod rig;
mod settings;
mod turns;
mod wire;

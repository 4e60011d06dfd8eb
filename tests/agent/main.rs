#![cfg(test)]

mod arguments;
mod caching;
mod call_ids;
mod compaction;
mod effort;
mod faults;
mod formats;
mod images;
mod keys;
mod network;
mod prices;
mod quirks;
mod refusals;
mod rig;
mod settings;
mod turns;
mod vendors;
mod wire;

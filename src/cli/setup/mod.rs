//! The commands that fit rolegate to a machine and its other tools.

pub mod doctor;
pub mod init;
pub mod mcp;

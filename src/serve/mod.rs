//! The ways in for other programs.

pub mod lsp;
pub mod mcp;

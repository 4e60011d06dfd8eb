//! The tools that rolegate offers to other agents.

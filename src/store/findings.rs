//! Past findings, and what users thought of them.

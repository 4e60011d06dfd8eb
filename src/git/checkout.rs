//! Moves a branch, and any checkout of it, without losing the user's files.

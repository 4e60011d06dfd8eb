//! Fetches and pushes.

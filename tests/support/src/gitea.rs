//! A real Gitea on loopback.

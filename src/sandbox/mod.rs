//! Where workers run: bubblewrap, a private git directory, and one way out through a proxy.

/// rolegate's own binary is each sandbox's first process. `None` if this process is not one of those.
pub fn run_if_inside() -> Option<std::process::ExitCode> {
    None
}

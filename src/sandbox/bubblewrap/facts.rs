//! What this machine has that a developer should know of.

use super::host_view::Machine;
use crate::config::sandbox::SandboxSettings;
use crate::sandbox::MachineFacts;

/// The best for screenshots first.
const BROWSERS: [&str; 5] = ["chromium", "chromium-browser", "google-chrome", "microsoft-edge", "firefox"];

impl Machine {
    pub fn facts(&self, settings: &SandboxSettings) -> MachineFacts {
        let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
        let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux");
        let browser = BROWSERS.into_iter().find(|name| which::which_in(name, self.env.get("PATH"), "/").is_ok());
        MachineFacts {
            system: format!("{}, {}", name.trim_matches('"'), std::env::consts::ARCH),
            browser: browser.map(str::to_owned),
            host_ports: settings.host_ports.clone(),
            hosts: settings.open_hosts(&<_>::default()),
            is_offline: settings.offline,
        }
    }
}

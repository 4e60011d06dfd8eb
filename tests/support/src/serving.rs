//! `rolegate serve` on a free port.

use std::fs;

use crate::{Background, World, until};

pub struct Serving {
    pub url: String,
    pub process: Background,
}

impl World {
    /// All that the processes from [`World::start`] have printed.
    pub fn background_output(&self) -> String {
        fs::read_to_string(self.root.join("background.log")).unwrap_or_default()
    }

    pub fn serve(&self) -> Serving {
        self.serve_with(&[])
    }

    /// The link that signs a browser in to the dashboard.
    pub fn sign_in_link(&self, serving: &Serving) -> String {
        let address = serving.url.trim_start_matches("http://");
        self.rolegate(&["serve", "--link", "--listen", address]).exits(0).stdout.trim().to_owned()
    }

    pub fn serve_with(&self, options: &[&str]) -> Serving {
        let seen = self.background_output().len();
        let mut process = self.start(&[&["serve", "--listen", "127.0.0.1:0"], options].concat());
        let address = || {
            self.background_output()[seen..]
                .lines()
                .find_map(|line| Some(line.strip_prefix("Listening on ")?.to_owned()))
        };
        until("serve to listen", || {
            assert!(process.0.try_wait().unwrap().is_none(), "{}", self.background_output());
            address().is_some()
        });
        Serving { url: address().unwrap(), process }
    }
}

/// Posts the body, and returns the status.
pub fn post(url: &str, headers: &[(&str, &str)], body: &[u8]) -> Option<u16> {
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let request = headers.iter().fold(client.post(url), |request, (name, value)| request.header(*name, *value));
    Some(request.send(body).ok()?.status().as_u16())
}

//! Which hosts and addresses a sandbox may reach.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};

/// Amazon's metadata service, which over IPv6 is not link-local.
const METADATA_V6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);

/// The patterns that allow every host.
pub fn any_host() -> BTreeSet<String> {
    ["*".into()].into()
}

/// A host's name stands for its two web ports. Any other port is part of the name.
pub fn name(host: &url::Host, port: u16) -> String {
    let host = host.to_string();
    let host = host.trim_end_matches('.');
    if matches!(port, 80 | 443) { host.to_owned() } else { format!("{host}:{port}") }
}

/// Whether an address is the machine's own loopback or on its link, where no sandbox may go.
pub fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unspecified() || v6.is_unicast_link_local() || v6 == METADATA_V6,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::is_among;

    #[test]
    fn loopback_and_link_local_addresses_are_known_in_each_form() {
        for local in ["127.0.0.1", "127.8.8.8", "0.0.0.0", "169.254.1.1", "::1", "::", "::ffff:127.0.0.1", "fe80::1"] {
            assert!(is_local(local.parse().unwrap()), "{local}");
        }
        for remote in ["10.0.0.7", "192.0.2.1", "2001:db8::1"] {
            assert!(!is_local(remote.parse().unwrap()), "{remote}");
        }
    }

    #[test]
    fn a_pattern_covers_its_own_hosts_and_ports() {
        let hosts = ["a.test".into(), "*.b.test".into(), "c.test:8443".into()];
        let allows = |host, port| is_among(&name(&url::Host::parse(host).unwrap(), port), &hosts);
        assert!(allows("A.test.", 443) && allows("x.b.test", 80) && allows("c.test", 8443));
        assert!(!allows("a.test", 22) && !allows("xa.test", 443) && !allows("xb.test", 443) && !allows("c.test", 443));
    }
}

//! Which hosts and addresses the proxy may dial. No I/O.
//!
//! A name is looked up only if it is listed, so that DNS carries nothing out. Whoever controls a listed name can point
//! it anywhere, so the addresses that it leads to are judged too, and only those are dialled.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use http::uri::Authority;
use ipnet::{Ipv4Net, Ipv6Net};
use ptyard_protocol::broker::{BaseUrl, EgressRule, HostPattern};

const LONGEST_NAME: usize = 253;
/// A range that is wider than this, such as 0.0.0.0/0, means the internet, and opens no private address.
const WIDEST_PRIVATE_RANGE: u8 = 7;

const fn v4(a: u8, b: u8, c: u8, d: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), length)
}

const fn v6(a: u16, b: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), length)
}

const NOT_PUBLIC_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 0, 8),
    v4(10, 0, 0, 0, 8),
    v4(100, 64, 0, 0, 10),
    v4(127, 0, 0, 0, 8),
    // Azure's services for the node itself.
    v4(168, 63, 129, 16, 32),
    v4(169, 254, 0, 0, 16),
    v4(172, 16, 0, 0, 12),
    v4(192, 0, 0, 0, 24),
    v4(192, 0, 2, 0, 24),
    v4(192, 88, 99, 0, 24),
    v4(192, 168, 0, 0, 16),
    v4(198, 18, 0, 0, 15),
    v4(198, 51, 100, 0, 24),
    v4(203, 0, 113, 0, 24),
    v4(224, 0, 0, 0, 3),
];
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Teredo and 6to4, which lead to IPv4 addresses, and the ranges for documentation.
const NOT_PUBLIC_V6: [Ipv6Net; 4] = [v6(0x2001, 0, 23), v6(0x2002, 0, 16), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    /// An address counts as one in every spelling that a resolver would take for it, such as `0x7f.1`.
    pub fn parse(authority: &Authority, default_port: Option<u16>) -> Option<Self> {
        let host = match url::Host::parse(authority.host()).ok()? {
            url::Host::Domain(name) if name.len() <= LONGEST_NAME => Host::Name(name.trim_end_matches('.').into()),
            url::Host::Domain(_) => return None,
            url::Host::Ipv4(address) => Host::Address(address.into()),
            url::Host::Ipv6(address) => Host::Address(address.to_canonical()),
        };
        Some(Self { host, port: authority.port_u16().or(default_port)? })
    }

    pub fn is_listed(&self, rules: &[EgressRule]) -> bool {
        patterns(rules, self.port).any(|pattern| match (pattern, &self.host) {
            (HostPattern::Any, _) => true,
            (HostPattern::Name(listed), Host::Name(name)) => listed == name,
            (HostPattern::Below(domain), Host::Name(name)) => {
                name.strip_suffix(domain).is_some_and(|it| it.ends_with('.'))
            }
            (HostPattern::Network(network), Host::Address(address)) => network.contains(address),
            _ => false,
        })
    }

    /// Whether an address that a listed host leads to may be dialled.
    pub fn may_dial(&self, address: IpAddr, rules: &[EgressRule]) -> bool {
        let address = address.to_canonical();
        let opens_it = |pattern: &HostPattern| match pattern {
            HostPattern::Network(network) => network.prefix_len() >= WIDEST_PRIVATE_RANGE && network.contains(&address),
            _ => false,
        };
        is_public(address) || patterns(rules, self.port).any(opens_it)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Name(name) => write!(formatter, "{name}:{}", self.port),
            Host::Address(address) => std::net::SocketAddr::new(*address, self.port).fmt(formatter),
        }
    }
}

pub fn lists(rules: &[EgressRule], server: &BaseUrl) -> bool {
    let destination = server.host().parse().ok().and_then(|host| Destination::parse(&host, Some(server.port())));
    destination.is_some_and(|destination| destination.is_listed(rules))
}

fn patterns(rules: &[EgressRule], port: u16) -> impl Iterator<Item = &HostPattern> {
    rules.iter().filter(move |rule| rule.ports.contains(&port)).map(|rule| &rule.host)
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&address))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(hosts: &[&str]) -> Vec<EgressRule> {
        hosts.iter().map(|host| EgressRule { host: host.parse().unwrap(), ports: vec![80, 443] }).collect()
    }

    fn destination(authority: &str) -> Destination {
        Destination::parse(&authority.parse().unwrap(), None).unwrap()
    }

    #[test]
    fn a_host_is_listed_by_whole_labels_and_for_its_ports() {
        let rules = rules(&["example.com", "*.example.org", "10.1.0.0/16"]);
        let cases = [
            ("example.com:443", true),
            ("EXAMPLE.com.:80", true),
            ("example.com:22", false),
            ("www.example.com:443", false),
            ("example.com.evil.test:443", false),
            ("example.com@evil.test:443", false),
            ("a.b.example.org:443", true),
            ("example.org:443", false),
            ("badexample.org:443", false),
            ("10.1.2.3:80", true),
            ("[::ffff:10.1.2.3]:80", true),
            ("10.2.2.3:80", false),
        ];

        for (authority, expected) in cases {
            assert_eq!(destination(authority).is_listed(&rules), expected, "{authority}");
        }
    }

    #[test]
    fn an_address_is_known_in_any_spelling() {
        for authority in
            ["127.0.0.1:80", "127.1:80", "2130706433:80", "0x7f.1:80", "0177.0.0.1:80", "[::ffff:7f00:1]:80"]
        {
            assert_eq!(destination(authority).host, Host::Address(Ipv4Addr::LOCALHOST.into()), "{authority}");
        }
    }

    #[test]
    fn no_wildcard_opens_an_address_that_is_not_public() {
        let rules = rules(&["*", "example.com", "0.0.0.0/0", "::/0"]);
        let may_dial = |address: &str| destination("example.com:443").may_dial(address.parse().unwrap(), &rules);

        let private = "0.0.0.0 10.96.0.1 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 172.31.255.255 192.0.0.192 \
                       192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:169.254.169.254 \
                       64:ff9b::a9fe:a9fe 2001::1 2002:a00:1:: fc00::1 fd00:ec2::254 fe80::1 ff02::1";
        for address in private.split(' ') {
            assert!(!may_dial(address), "{address}");
        }
        for address in "9.9.9.9 100.128.0.1 172.32.0.1 ::ffff:9.9.9.9 64:ff9b::909:909 2620:fe::fe".split(' ') {
            assert!(may_dial(address), "{address}");
        }
    }

    #[test]
    fn a_private_address_that_is_listed_is_open_on_its_own_ports() {
        let rules = rules(&["*", "10.96.0.0/16", "fc00::/7"]);
        let may_dial = |authority, address: &str| destination(authority).may_dial(address.parse().unwrap(), &rules);

        assert!(may_dial("mirror:443", "10.96.3.4"));
        assert!(may_dial("mirror:443", "fd00::1"));
        assert!(!may_dial("mirror:443", "10.97.3.4"));
        assert!(!may_dial("mirror:8443", "10.96.3.4"));
    }
}

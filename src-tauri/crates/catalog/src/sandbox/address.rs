//! Hosts and ports, each with one spelling, and the rules of `sandbox.network` that cover them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const LONGEST_NAME: usize = 253;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Host {
    /// `localhost`, `127.0.0.1` and `::1`, between which programs choose freely.
    Local,
    Ip(IpAddr),
    /// In lower case.
    Name(String),
}

impl Host {
    pub fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some(address.into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        if name == "localhost" {
            return Some(Self::Local);
        }
        let is_name = name.len() <= LONGEST_NAME && !name.starts_with('-') && name.split('.').all(is_label);
        is_name.then_some(Self::Name(name))
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        let address = address.to_canonical();
        if address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST || address.is_unspecified() {
            Self::Local
        } else {
            Self::Ip(address)
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("localhost"),
            Self::Ip(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Self::Ip(address) => address.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// Where a connection goes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub host: Host,
    pub port: u16,
}

impl Address {
    pub fn is_web(&self) -> bool {
        matches!(self.port, 80 | 443)
    }

    /// Whether it is known to be on this machine or its own network. A name says nothing until it is looked up.
    pub fn is_private(&self) -> bool {
        match self.host {
            Host::Local => true,
            Host::Name(_) => false,
            Host::Ip(IpAddr::V4(ip)) => {
                let is_carriers = matches!(ip.octets(), [100, 64..128, ..]);
                ip.is_private() || is_carriers || self.is_on_link() || matches!(ip.octets(), [0 | 224.., ..])
            }
            Host::Ip(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_multicast() || self.is_on_link(),
        }
    }

    /// Loopback and link-local addresses, where services trust whoever can connect.
    pub fn is_on_link(&self) -> bool {
        match self.host {
            Host::Local => true,
            Host::Name(_) => false,
            Host::Ip(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_link_local(),
            Host::Ip(IpAddr::V6(ip)) => ip.is_unicast_link_local(),
        }
    }

    /// The rule that a user would write for it.
    pub fn rule(&self) -> AddressRule {
        let is_site = self.is_web() && matches!(self.host, Host::Name(_));
        AddressRule { hosts: Hosts::One(self.host.clone()), port: (!is_site).then_some(self.port) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Hosts {
    Public,
    /// With its leading dot.
    Below(String),
    One(Host),
}

/// One item of `sandbox.network`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AddressRule {
    hosts: Hosts,
    pub port: Option<u16>,
}

impl AddressRule {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (hosts, port) = match text.rsplit_once(':') {
            Some((hosts, port)) if hosts.ends_with(']') || !hosts.contains(':') => {
                (hosts, Some(port.parse().ok().filter(|port| *port != 0)?))
            }
            _ => (text, None),
        };
        let hosts = match hosts.strip_prefix("*.").map(Host::parse) {
            _ if hosts == "*" => Hosts::Public,
            Some(Some(Host::Name(name))) => Hosts::Below(format!(".{name}")),
            Some(_) => return None,
            None => Hosts::One(Host::parse(hosts)?),
        };
        Some(Self { hosts, port })
    }

    pub fn covers(&self, address: &Address) -> bool {
        self.port.is_none_or(|port| port == address.port) && self.has(&address.host)
    }

    /// Whether it is `*`, which does not cover a name that turns out to be on the user's own network.
    pub fn is_every_public_host(&self) -> bool {
        self.hosts == Hosts::Public
    }

    fn has(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Public, _) => !Address { host: host.clone(), port: 0 }.is_private(),
            (Hosts::Below(suffix), Host::Name(name)) => name.ends_with(suffix),
            (Hosts::Below(_), _) => false,
            (Hosts::One(own), _) => own == host,
        }
    }

    fn has_all(&self, hosts: &Hosts) -> bool {
        match hosts {
            Hosts::Public => self.hosts == Hosts::Public,
            Hosts::Below(suffix) => self.has(&Host::Name(suffix.clone())),
            Hosts::One(host) => self.has(host),
        }
    }

    /// What both cover.
    pub fn within(&self, other: &Self) -> Option<Self> {
        if self.port.zip(other.port).is_some_and(|(own, other)| own != other) {
            return None;
        }
        let inner =
            [(self, other), (other, self)].into_iter().find(|(inner, outer)| outer.has_all(&inner.hosts))?.0;
        Some(Self { hosts: inner.hosts.clone(), port: self.port.or(other.port) })
    }
}

impl fmt::Display for AddressRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Public => f.write_str("*")?,
            Hosts::Below(suffix) => write!(f, "*{suffix}")?,
            Hosts::One(host) => host.fmt(f)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

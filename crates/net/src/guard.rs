//! Keeps addresses that strangers choose away from the machine and its private networks.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::NetError;

/// Admits public addresses, and the networks that an operator adds.
#[derive(Debug, Clone, Default)]
pub struct Guard {
    allowed: Arc<[IpNet]>,
}

/// From the IANA special-purpose registries, with multicast and one cloud's public-looking metadata address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|network| network.parse().expect("a valid network"))
        .collect()
});

impl Guard {
    pub fn allowing(networks: &[IpNet]) -> Self {
        Self { allowed: networks.into() }
    }

    pub fn admits(&self, address: IpAddr) -> bool {
        let address = canonical(address);
        let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        is_in(&self.allowed) || !is_in(&NOT_PUBLIC)
    }
}

/// The IPv4 address behind a mapped or NAT64 one.
fn canonical(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from(v6.to_bits() as u32).into()
        }
        other => other.to_canonical(),
    }
}

/// The addresses checked are the ones connected to, so a name cannot change its answer in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let (admitted, refused): (Vec<SocketAddr>, Vec<_>) = found.partition(|address| guard.admits(address.ip()));
            match refused.first() {
                Some(address) if admitted.is_empty() => Err(NetError::Refused(address.ip()).into()),
                _ => Ok(Box::new(admitted.into_iter()) as Addrs),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass() {
        let admits = |address: &str| Guard::default().admits(address.parse().unwrap());
        for address in "0.0.0.0 127.9.9.9 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 \
                        255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: fe80::1 \
                        fd00:ec2::254 ff02::1"
            .split_whitespace()
        {
            assert!(!admits(address), "{address}");
        }
        for address in ["172.32.0.1", "93.184.216.34", "::ffff:93.184.216.34", "64:ff9b::5db8:d822", "2606:2800::1"] {
            assert!(admits(address), "{address}");
        }
    }

    #[test]
    fn an_operator_can_admit_a_network() {
        let guard = Guard::allowing(&["127.0.0.0/8".parse().unwrap()]);
        assert!(guard.admits("::ffff:127.0.0.1".parse().unwrap()));
        assert!(!guard.admits("10.0.0.1".parse().unwrap()));
    }
}

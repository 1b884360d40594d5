//! Limits how many scans each client may ask for.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

const HOUR: Duration = Duration::from_secs(3600);

/// A client may spend an hour's share at once, and earns it back evenly.
pub struct Limiter {
    cost: Option<Duration>,
    /// When each client will have earned all of it back.
    rested_at: HashMap<IpAddr, Instant>,
}

impl Limiter {
    pub fn new(per_hour: u32) -> Self {
        Self { cost: HOUR.checked_div(per_hour), rested_at: HashMap::new() }
    }

    /// The error is how long to wait.
    pub fn charge(&mut self, client: IpAddr, now: Instant) -> Result<(), Duration> {
        let cost = self.cost.ok_or(HOUR)?;
        if self.rested_at.len() == self.rested_at.capacity() {
            self.rested_at.retain(|_, rested_at| *rested_at > now);
        }
        let rested_at = self.rested_at.entry(network(client)).or_insert(now);
        let next = now.max(*rested_at) + cost;
        if next > now + HOUR {
            return Err(next - (now + HOUR));
        }
        *rested_at = next;
        Ok(())
    }
}

/// One IPv6 subscriber has a whole /64.
fn network(client: IpAddr) -> IpAddr {
    match client.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

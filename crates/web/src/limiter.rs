//! Limits how many scans each client may ask for.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use ipnet::Ipv6Net;

const HOUR: Duration = Duration::from_secs(3600);

/// A client may spend an hour's share at once, and earns it back evenly.
pub struct Limiter {
    /// The time that earns one scan back. None when no scan is allowed.
    cost: Option<Duration>,
    /// When each client will have earned all of it back.
    refilled_at: HashMap<IpAddr, Instant>,
}

impl Limiter {
    pub fn new(per_hour: u32) -> Self {
        Self { cost: HOUR.checked_div(per_hour), refilled_at: HashMap::new() }
    }

    /// The error is how long to wait.
    pub fn charge(&mut self, client: IpAddr, now: Instant) -> Result<(), Duration> {
        let cost = self.cost.ok_or(HOUR)?;
        // A client that has earned everything back needs no entry. Those are dropped when the map is full.
        if self.refilled_at.len() == self.refilled_at.capacity() {
            self.refilled_at.retain(|_, refilled_at| *refilled_at > now);
        }
        let refilled_at = self.refilled_at.entry(network(client)).or_insert(now);
        let next = now.max(*refilled_at) + cost;
        if next > now + HOUR {
            return Err(next - (now + HOUR));
        }
        *refilled_at = next;
        Ok(())
    }
}

/// One IPv6 subscriber has a whole /64.
fn network(client: IpAddr) -> IpAddr {
    match client.to_canonical() {
        IpAddr::V6(address) => Ipv6Net::new_assert(address, 64).network().into(),
        address => address,
    }
}

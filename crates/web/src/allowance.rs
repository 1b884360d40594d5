//! How many scans each client may still ask for. One of a name that does not exist is given back.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use driftless_store::{NoteReason, Store};

use crate::limiter::Limiter;
use crate::problem::Result;

const MAX_CHARGES_KEPT: usize = 10_000;
const MAX_CHARGES_EXAMINED: usize = 20;

pub struct Allowance {
    scans: Limiter,
    /// Looking for a name still costs the index a request, so refunds have a limit too.
    refunds: Limiter,
    /// The newest, each with the target that it was for.
    charges: VecDeque<(IpAddr, String)>,
}

impl Allowance {
    pub fn new(per_hour: u32) -> Self {
        Self { scans: Limiter::new(per_hour), refunds: Limiter::new(per_hour), charges: VecDeque::new() }
    }

    /// The inner error is how long to wait.
    pub async fn charge(&mut self, store: &Store, client: IpAddr, target: &str) -> Result<Result<(), Duration>> {
        let charged = self.scans.charge(client, Instant::now());
        if charged.is_err() && !self.refund(store, client).await? {
            return Ok(charged);
        }
        self.charges.push_front((client, target.to_owned()));
        self.charges.truncate(MAX_CHARGES_KEPT);
        Ok(Ok(()))
    }

    async fn refund(&mut self, store: &Store, client: IpAddr) -> Result<bool> {
        let own = self.charges.iter().enumerate().filter(|(_, (payer, _))| *payer == client);
        for (position, target) in
            Vec::from_iter(own.take(MAX_CHARGES_EXAMINED).map(|(at, (_, target))| (at, target.clone())))
        {
            if was_not_found(store, &target).await? {
                self.charges.remove(position);
                return Ok(self.refunds.charge(client, Instant::now()).is_ok());
            }
        }
        Ok(false)
    }
}

async fn was_not_found(store: &Store, target: &str) -> Result<bool> {
    let Some(subject) = store.public_subject(target).await? else { return Ok(false) };
    let state = store.scan_state(&subject).await?.filter(|state| state.requested_at.is_none());
    Ok(state.and_then(|state| state.note).is_some_and(|note| note.reason == NoteReason::NotFound))
}

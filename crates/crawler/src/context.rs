//! What every job may use.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use driftless_capture::Engine;
use driftless_net::{Blocks, Client, Politeness};
use driftless_scan::resolve::Resolver;
use driftless_scan::{Clock, Scanner};
use driftless_store::Store;

use crate::room::Room;

pub(crate) struct JobContext {
    pub engine: Engine,
    pub store: Store,
    pub clock: Clock,
    /// Set while the schedule is from the future, and nothing shows which clock is wrong.
    pub doubts_the_clock: AtomicBool,
    pub list_room: Room,
    pub history_room: Room,
    /// It has the address guard.
    client: Client,
    blocks: Mutex<Blocks>,
}

impl JobContext {
    pub fn new(engine: Engine, store: Store, clock: Clock, guarded: Client) -> Self {
        Self {
            engine,
            store,
            clock,
            doubts_the_clock: false.into(),
            list_room: Room::for_new_lists(),
            history_room: Room::for_histories(),
            client: guarded,
            blocks: Mutex::default(),
        }
    }

    pub fn scanner(&self) -> Scanner<'_> {
        Scanner::new(&self.engine, &self.store, self.clock)
    }

    /// For the requests of one visit.
    pub fn politeness(&self) -> Arc<Politeness> {
        Politeness::new(self.blocks())
    }

    pub fn client(&self, politeness: Arc<Politeness>) -> Client {
        self.client.with_politeness(politeness)
    }

    pub fn resolver(&self, politeness: Arc<Politeness>) -> Resolver<'_> {
        Resolver::for_service(&self.engine, self.client(politeness))
    }

    pub fn blocks(&self) -> Blocks {
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_blocks(&self, blocks: Blocks) {
        *self.blocks.lock().unwrap_or_else(PoisonError::into_inner) = blocks;
    }
}

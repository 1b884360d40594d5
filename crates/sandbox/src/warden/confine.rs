//! Gives up everything that the program must not inherit.

use std::io;

use rustix::process::{
    DumpableBehavior, Gid, Resource, Rlimit, Uid, getrlimit, getuid, set_dumpable_behavior, setrlimit,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::seccomp;
use crate::wire::{JobSpec, NOBODY};
use crate::{Limits, image_root};

/// The kernel counts threads with processes, and a runtime starts a few for each core.
const THREADS_PER_PROCESS: u64 = 8;
const SPARE_THREADS: u64 = 128;
/// Runtimes map far more than they touch, so this only stops a burst between two readings of the meter.
const MAPPED_PER_USED: u64 = 4;

pub(super) fn apply(spec: &JobSpec) -> io::Result<()> {
    if spec.has_own_root {
        std::os::unix::fs::chroot(image_root::MOUNT)?;
        std::env::set_current_dir("/")?;
    }
    if getuid().is_root() {
        become_nobody(spec.reads_private_mounts)?;
    } else {
        let none = CapabilitySet::empty();
        thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    }
    set_resource_limits(spec.limits)?;
    // The program runs as the same user, and must not reach the warden's memory or descriptors through /proc.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    seccomp::apply()
}

fn set_resource_limits(limits: Limits) -> io::Result<()> {
    for (resource, limit) in [
        (Resource::Nproc, limits.processes * THREADS_PER_PROCESS + SPARE_THREADS),
        (Resource::Data, (limits.memory * MAPPED_PER_USED).max(2 << 30)),
        (Resource::Fsize, limits.disk),
        (Resource::Nofile, 4096),
        (Resource::Core, 0),
    ] {
        let hard_limit = getrlimit(resource).maximum.unwrap_or(u64::MAX);
        let limit = Some(limit.min(hard_limit));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

fn become_nobody(reads_private_mounts: bool) -> io::Result<()> {
    let (uid, gid) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    thread::set_keep_capabilities(true)?;
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_gid(gid, gid, gid)?;
    thread::set_thread_res_uid(uid, uid, uid)?;
    let kept = if reads_private_mounts { CapabilitySet::DAC_READ_SEARCH } else { CapabilitySet::empty() };
    thread::set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: kept })?;
    if reads_private_mounts {
        thread::configure_capability_in_ambient_set(kept, true)?;
    }
    Ok(())
}

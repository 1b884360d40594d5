//! The service: the jobs that keep scores up to date, when each is due, and the workers that run them.

// The futures of a backfill nest deeply.
#![recursion_limit = "256"]

mod context;
mod jobs;
mod outage;
mod room;
mod service;
mod timetable;

pub use service::{Capacity, Service, Tally};

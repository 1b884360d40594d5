//! The service: the jobs that keep scores up to date, when each is due, and the workers that run them.

mod context;
mod jobs;
mod outage;
mod room;
mod service;
mod timetable;

pub use service::{Capacity, Service, Tally};

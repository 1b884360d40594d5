//! Keeps scores up to date: capture what is new, confirm breaks, store, and score.

mod clock;
mod error;
mod jobs;
mod rescore;
pub mod scan;
pub mod service;

pub use clock::Clock;
pub use error::CrawlError;
pub use rescore::{Rescored, rescore};

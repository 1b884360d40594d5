//! Keeps scores up to date: capture what is new, confirm breaks, store, and score.

mod clock;
mod error;
pub mod scan;

pub use clock::Clock;
pub use error::CrawlError;

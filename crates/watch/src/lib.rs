//! Checks a team's servers on a schedule, keeps their history, and sends each incident to the alert channels once.

mod channels;
mod error;
pub mod feed;
mod history;
mod incidents;
mod interval;
mod keys;
mod log;
mod outbox;
mod reporter;
mod round;
mod watcher;

pub use error::WatchError;
pub use history::{History, HistoryQuery};
pub use interval::parse_interval;
pub use log::WatchLog;
pub use outbox::Services;
pub use reporter::Reporter;
pub use watcher::Watcher;

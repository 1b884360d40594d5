//! Stands between a client and a locked server.
//!
//! One thread reads each side and writes straight to the other, so a message that passes waits for no scheduler.
//! All that takes time, such as comparing lists, happens beside them.

mod endpoint;
mod error;
mod lines;
mod monitor;
mod outlet;
mod policy;
mod process;
mod proxy;
mod recorder;
mod refusal;
mod traffic;
mod unstarted;

pub use error::ProxyError;
pub use monitor::Comparison;
pub use proxy::Proxy;
pub use unstarted::answer_first_request;

/// Writes one line of the proxy's own to its log.
pub type Log = fn(&str);

/// A thread that panics ends the proxy, so nobody relies on what it left.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

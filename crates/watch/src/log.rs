//! What a watcher tells the person who runs it.

use driftless_notify::Alert;
use driftless_report::check::ServerReport;
use jiff::Timestamp;

pub trait WatchLog {
    fn checked(&self, at: Timestamp, report: &ServerReport);

    /// The alert is stored, and will be sent to the channels.
    fn alerted(&self, alert: &Alert) -> std::io::Result<()>;

    /// A fault of the watcher's own, which it outlasts.
    fn warn(&self, message: &str);
}

pub(crate) fn warn_of_error(log: &dyn WatchLog, outcome: Result<(), impl ToString>) {
    if let Err(error) = outcome {
        log.warn(&error.to_string());
    }
}

//! The service's log, on stderr: lines for a terminal, and JSON anywhere else.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

/// `DRIFTLESS_LOG` sets the filter, as in `warn` or `driftless=debug`.
pub fn start() {
    let filter = EnvFilter::try_from_env("DRIFTLESS_LOG").unwrap_or_else(|_| EnvFilter::new("driftless=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    // It fails only if a log has been started already.
    let _ = match std::io::stderr().is_terminal() {
        true => logs.compact().try_init(),
        false => logs.json().flatten_event(true).with_span_list(false).try_init(),
    };
}

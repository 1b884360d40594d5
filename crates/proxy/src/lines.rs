//! Reads a stream line by line, on a thread of its own.

use std::io::{BufRead, BufReader, Read};

use driftless_mcp::MAX_RELAYED_BYTES;
use tokio::sync::oneshot;

const BUFFER_BYTES: usize = 64 << 10;

/// The receiver gets the end of the stream, or why it was given up.
pub(crate) fn read_lines(
    stream: impl Read + Send + 'static,
    mut take: impl FnMut(String) + Send + 'static,
) -> oneshot::Receiver<Result<(), String>> {
    let (sender, end) = oneshot::channel();
    std::thread::spawn(move || {
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, stream);
        let outcome = loop {
            let mut line = Vec::new();
            match reader.by_ref().take(MAX_RELAYED_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => break Ok(()),
                Ok(MAX_RELAYED_BYTES) => break Err(format!("sent a line of over {} MiB", MAX_RELAYED_BYTES >> 20)),
                Ok(_) if line.trim_ascii().is_empty() => {}
                Ok(_) => take(
                    String::from_utf8(line).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()),
                ),
            }
        };
        sender.send(outcome)
    });
    end
}

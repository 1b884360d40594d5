//! Tells a client why there is no session, since few show a server's log.

use std::io::Write;
use std::time::Duration;

use driftless_mcp::Message;
use tokio::sync::mpsc;

use crate::lines::read_lines;
use crate::traffic::internal_error;

/// A client asks at once.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

pub async fn answer_first_request(why: &str) {
    let (sender, mut lines) = mpsc::unbounded_channel();
    read_lines(std::io::stdin(), move |line| drop(sender.send(line)));
    let line = tokio::time::timeout(FIRST_REQUEST_TIMEOUT, lines.recv()).await.ok().flatten();
    if let Some(id) = line.and_then(|line| Message::parse(line).ok()?.request_id().cloned()) {
        let _ = std::io::stdout().write_all(Message::error(&id, &internal_error(why)).line().as_bytes());
    }
}

//! One JSON message a line, over a process's standard streams.

use std::sync::{Arc, Mutex};

use futures::{StreamExt, future::BoxFuture};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

use crate::transport::{Mailer, Transport, deliver, mailbox};
use crate::{Fault, MAX_MESSAGE_BYTES, MAX_TOTAL_BYTES, Session};

/// The end of what a process printed outside the protocol: banners, logs, usage text.
#[derive(Debug, Clone, Default)]
pub struct Noise(Arc<Mutex<Vec<u8>>>);

impl Noise {
    const KEPT_BYTES: usize = 32 << 10;

    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(Self::KEPT_BYTES)..]);
        if kept.len() > 2 * Self::KEPT_BYTES {
            let excess = kept.len() - Self::KEPT_BYTES;
            kept.drain(..excess);
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())).into_owned()
    }
}

struct Stdio {
    input: Box<dyn AsyncWrite + Send + Unpin>,
    _reader: AbortOnDropHandle<()>,
}

/// A session that has not yet greeted the process.
pub fn connect_stdio(
    input: impl AsyncWrite + Send + Unpin + 'static,
    output: impl AsyncRead + Send + Unpin + 'static,
    noise: Noise,
    first_id: u64,
) -> Session {
    let (mailer, inbox) = mailbox();
    let reader = AbortOnDropHandle::new(tokio::spawn(async move {
        let end = read_lines(output, &mailer, &noise).await;
        let _ = mailer.send(Err(end)).await;
    }));
    Session::new(Box::new(Stdio { input: Box::new(input), _reader: reader }), inbox, first_id)
}

impl Transport for Stdio {
    fn send<'a>(&'a mut self, message: &'a Value, _: Option<&'a str>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            // After a broken pipe the reader knows more about why the process went.
            let _ = self.input.write_all(format!("{message}\n").as_bytes()).await;
            let _ = self.input.flush().await;
            Ok(())
        })
    }
}

async fn read_lines(output: impl AsyncRead + Unpin, mailer: &Mailer, noise: &Noise) -> Fault {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_MESSAGE_BYTES);
    let mut lines = FramedRead::new(output.take(MAX_TOTAL_BYTES as u64), codec);
    while let Some(line) = lines.next().await {
        match line {
            Ok(line) => match message_in(&line) {
                Ok(Some(message)) => deliver(mailer, message).await,
                Ok(None) => noise.push(&[&line[..], b"\n"].concat()),
                Err(fault) => return fault,
            },
            Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                return Fault::TooLarge(format!("it printed a line longer than {} MiB", MAX_MESSAGE_BYTES >> 20));
            }
            Err(AnyDelimiterCodecError::Io(_)) => break,
        }
    }
    match lines.get_ref().limit() {
        0 => Fault::TooLarge(format!("it printed more than {} MiB", MAX_TOTAL_BYTES >> 20)),
        _ => Fault::Closed,
    }
}

/// A banner with no line end shares its line with the first message, so parsing starts at each early bracket.
fn message_in(line: &[u8]) -> Result<Option<Value>, Fault> {
    const MAX_STARTS: usize = 8;
    let is_message = |value: &Value| {
        value.get("jsonrpc").is_some()
            || (value.get("id").is_some() && (value.get("result").is_some() || value.get("error").is_some()))
    };
    let line = String::from_utf8_lossy(line);
    for (start, _) in line.match_indices(['{', '[']).take(MAX_STARTS) {
        match serde_json::from_str::<Value>(&line[start..]) {
            // A log line may quote one of our own requests.
            Ok(value) if start > 0 && value.get("method").is_some() => break,
            Ok(value) if is_message(&value) || value.get(0).is_some_and(is_message) => return Ok(Some(value)),
            Err(error) if error.to_string().starts_with("recursion limit") => {
                return Err(Fault::TooLarge("it sent JSON nested deeper than 128 levels".into()));
            }
            _ => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_told_from_noise() {
        let found = |line: &str| message_in(line.as_bytes()).unwrap().is_some();
        assert!(found("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\r"));
        assert!(found("\u{feff}[info] ready {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}"));
        assert!(found("[{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}]"));
        assert!(!found("{\"level\":\"info\",\"id\":1}"));
        assert!(!found("got {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}"));
    }
}

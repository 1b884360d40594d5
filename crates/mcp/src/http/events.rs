//! Reads a stream of server-sent events, and takes it up again where the server has left off.

use std::time::Duration;

use driftless_net::header::{HeaderMap, HeaderValue};
use driftless_net::{Client, NetError, Response, capped_stream};
use futures::{StreamExt, stream, stream::BoxStream};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use url::Url;

use crate::transport::{InboxSender, deliver};
use crate::{Allowance, Fault};

/// For a server that names none.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
/// A server that asks for no wait must not get a flood.
const MIN_RETRY: Duration = Duration::from_millis(50);
/// The caller's own time limit usually ends it sooner.
const MAX_RESUMPTIONS: usize = 100;
const MIN_RECONNECT_INTERVAL: Duration = Duration::from_secs(10);

pub(super) type Events = BoxStream<'static, Result<Sse, Fault>>;

/// An event that lacks its last blank line counts too, as in the Go SDK.
pub(super) fn events(response: Response, limit: usize) -> Events {
    let ending = stream::once(async { Ok("\n\n".into()) });
    let fault = |error| match error {
        sse_stream::Error::Body(cause) if cause.is::<NetError>() => {
            cause.downcast::<NetError>().map_or(Fault::Closed, |cause| Fault::from(*cause))
        }
        other => Fault::Protocol(format!("the event stream is malformed: {other}")),
    };
    SseByteStream::new(capped_stream(response, limit).chain(ending)).map(move |event| event.map_err(fault)).boxed()
}

/// What the data of an event turned out to be.
#[derive(PartialEq)]
pub(super) enum Taken {
    NoMessage,
    Message,
    AwaitedReply,
}

/// Where a server's messages go.
pub(super) trait Sink: Send + Sync {
    fn take(&self, text: String, awaited: Option<&Value>) -> impl Future<Output = Result<Taken, Fault>> + Send;
}

/// A session's inbox.
pub(super) struct ParsingSink(pub InboxSender, pub Allowance);

impl Sink for ParsingSink {
    async fn take(&self, text: String, awaited: Option<&Value>) -> Result<Taken, Fault> {
        let Ok(message) = self.1.parse(&text)? else { return Ok(Taken::NoMessage) };
        let is_awaited = |one: &Value| awaited.is_some() && one.get("id") == awaited && one.get("method").is_none();
        let is_last = is_awaited(&message) || message.as_array().is_some_and(|batch| batch.iter().any(is_awaited));
        deliver(&self.0, message).await;
        Ok(if is_last { Taken::AwaitedReply } else { Taken::Message })
    }
}

/// Hands a server's messages to a sink, and remembers where its stream stands.
pub(super) struct EventReader<S> {
    sink: S,
    last_event: Option<HeaderValue>,
    retry: Duration,
}

/// The GET that opens a stream.
pub(super) struct StreamRequest {
    pub client: Client,
    pub url: Url,
    pub headers: HeaderMap,
}

impl<S: Sink> EventReader<S> {
    pub fn new(sink: S) -> Self {
        Self { sink, last_event: None, retry: DEFAULT_RETRY }
    }

    /// Until the reply to `awaited` has come, or the stream ends.
    pub async fn read(&mut self, mut events: Events, awaited: Option<&Value>) -> Result<(), Fault> {
        while let Some(event) = events.next().await {
            let Sse { data, id, retry, .. } = event?;
            self.retry = retry.map_or(self.retry, Duration::from_millis);
            let data = data.unwrap_or_default();
            let is_blank = data.trim().is_empty();
            let taken = self.sink.take(data, awaited).await?;
            // An event that was cut short has to come again.
            if taken != Taken::NoMessage || is_blank {
                self.last_event = id.and_then(|id| id.parse().ok()).or(self.last_event.take());
            }
            if taken == Taken::AwaitedReply {
                return Ok(());
            }
        }
        Err(Fault::Closed)
    }

    /// As `read`, but a stream whose events have ids is opened again until the reply has come.
    pub async fn read_resuming(
        &mut self,
        first: Response,
        limit: usize,
        awaited: &Value,
        request: &StreamRequest,
    ) -> Result<(), Fault> {
        let mut outcome = self.read(events(first, limit), Some(awaited)).await;
        for _ in 0..MAX_RESUMPTIONS {
            if !matches!(outcome, Err(Fault::Closed | Fault::Net(_))) || self.last_event.is_none() {
                break;
            }
            tokio::time::sleep(self.retry.max(MIN_RETRY)).await;
            let Some(response) = self.open(request).await else { break };
            outcome = self.read(events(response, limit), Some(awaited)).await;
        }
        outcome
    }

    /// Proxies end an idle stream, so it is opened again for as long as the server offers it.
    pub async fn listen(mut self, limit: usize, request: StreamRequest) {
        while let Some(response) = self.open(&request).await {
            let pause = tokio::time::sleep(MIN_RECONNECT_INTERVAL);
            let _ = tokio::join!(self.read(events(response, limit), None), pause);
        }
    }

    /// None when the server offers no stream, which it may say with any error.
    async fn open(&self, request: &StreamRequest) -> Option<Response> {
        let mut headers = request.headers.clone();
        if let Some(id) = &self.last_event {
            headers.insert("last-event-id", id.clone());
        }
        request.client.get(request.url.clone(), headers).await.ok().filter(|response| response.status().is_success())
    }
}

//! Streamable HTTP, and the HTTP+SSE transport that came before it.

mod events;
mod headers;
mod legacy;
mod refusal;
pub mod relay;

use std::time::SystemTime;

use driftless_contract::{ClientIdentity, Contract};
use driftless_net::header::{DATE, HeaderMap};
use driftless_net::{Client, Method, Response, read_capped};
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::task::JoinSet;
use url::Url;

use self::events::{EventReader, ParsingSink, StreamRequest};
use self::headers::{EVENT_STREAM, RequestHeaders};
use self::legacy::LegacyStream;
use self::refusal::{content_type, means_a_lost_session, successful};
use crate::transport::{Inbox, InboxSender, Transport, deliver, inbox_channel};
use crate::{Allowance, Fault, Handshake, MAX_MESSAGE_BYTES, MAX_TOTAL_BYTES, Session};

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub client: Client,
    pub url: Url,
    pub headers: HeaderMap,
    pub identity: ClientIdentity,
    /// Whether the revision without sessions is tried first.
    pub prefers_stateless: bool,
    pub allowance: Allowance,
}

impl Endpoint {
    fn session(&self, transport: HttpTransport, inbox: Inbox, first_id: u64) -> Session {
        let mut session = Session::new(Box::new(transport), inbox, first_id).presented_as(&self.identity);
        session.allowance = self.allowance.clone();
        session
    }
}

/// A session that has made its handshake, over whichever transport the endpoint speaks.
pub async fn connect_http(endpoint: &Endpoint, first_id: u64) -> Result<Session, Fault> {
    let (sender, inbox) = inbox_channel();
    let endpoint = &Endpoint { client: endpoint.client.with_own_cookies(), ..endpoint.clone() };
    let streamable = HttpTransport::new(endpoint.clone(), Some(sender), JoinSet::new());
    let mut session = endpoint.session(streamable, inbox, first_id);
    let handshake = if endpoint.prefers_stateless { Handshake::DiscoverFirst } else { Handshake::Initialize };
    let refusal = match session.handshake(handshake).await {
        Ok(()) => return Ok(session),
        Err(fault) if fault.allows_another_handshake() => fault,
        Err(fault) => return Err(fault),
    };
    match connect_legacy(endpoint, first_id).await {
        Ok(mut session) => session.handshake(Handshake::Initialize).await.map(|()| session),
        Err(fault) if fault.is_a_refusal_of_access() => Err(fault),
        Err(_) => Err(refusal),
    }
}

async fn connect_legacy(endpoint: &Endpoint, first_id: u64) -> Result<Session, Fault> {
    let limit = endpoint.allowance.cap(MAX_TOTAL_BYTES);
    let LegacyStream { events, url, headers } =
        LegacyStream::open(&endpoint.client, &endpoint.url, &endpoint.headers, limit).await?;
    let (sender, inbox) = inbox_channel();
    let mut readers = JoinSet::new();
    let mut reader = EventReader::new(ParsingSink(sender.clone(), endpoint.allowance.clone()));
    readers.spawn(async move {
        let end = reader.read(events, None).await;
        let _ = sender.send(Err(end.err().unwrap_or(Fault::Closed))).await;
    });
    let for_posts = Endpoint { url, headers, ..endpoint.clone() };
    let legacy = HttpTransport::new(for_posts, None, readers);
    Ok(endpoint.session(legacy, inbox, first_id))
}

struct HttpTransport {
    endpoint: Endpoint,
    /// Where the bodies of POSTs go. The legacy transport has none: it answers on its one stream.
    sender: Option<InboxSender>,
    readers: JoinSet<()>,
    clock_skew: Option<i64>,
    has_lost_its_session: bool,
    headers: RequestHeaders,
}

impl HttpTransport {
    fn new(endpoint: Endpoint, sender: Option<InboxSender>, readers: JoinSet<()>) -> Self {
        let headers = RequestHeaders::new(endpoint.headers.clone());
        Self { endpoint, sender, readers, clock_skew: None, has_lost_its_session: false, headers }
    }

    fn stream_request(&self, revision: Option<&str>) -> StreamRequest {
        let Endpoint { client, url, .. } = self.endpoint.clone();
        StreamRequest { client, url, headers: self.headers.of_stream(revision) }
    }

    async fn post(&mut self, message: &Value, revision: Option<&str>) -> Result<(), Fault> {
        if message["method"] == "initialize" {
            self.headers.session_id = None;
        }
        let headers = self.headers.of_post(message, revision)?;
        let Endpoint { client, url, .. } = &self.endpoint;
        let response = client.send(Method::POST, url.clone(), headers, Some(message.to_string().into_bytes())).await?;
        let response = successful(response, url).await;
        let has_session = self.headers.session_id.is_some();
        self.has_lost_its_session = has_session && response.as_ref().is_err_and(means_a_lost_session);
        let response = response?;
        self.clock_skew = seconds_ahead(&response);
        self.headers.learn_session(&response);
        let request_id = message.get("method").and(message.get("id")).cloned();
        if let (Some(id), Some(sender)) = (request_id, self.sender.clone()) {
            let resumption = self.stream_request(revision);
            let allowance = self.endpoint.allowance.clone();
            // A `JoinSet` keeps finished tasks until they are taken.
            while self.readers.try_join_next().is_some() {}
            self.readers.spawn(async move {
                if let Err(fault) = read_answer(response, &sender, &id, &resumption, &allowance).await {
                    let _ = sender.send(Err(fault)).await;
                }
            });
        }
        Ok(())
    }
}

impl Transport for HttpTransport {
    fn send<'a>(&'a mut self, message: &'a Value, revision: Option<&'a str>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(self.post(message, revision))
    }

    fn listen<'a>(&'a mut self, revision: Option<&'a str>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Some(sender) = self.sender.clone() else { return };
            let allowance = &self.endpoint.allowance;
            let reader = EventReader::new(ParsingSink(sender, allowance.clone()));
            self.readers.spawn(reader.listen(allowance.cap(MAX_TOTAL_BYTES), self.stream_request(revision)));
        })
    }

    fn learn_tools(&mut self, tools: &Contract) {
        self.headers.learn_tools(tools);
    }

    fn take_lost_session(&mut self) -> bool {
        std::mem::take(&mut self.has_lost_its_session)
    }

    fn clock_skew(&self) -> Option<i64> {
        self.clock_skew
    }

    fn close<'a>(&'a mut self, revision: Option<&'a str>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if self.headers.session_id.is_some() {
                let Endpoint { client, url, .. } = &self.endpoint;
                let _ = client.send(Method::DELETE, url.clone(), self.headers.with(revision, &[]), None).await;
            }
        })
    }
}

fn seconds_ahead(response: &Response) -> Option<i64> {
    let date = httpdate::parse_http_date(response.headers().get(DATE)?.to_str().ok()?).ok()?;
    match date.duration_since(SystemTime::now()) {
        Ok(ahead) => ahead.as_secs().try_into().ok(),
        Err(behind) => i64::try_from(behind.duration().as_secs()).ok().map(|seconds| -seconds),
    }
}

async fn read_answer(
    response: Response,
    sender: &InboxSender,
    id: &Value,
    resumption: &StreamRequest,
    allowance: &Allowance,
) -> Result<(), Fault> {
    let limit = allowance.cap(MAX_MESSAGE_BYTES);
    if content_type(&response).starts_with(EVENT_STREAM) {
        let mut reader = EventReader::new(ParsingSink(sender.clone(), allowance.clone()));
        return reader.read_resuming(response, limit, id, resumption).await;
    }
    let body = read_capped(response, limit).await?;
    let parsed = allowance.parse(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}'))?;
    let mut message = parsed.map_err(|error| Fault::Protocol(format!("the answer is not JSON: {error}")))?;
    let is_reply = |message: &Value| message.get("result").is_some() || message.get("error").is_some();
    if is_reply(&message) {
        // The body can only be the reply to this request, even an error that lost its id.
        message["id"] = id.clone();
    } else if !message.as_array().is_some_and(|batch| batch.iter().any(is_reply)) {
        return Err(Fault::Protocol("the answer is not a JSON-RPC reply".into()));
    }
    deliver(sender, message).await;
    Ok(())
}

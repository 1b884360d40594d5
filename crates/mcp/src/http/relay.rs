//! Carries a stdio client's messages to an endpoint and back, many at once, as they are spelt.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use driftless_contract::Contract;
use driftless_net::header::HeaderMap;
use driftless_net::{Client, Method, Response, StatusCode, capped_stream};
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::events::{EventReader, Sink, StreamRequest, Taken};
use super::headers::{EVENT_STREAM, RequestHeaders};
use super::legacy::LegacyStream;
use super::refusal::{content_type, means_a_lost_session, successful};
use crate::{Fault, MAX_RELAYED_BYTES, Message};

const INITIALIZED: &str = "notifications/initialized";
/// Of the `initialize` that opens a session in place of a lost one.
const REPLAY_ID: &str = "driftless-initialize";
/// For the open requests, and then for the end of the session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// For a notification that later messages wait behind.
const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(10);

pub enum FromEndpoint {
    Message(Message),
    /// The request with this id will get no reply.
    Failed(Value, Fault),
    /// The server forgot the session, and a new one is open.
    NewSession,
    /// The server refused the credentials. It asks for headers to try once more with.
    Unauthorized(oneshot::Sender<HeaderMap>),
    /// The session is over: it was closed, or the one stream of the HTTP+SSE transport has ended.
    Ended,
}

/// Clones stand for the same session.
#[derive(Clone)]
pub struct HttpRelay(Arc<Shared>);

struct Shared {
    client: Client,
    incoming: mpsc::Sender<FromEndpoint>,
    state: Mutex<State>,
    /// Held while credentials or the session are replaced. It counts how often they were.
    repairs: tokio::sync::Mutex<u64>,
}

struct State {
    url: Url,
    headers: RequestHeaders,
    /// As the answer to `initialize` names it.
    revision: Option<String>,
    initialize: Option<Message>,
    is_legacy: bool,
    listener: Option<AbortOnDropHandle<()>>,
}

impl HttpRelay {
    pub fn new(client: &Client, url: Url, headers: HeaderMap) -> (Self, mpsc::Receiver<FromEndpoint>) {
        let (incoming, receiver) = mpsc::channel(4);
        let headers = RequestHeaders::new(headers);
        let state = State { url, headers, revision: None, initialize: None, is_legacy: false, listener: None };
        let shared = Shared { client: client.with_own_cookies(), incoming, state: state.into(), repairs: 0.into() };
        (Self(Arc::new(shared)), receiver)
    }

    /// A tool's schema may say which headers a call of it has.
    pub fn learn_tools(&self, tools: &Contract) {
        self.state().headers.learn_tools(tools);
    }

    /// Sends each message. When there are no more, it ends the session.
    pub async fn run(self, mut outgoing: mpsc::UnboundedReceiver<Message>) {
        let mut exchanges = JoinSet::new();
        let mut open: HashMap<String, AbortHandle> = HashMap::new();
        while let Some(message) = outgoing.recv().await {
            while exchanges.try_join_next().is_some() {}
            open.retain(|_, exchange| !exchange.is_finished());
            let relay = self.clone();
            match message.method() {
                // What follows needs the session's id.
                "initialize" => {
                    let posted = self.initialize(&message).await;
                    exchanges.spawn(async move { relay.finish(&message, posted).await });
                }
                INITIALIZED => {
                    let _ = timeout(NOTIFICATION_TIMEOUT, self.post_and_repair(&message)).await;
                    self.listen();
                }
                method => {
                    if method == "notifications/cancelled" {
                        // Without a session, closing its stream is what cancels a request.
                        let cancelled = open.remove(&Message::key_of(&message.json()["params"]["requestId"]));
                        cancelled.inspect(|exchange| exchange.abort());
                        if self.state().initialize.is_none() {
                            continue;
                        }
                    }
                    let key = message.request_id().map(Message::key_of);
                    let exchange = async move { relay.finish(&message, relay.post_and_repair(&message).await).await };
                    open.extend(key.zip(Some(exchanges.spawn(exchange))));
                }
            }
        }
        let _ = timeout(CLOSE_TIMEOUT, exchanges.join_all()).await;
        let _ = timeout(CLOSE_TIMEOUT, self.end_session()).await;
        self.tell(FromEndpoint::Ended).await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn tell(&self, news: FromEndpoint) {
        // Nobody listens once the client has gone.
        let _ = self.0.incoming.send(news).await;
    }

    async fn initialize(&self, message: &Message) -> Result<Response, Fault> {
        self.forget_session();
        self.state().initialize = Some(message.clone());
        match self.post_and_repair(message).await {
            Err(refusal @ Fault::Status(..)) if refusal.allows_another_handshake() => {
                self.open_legacy_stream().await.map_err(|_| refusal)?;
                self.post(message).await
            }
            posted => posted,
        }
    }

    fn forget_session(&self) {
        let mut state = self.state();
        state.headers.session_id = None;
        state.revision = None;
    }

    async fn open_legacy_stream(&self) -> Result<(), Fault> {
        let (address, configured) = {
            let state = self.state();
            (state.url.clone(), state.headers.configured.clone())
        };
        // It carries a whole session, so only the client's patience bounds it.
        let opening = LegacyStream::open(&self.0.client, &address, &configured, usize::MAX);
        let LegacyStream { events, url, headers } =
            timeout(NOTIFICATION_TIMEOUT, opening).await.unwrap_or(Err(Fault::TimedOut))?;
        let relay = self.clone();
        let listener = tokio::spawn(async move {
            let _ = EventReader::new(relay.clone()).read(events, None).await;
            relay.tell(FromEndpoint::Ended).await;
        });
        let mut state = self.state();
        state.url = url;
        state.headers.configured = headers;
        state.is_legacy = true;
        state.listener = Some(AbortOnDropHandle::new(listener));
        Ok(())
    }

    fn stream_request(&self) -> StreamRequest {
        let state = self.state();
        let headers = state.headers.of_stream(state.revision.as_deref());
        StreamRequest { client: self.0.client.clone(), url: state.url.clone(), headers }
    }

    /// Opens the stream on which the server speaks unasked.
    fn listen(&self) {
        if !self.state().is_legacy {
            let listening = EventReader::new(self.clone()).listen(MAX_RELAYED_BYTES, self.stream_request());
            self.state().listener = Some(AbortOnDropHandle::new(tokio::spawn(listening)));
        }
    }

    async fn post(&self, message: &Message) -> Result<Response, Fault> {
        let json = message.json();
        let (url, headers) = {
            let state = self.state();
            (state.url.clone(), state.headers.of_post(&json, state.revision.as_deref())?)
        };
        let body = message.line().trim_end().as_bytes().to_vec();
        let response =
            successful(self.0.client.send(Method::POST, url.clone(), headers, Some(body)).await?, &url).await?;
        if message.method() == "initialize" {
            self.state().headers.learn_session(&response);
        }
        Ok(response)
    }

    /// A server that refuses the token or the session has not acted on the message, so it is sent once more.
    async fn post_and_repair(&self, message: &Message) -> Result<Response, Fault> {
        let repairs_before = *self.0.repairs.lock().await;
        let had_session = self.state().headers.session_id.is_some();
        let fault = match self.post(message).await {
            Err(fault) => fault,
            posted => return posted,
        };
        let is_unauthorized = matches!(fault, Fault::Status(StatusCode::UNAUTHORIZED, _));
        let has_lost_session = had_session && means_a_lost_session(&fault) && message.request_id().is_some();
        if !is_unauthorized && !has_lost_session {
            return Err(fault);
        }
        // A task of its own, since a cancelled request must not leave a session half renewed.
        let is_repaired = tokio::spawn(self.clone().repair(is_unauthorized, repairs_before)).await.unwrap_or(false);
        if is_repaired { self.post(message).await } else { Err(fault) }
    }

    async fn repair(self, is_unauthorized: bool, repairs_before: u64) -> bool {
        let mut repairs = self.0.repairs.lock().await;
        if *repairs != repairs_before {
            return true;
        }
        let is_repaired = if is_unauthorized { self.renew_headers().await } else { self.renew_session().await.is_ok() };
        *repairs += u64::from(is_repaired);
        is_repaired
    }

    async fn renew_headers(&self) -> bool {
        let (sender, renewed) = oneshot::channel();
        self.tell(FromEndpoint::Unauthorized(sender)).await;
        let Ok(headers) = renewed.await else { return false };
        let is_listening = {
            let mut state = self.state();
            // A legacy endpoint on another origin gets none of them.
            if state.headers.configured == headers || (state.is_legacy && state.headers.configured.is_empty()) {
                return false;
            }
            state.headers.configured = headers;
            state.listener.is_some()
        };
        if is_listening {
            self.listen();
        }
        true
    }

    async fn renew_session(&self) -> Result<(), Fault> {
        let mut replay = self.state().initialize.as_ref().ok_or(Fault::Closed)?.json();
        replay["id"] = json!(REPLAY_ID);
        let lost = self.state().headers.session_id.take();
        // With the lost id back in place, the next request tries again.
        let response =
            self.post(&Message::of(&replay)).await.inspect_err(|_| self.state().headers.session_id = lost)?;
        self.read_answer(response, &replay["id"]).await?;
        self.post(&Message::notification(INITIALIZED)).await?;
        self.listen();
        self.tell(FromEndpoint::NewSession).await;
        Ok(())
    }

    async fn finish(&self, message: &Message, posted: Result<Response, Fault>) {
        let ids: Vec<&Value> = message.singles().iter().filter_map(Message::request_id).collect();
        let Some(last) = ids.last() else { return };
        let is_legacy = self.state().is_legacy;
        let outcome = match posted {
            // The reply comes on the server's own stream.
            Ok(response) if is_legacy || response.status() == StatusCode::ACCEPTED => Ok(()),
            Ok(response) if ids.len() > 1 && content_type(&response).starts_with(EVENT_STREAM) => {
                EventReader::new(self.clone()).read(super::events::events(response, MAX_RELAYED_BYTES), None).await
            }
            Ok(response) => self.read_answer(response, last).await,
            Err(fault) => Err(fault),
        };
        if let Err(fault) = outcome {
            for id in ids {
                self.tell(FromEndpoint::Failed(id.clone(), fault.clone())).await;
            }
        }
    }

    async fn read_answer(&self, response: Response, id: &Value) -> Result<(), Fault> {
        if content_type(&response).starts_with(EVENT_STREAM) {
            let resumption = self.stream_request();
            return EventReader::new(self.clone()).read_resuming(response, MAX_RELAYED_BYTES, id, &resumption).await;
        }
        // Some servers stream messages as lines of one JSON answer.
        let mut chunks = std::pin::pin!(capped_stream(response, MAX_RELAYED_BYTES));
        let (mut body, mut is_in_lines) = (Vec::new(), true);
        while let Some(chunk) = chunks.try_next().await? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                body.extend_from_slice(piece);
                if is_in_lines && piece.ends_with(b"\n") {
                    match self.take(String::from_utf8_lossy(&body).into_owned(), Some(id)).await? {
                        Taken::AwaitedReply => return Ok(()),
                        Taken::Message => body.clear(),
                        Taken::NoMessage => is_in_lines = body.trim_ascii().is_empty(),
                    }
                }
            }
        }
        match self.take(String::from_utf8_lossy(&body).into_owned(), Some(id)).await? {
            Taken::AwaitedReply => Ok(()),
            _ => Err(Fault::Protocol("the answer is no reply to the request".into())),
        }
    }

    async fn end_session(&self) {
        let (url, headers) = {
            let mut state = self.state();
            state.listener = None;
            if state.headers.session_id.is_none() {
                return;
            }
            (state.url.clone(), state.headers.with(state.revision.as_deref(), &[]))
        };
        let _ = self.0.client.send(Method::DELETE, url, headers, None).await;
    }

    fn learn_revision(&self, reply: &Message) {
        let mut state = self.state();
        let greeting = state.initialize.as_ref().and_then(Message::id);
        if state.revision.is_none() && greeting.is_some() && reply.reply_id() == greeting {
            state.revision = reply.json()["result"]["protocolVersion"].as_str().map(str::to_owned);
        }
    }
}

impl Sink for HttpRelay {
    async fn take(&self, text: String, awaited: Option<&Value>) -> Result<Taken, Fault> {
        let Ok(message) = Message::parse(text) else { return Ok(Taken::NoMessage) };
        let mut reply_keys = message.singles().iter().filter_map(Message::reply_id).map(Message::key_of);
        let is_awaited = awaited.map(Message::key_of).is_some_and(|key| reply_keys.any(|other| other == key));
        self.learn_revision(&message);
        if message.reply_id().is_none_or(|id| id != REPLAY_ID) {
            self.tell(FromEndpoint::Message(message)).await;
        }
        Ok(if is_awaited { Taken::AwaitedReply } else { Taken::Message })
    }
}

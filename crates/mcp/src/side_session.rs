//! Requests of our own within a session that a client has opened.

use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::transport::{InboxSender, Transport, inbox_channel};
use crate::{Allowance, Fault, Message, REVISION_KEY, Session};

/// What a revision without a handshake wants in every request.
const META_KEYS: [&str; 3] =
    [REVISION_KEY, "io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/clientInfo"];

/// Takes the replies to the requests of a side session.
pub struct SideReplies(InboxSender);

impl SideReplies {
    pub fn deliver(&self, reply: &Message) {
        let parsed = Allowance::default().parse(reply.line());
        // It has one request open at a time, so there is room.
        let _ = self.0.try_send(parsed.and_then(|json| json.map_err(|error| Fault::Protocol(error.to_string()))));
    }
}

struct SideTransport<F>(F);

impl<F: Fn(Message) + Send> Transport for SideTransport<F> {
    fn send<'a>(&'a mut self, message: &'a Value, _: Option<&'a str>) -> BoxFuture<'a, Result<(), Fault>> {
        self.0(Message::of(message));
        Box::pin(async { Ok(()) })
    }
}

impl Session {
    /// `client_meta` is the `_meta` of a request of the client's.
    pub fn beside(send: impl Fn(Message) + Send + 'static, client_meta: &Value, first_id: u64) -> (Self, SideReplies) {
        let (sender, inbox) = inbox_channel();
        let mut session = Self::new(Box::new(SideTransport(send)), inbox, first_id);
        if client_meta.get(REVISION_KEY).is_some() {
            session.meta =
                Some(META_KEYS.iter().filter_map(|key| Some((*key, client_meta.get(key)?.clone()))).collect());
        }
        // A server that knows no `tools/list` then counts as one without tools.
        session.capabilities = json!({"resources": {}});
        (session, SideReplies(sender))
    }
}

//! A hosted server: what comes from its relay, as the client gets it.

use std::sync::Arc;

use driftless_contract::Reason;
use driftless_gate::ListView;
use driftless_mcp::{Fault, FromEndpoint, Message};
use driftless_net::header::HeaderMap;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::traffic::{Traffic, internal_error};

/// Asks for headers in place of those that the server has refused.
pub(crate) type Renewal = oneshot::Sender<HeaderMap>;

/// On a thread of its own, since writing to the client may block. The receiver closes when the session has ended.
pub(crate) fn read_endpoint(
    mut incoming: mpsc::Receiver<FromEndpoint>,
    traffic: Arc<Traffic>,
    view: ListView,
    label: String,
) -> mpsc::UnboundedReceiver<Renewal> {
    let (renewals, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        while let Some(news) = incoming.blocking_recv() {
            match news {
                FromEndpoint::Message(message) => traffic.take_from_server(message),
                FromEndpoint::Failed(id, fault) => {
                    traffic.take_from_server(Message::error(&id, &error_of(&fault, &view, &label)))
                }
                FromEndpoint::NewSession => traffic.doubt_the_list(),
                FromEndpoint::Unauthorized(renewal) => drop(renewals.send(renewal)),
                FromEndpoint::Ended => break,
            }
        }
    });
    receiver
}

/// The server's own error, if it gave one under its HTTP status.
fn error_of(fault: &Fault, view: &ListView, label: &str) -> Value {
    if fault.reason() == Reason::AuthRequired {
        let advice = format!("renew its token, or run `driftless login {}`", shell_words::quote(label));
        return internal_error(&format!("{}; {advice}", view.secrets.scrub(&fault.to_string())));
    }
    match fault.rpc_error().filter(|error| error.code != 0) {
        Some(error) if error.data.is_null() => json!({"code": error.code, "message": error.message}),
        Some(error) => json!({"code": error.code, "message": error.message, "data": error.data}),
        None => internal_error(&format!("`{label}` did not answer: {}", view.secrets.scrub(&fault.to_string()))),
    }
}

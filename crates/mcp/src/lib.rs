//! A thin MCP client that keeps the raw JSON of a tool list.
//!
//! Typed clients drop unknown fields and fail a whole page for one malformed tool. Neither will do for evidence.

mod allowance;
mod calls;
mod fault;
mod handshake;
mod http;
mod listing;
mod message;
mod paging;
mod param_headers;
mod session;
mod side_session;
mod stdio;
mod surface;
mod transport;

pub use allowance::Allowance;
pub use fault::{Fault, RpcError, scope_asked_in};
pub use handshake::{CLIENT_NAME, HANDSHAKE_TIMEOUT, Handshake, REVISION_KEY, STATELESS_REVISION};
pub use http::relay::{FromEndpoint, HttpRelay};
pub use http::{Endpoint, connect_http};
pub use listing::Listed;
pub use message::{MAX_RELAYED_BYTES, Message};
pub use session::Session;
pub use side_session::SideReplies;
pub use stdio::{StrayOutput, connect_stdio};
pub use transport::{MAX_MESSAGE_BYTES, MAX_TOTAL_BYTES};

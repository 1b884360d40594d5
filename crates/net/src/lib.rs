//! The one HTTP client: its own user agent, an address guard, redirects that keep secrets, and capped bodies.

mod body;
mod client;
mod error;
mod guard;
mod politeness;

pub use body::{capped_stream, read_capped};
pub use client::{Client, set_contact};
pub use error::NetError;
pub use guard::Guard;
pub use ipnet::IpNet;
pub use politeness::{Blocks, Obstacle, Politeness, answered_at, requested_pause, retry_after};
pub use reqwest::{Method, Request, Response, StatusCode, header};

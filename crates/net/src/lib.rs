//! The one HTTP client: an honest name, an address guard, redirects that keep secrets, and capped bodies.

mod body;
mod client;
mod guard;
mod politeness;

pub use body::{capped_stream, read_capped};
pub use client::{Client, NetError, USER_AGENT};
pub use guard::Guard;
pub use ipnet::IpNet;
pub use politeness::{Blocks, Obstacle, Politeness, retry_after};
pub use reqwest::{Method, Request, Response, StatusCode, header};

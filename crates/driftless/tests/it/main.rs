//! Tests of the binary as a user runs it, with the real installers, sandbox and databases.

mod audit;
mod capture;
mod check;
mod comparable;
mod crawl;
mod crawl_days;
mod crawl_faults;
#[cfg(feature = "wasm")]
mod docs;
mod flaky;
mod formats;
mod hooks;
mod images;
mod install;
mod interface;
mod layout;
mod lock;
mod login;
mod outdated;
mod real;
mod sandbox;
mod scan;
mod serve;
mod serve_changes;
mod serve_clients;
mod serve_requests;
mod support;
mod upkeep;
#[cfg(feature = "wasm")]
mod wasm;
mod watch;

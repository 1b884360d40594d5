//! Tests of the binary as a user runs it, with the real installers, sandbox and databases.

mod audit;
mod capture;
mod check;
mod clients;
mod conformance;
mod crawl;
mod crawl_faults;
mod crawl_sources;
#[cfg(feature = "wasm")]
mod docs;
mod formats;
mod front_ends;
mod hooks;
mod impact;
mod index_files;
mod interface;
mod layout;
mod lock;
mod login;
mod privacy;
mod proxy;
mod publish;
mod rmcp_server;
mod sandboxed;
mod scan_endpoint;
mod serve;
mod serve_changes;
mod serve_choosing;
mod serve_clients;
mod serve_reference;
mod serve_requests;
mod serve_upgrading;
mod strain;
mod support;
mod surface;
mod upkeep;
#[cfg(feature = "wasm")]
mod wasm;
mod watch;

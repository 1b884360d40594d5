//! Tests of the binary as a user runs it, with the real installers, sandbox and databases.

mod capture;
mod check;
mod crawl;
mod crawl_days;
mod crawl_faults;
mod flaky;
mod install;
mod lock;
mod login;
mod real;
mod sandbox;
mod scan;
mod support;

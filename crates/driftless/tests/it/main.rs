//! Tests of the binary as a user runs it, with the real installers, sandbox and databases.

mod scan;
mod support;

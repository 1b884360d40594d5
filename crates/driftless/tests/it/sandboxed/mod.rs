//! Every test here runs packages or images, and so needs the sandbox.

mod comparable;
mod containment;
mod crawl_days;
mod flaky;
mod images;
mod install;
mod outdated;
mod real;
mod scan;

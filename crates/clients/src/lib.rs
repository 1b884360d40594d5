//! How each MCP client reads its configuration, launches a server and treats a schema. Nothing here starts a process.

mod client;
mod conventions;
mod definition;
mod discover;
mod document;
mod entry;
mod expand;
pub mod launch;
mod lint;
mod package_runner;
mod places;
mod providers;
mod rejections;
mod text_file;
mod variables;

pub use client::Client;
pub use definition::{Definition, ToolFilter};
pub use discover::Configuration;
pub use entry::{Entry, Scope, is_named_by};
pub use lint::{lint, without_secrets};
pub use package_runner::PackageRunner;
pub use places::Places;
pub use providers::Provider;
pub use rejections::ProviderCheck;
pub use text_file::{FileError, TextFile};
pub use variables::environment;

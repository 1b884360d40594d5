//! How each MCP client reads its configuration, launches a server and treats a schema. Nothing here starts a process.

mod client;
mod conventions;
mod definition;
mod discover;
mod document;
mod entry;
mod expand;
pub mod launch;
mod launcher;
mod layout;
mod lint;
mod list_readers;
mod pin_edit;
mod places;
mod providers;
pub mod proxied;
mod rejections;
mod repairs;
mod sign_in;
mod text_file;
mod unknown_keys;
mod variables;

pub use client::Client;
pub use conventions::TimeLimit;
pub use definition::{Definition, ToolFilter};
pub use discover::Configuration;
pub use entry::{Entry, Scope, is_named_by};
pub use launcher::{CommandLine, Origin, PackageRunner};
pub use lint::{is_plain_setting, lint, without_secrets};
pub use pin_edit::with_pin_moved;
pub use places::Places;
pub use providers::Provider;
pub use rejections::{ProviderCheck, refusal_by};
pub use sign_in::SignInSettings;
pub use text_file::{EditedText, FileError, TextFile};
pub use variables::environment;

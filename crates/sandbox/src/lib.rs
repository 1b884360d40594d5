//! Runs untrusted code under limits, with bubblewrap.
//!
//! bubblewrap builds the namespaces and the view of the files. The first process inside is our own binary, the
//! [`warden`]: it gives up its privileges, starts the program, watches what it uses, and ends with the host.

mod bubblewrap;
mod error;
mod host;
mod image_root;
mod job;
mod running;
mod sandbox;
mod system_files;
#[cfg_attr(any(not(target_os = "linux"), feature = "as-if-not-linux"), path = "no_warden.rs")]
pub mod warden;
pub mod wasi;
mod wire;

pub use error::SandboxError;
pub use job::{Job, Limits, MIRROR_PORT, Mount};
pub use running::{Finished, Listener, RunningJob};
pub use sandbox::Sandbox;
pub use system_files::is_system_path;
pub use wire::{Exit, Limit};

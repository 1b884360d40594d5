//! Runs untrusted code under limits, with bubblewrap.
//!
//! bubblewrap builds the namespaces and the view of the files. The first process inside is our own binary, the
//! [`warden`]: it gives up its privileges, starts the program, watches what it uses, and ends when the host lets go.

mod bubblewrap;
mod error;
mod image_root;
mod job;
mod running;
mod sandbox;
mod view;
pub mod warden;
mod wire;

pub use error::SandboxError;
pub use job::{Job, Limits, MIRROR_PORT, Mount};
pub use running::{Finished, Listener, Running};
pub use sandbox::Sandbox;
pub use view::is_system_path;
pub use wire::{Exit, Limit};

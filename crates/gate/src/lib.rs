//! A team's own servers: where clients configure them, the lock, the checks and the audit.

mod approvals;
pub mod audit;
mod calls;
mod channels;
mod check;
mod clients;
mod files;
mod gate;
mod incidents;
mod lint;
mod live;
mod lockfile;
pub mod oauth;
mod pin;
mod providers;
mod reply;
mod runner;
mod settings;
mod way;

pub use approvals::Request;
pub use channels::Channels;
pub use clients::{Client, Configuration, Entry, Places, Scope};
pub use files::FileError;
pub use gate::Gate;
pub use incidents::{Changes, Memory, is_up};
pub use live::Live;
pub use lockfile::{Lock, Locked};
pub use providers::Provider;
pub use settings::{AlertSettings, Call, SETTINGS_FILE, ServerSettings, Settings};
pub use way::Way;

/// This many random bytes, in hex.
pub fn random_text(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}

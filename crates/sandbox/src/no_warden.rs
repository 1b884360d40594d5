//! Stands in for the warden, which is the only part of driftless that needs Linux.

use std::process::ExitCode;

use crate::SandboxError;
pub use crate::wire::WARDEN_ARGUMENT as ARGUMENT;

pub(crate) const IS_BUILT: bool = false;

pub fn main() -> ExitCode {
    eprintln!("{}", SandboxError::NotLinux);
    ExitCode::FAILURE
}

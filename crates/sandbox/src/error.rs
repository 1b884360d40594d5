//! Faults of the sandbox itself. They are ours, and say nothing about a server.

use std::io;

#[derive(Debug, Clone, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "no sandbox: bubblewrap (bwrap) is not installed, and package code never runs without it; \
         run sandbox/setup.sh, or install the bubblewrap package"
    )]
    Missing,
    #[error("no sandbox: bubblewrap could not start ({cause}); {remedy}")]
    Broken { cause: String, remedy: &'static str },
    #[error(
        "no sandbox: packages and images run only on Linux; endpoints, cmd: and wasm: targets and tool-list files work here"
    )]
    NotLinux,
    #[error("this driftless was built without WebAssembly; build it with its default features")]
    NoWasm,
    #[error("the sandbox failed: {0}")]
    Failed(String),
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl SandboxError {
    pub(crate) fn broken(cause: &str) -> Self {
        let setting = |name: &str| std::fs::read_to_string(format!("/proc/sys/{name}")).ok();
        Self::Broken { cause: cause.trim().to_owned(), remedy: remedy(cause, setting) }
    }
}

fn remedy(cause: &str, setting: impl Fn(&str) -> Option<String>) -> &'static str {
    let is = |name: &str, value: &str| setting(name).is_some_and(|found| found.trim() == value);
    if is("user/max_user_namespaces", "0") {
        "user namespaces are off: turn them on with `sudo sysctl -w user.max_user_namespaces=15000`"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "user namespaces are off: turn them on with `sudo sysctl -w kernel.unprivileged_userns_clone=1`"
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor restricts user namespaces: sandbox/setup.sh gives bubblewrap a profile that allows them"
    } else if cause.contains("namespace") || cause.contains("mount proc") {
        "it needs user namespaces: in a container, pass `--security-opt seccomp=unconfined --security-opt \
         apparmor=unconfined --security-opt systempaths=unconfined`"
    } else {
        "run `driftless doctor` to see what is missing"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_names_the_setting_that_is_off() {
        let with =
            |off: &'static str, value: &'static str| remedy("", |name| (name == off).then(|| format!("{value}\n")));
        assert!(with("kernel/unprivileged_userns_clone", "0").contains("unprivileged_userns_clone=1"));
        assert!(with("kernel/apparmor_restrict_unprivileged_userns", "1").contains("AppArmor"));
        assert!(with("kernel/apparmor_restrict_unprivileged_userns", "0").contains("doctor"));
    }
}

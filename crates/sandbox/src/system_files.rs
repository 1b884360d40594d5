//! The files that every job sees: the system's programs and libraries, and nothing that belongs to a user.

use std::ffi::OsString;
use std::path::Path;

/// Not all of `/usr`: its `etc`, `src` and `local` hold people's own files.
const SYSTEM_FOLDERS: [&str; 13] = [
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/include",
    "/usr/share",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
];

const SYSTEM_SETTINGS: [&str; 7] = [
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
];

/// Replacements for files that programs expect and that would describe the host.
pub(crate) fn synthetic_files(uid: u32, gid: u32) -> [(&'static str, String); 4] {
    [
        ("/etc/passwd", format!("sandbox:x:{uid}:{gid}:sandbox:/tmp/home:/bin/sh\n")),
        ("/etc/group", format!("sandbox:x:{gid}:\n")),
        ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ("/etc/machine-id", format!("{:032x}\n", 1)),
    ]
}

pub fn is_system_path(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(crate) fn system_arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = Vec::new();
    for path in SYSTEM_FOLDERS.iter().chain(&SYSTEM_SETTINGS).filter(|path| Path::new(path).exists()) {
        arguments.extend(parent_arguments(Path::new(path)));
        match std::fs::read_link(path) {
            Ok(target) if SYSTEM_FOLDERS.contains(path) => {
                arguments.extend(["--symlink".into(), target.into(), path.into()])
            }
            _ => arguments.extend(["--ro-bind", path, path].map(OsString::from)),
        }
    }
    arguments.extend(["--symlink", "/usr/share/zoneinfo/UTC", "/etc/localtime"].map(OsString::from));
    arguments
}

/// bubblewrap would make the parents of a mount with a mode that denies `nobody` access.
pub(crate) fn parent_arguments(path: &Path) -> [OsString; 2] {
    ["--dir".into(), path.parent().unwrap_or(path).into()]
}

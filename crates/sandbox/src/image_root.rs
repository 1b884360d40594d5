//! An unpacked image as a job's root.
//!
//! The warden needs the host's libraries to start, so the image is mounted beside them, and the warden calls chroot.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(crate) const MOUNT: &str = "/image";

/// Makes a place to mount on. A link there would send the mount wherever the image's author chose.
/// Jobs that share a root may do this at the same time.
pub(crate) fn make_mount_point(root: &Path, inside: &str, is_folder: bool) -> io::Result<()> {
    if let Some((parent, _)) = inside.rsplit_once('/').filter(|(parent, _)| !parent.is_empty()) {
        make_mount_point(root, parent, true)?;
    }
    let path = root.join(inside.trim_start_matches('/'));
    let is_usable =
        || path.symlink_metadata().is_ok_and(|found| if is_folder { found.is_dir() } else { found.is_file() });
    if is_usable() {
        return Ok(());
    }
    let made = if is_folder {
        let _ = fs::remove_file(&path);
        fs::create_dir(&path).and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755)))
    } else {
        let _ = fs::remove_dir_all(&path);
        fs::File::create_new(&path).map(drop)
    };
    made.or_else(|error| if is_usable() { Ok(()) } else { Err(error) })
}

//! Follows a path as it would be followed inside an image, so that no link leads out of it.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;
const MAX_DEPTH: usize = 128;

fn steps_reversed(path: &Path) -> impl Iterator<Item = OsString> {
    let steps = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    steps.rev().map(|part| part.as_os_str().to_owned())
}

/// The result is under `root`, and no part of it is a link. It need not exist.
pub(super) fn resolve(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let (mut reached, mut ahead, mut links) = (PathBuf::new(), Vec::from_iter(steps_reversed(path)), 0);
    while let Some(step) = ahead.pop() {
        if step == ".." {
            reached.pop();
            continue;
        }
        match root.join(&reached).join(&step).read_link() {
            Ok(target) => {
                links += 1;
                if target.has_root() {
                    reached.clear();
                }
                ahead.extend(steps_reversed(&target));
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidInput) => {
                reached.push(step)
            }
            Err(error) => return Err(error),
        }
        if links > MAX_LINKS || reached.iter().count() > MAX_DEPTH {
            return Err(io::Error::other("a path has too many links or folders"));
        }
    }
    Ok(root.join(reached))
}

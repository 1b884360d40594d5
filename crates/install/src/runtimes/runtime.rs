//! One Node or Python, and how a job gets to see it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless_contract::RuntimeUsed;
use driftless_contract::text::safe_excerpt;
use driftless_sandbox::{Job, Mount, is_system_path};
use driftless_sources::Release;

use super::language::{Language, Version, version_text};
use crate::cache::CachedRuntime;

#[derive(Debug, Clone)]
pub struct Runtime {
    pub language: Language,
    pub(crate) version: Version,
    /// As seen inside the sandbox.
    pub(crate) executable: PathBuf,
    /// None for one of the machine's own, which a job sees at the same path as the host does.
    pub(super) download: Option<Arc<CachedRuntime>>,
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.language.name(), self.version_text())
    }
}

/// Such as `node-22.1.0`.
pub(super) fn name_in_cache(language: Language, version: Version) -> String {
    format!("{}-{}", language.name().to_lowercase(), version_text(version))
}

/// It does not depend on where the cache is, since the path is written into the runtime's files.
pub(super) fn mount_point(name_in_cache: &str) -> PathBuf {
    Path::new("/opt").join(name_in_cache)
}

impl Runtime {
    pub(super) fn downloaded(language: Language, version: Version, files: CachedRuntime) -> Self {
        let executable = mount_point(&name_in_cache(language, version)).join(language.executable());
        Self { language, version, executable, download: Some(Arc::new(files)) }
    }

    pub(crate) fn version_text(&self) -> String {
        version_text(self.version)
    }

    pub(crate) fn line(&self) -> String {
        self.language.line_name(self.version)
    }

    pub(crate) fn satisfies(&self, range: &str) -> bool {
        self.language.satisfies(self.version, range)
    }

    pub(crate) fn is_surely_in(&self, range: &str) -> bool {
        self.language.is_in_range(self.version, range) == Some(true)
    }

    pub(crate) fn as_used_for(&self, release: &Release) -> RuntimeUsed {
        let unmet_range = release.requires_runtime.as_deref().filter(|range| !self.satisfies(range));
        RuntimeUsed {
            line: self.line(),
            version: self.version_text(),
            unmet_range: unmet_range.map(|range| safe_excerpt(range, 60)),
        }
    }

    /// As seen inside the sandbox.
    pub(crate) fn prefix(&self) -> &Path {
        self.executable.ancestors().nth(2).unwrap_or(Path::new("/"))
    }

    pub(crate) fn prefix_on_host(&self) -> &Path {
        self.download.as_ref().map_or(self.prefix(), |files| &files.folder)
    }

    pub(crate) fn is_downloaded(&self) -> bool {
        self.download.is_some()
    }

    /// Some systems ship Node's headers in a package of their own.
    pub(crate) fn lacks_node_headers(&self) -> bool {
        self.language == Language::Node && !self.prefix_on_host().join("include/node/node.h").exists()
    }

    /// Shows the job the runtime's own files and no more: its prefix may be a home folder.
    pub(crate) fn expose_to(&self, job: &mut Job) {
        job.path.extend(self.executable.parent().map(Path::to_owned));
        if let Some(files) = &self.download {
            job.mounts.push(Mount::read_only(&files.folder, self.prefix()));
            return;
        }
        if is_system_path(&self.executable) {
            return;
        }
        let lib = self.prefix().join("lib");
        let include = self.prefix().join("include");
        let folders = match self.language {
            Language::Node if !self.prefix().join("conda-meta").exists() => vec![include.join("node")],
            Language::Node | Language::Python => vec![lib, include],
        };
        for folder in &folders {
            if folder.exists() && !is_system_path(folder) {
                job.mounts.push(Mount::in_place(folder));
            }
        }
        job.mounts.push(Mount::in_place(&self.executable));
    }
}

//! What differs between Node and Python: their names, their lines, and how a range of versions is written.

use driftless_contract::Ecosystem;

/// Major, minor and patch.
pub(crate) type Version = [u64; 3];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Node,
    Python,
}

impl Language {
    /// None for an image, which brings its own runtime.
    pub(crate) fn of(ecosystem: Ecosystem) -> Option<Self> {
        match ecosystem {
            Ecosystem::Npm => Some(Self::Node),
            Ecosystem::Pypi => Some(Self::Python),
            Ecosystem::Oci | Ecosystem::Mcpb | Ecosystem::Cargo | Ecosystem::Nuget => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "Node",
            Self::Python => "Python",
        }
    }

    /// Within an installation.
    pub(super) fn executable(self) -> &'static str {
        match self {
            Self::Node => "bin/node",
            Self::Python => "bin/python3",
        }
    }

    /// Node changes with its major version, and Python with its minor.
    pub(super) fn line(self, [major, minor, _]: Version) -> (u64, u64) {
        match self {
            Self::Node => (0, major),
            Self::Python => (major, minor),
        }
    }

    /// Such as `Node 22`.
    pub(super) fn line_name(self, [major, minor, _]: Version) -> String {
        match self {
            Self::Node => format!("Node {major}"),
            Self::Python => format!("Python {major}.{minor}"),
        }
    }

    /// A range that cannot be read excludes nothing.
    pub(super) fn satisfies(self, version: Version, range: &str) -> bool {
        self.is_in_range(version, range).unwrap_or(true)
    }

    /// None for a range that cannot be read.
    pub(super) fn is_in_range(self, version: Version, range: &str) -> Option<bool> {
        let version = version_text(version);
        match self {
            Self::Node => satisfies_npm_range(&version, range),
            Self::Python => satisfies_python_range(&version, range),
        }
    }
}

/// None for anything but three numbers, and so for a prerelease.
pub(super) fn parse_version(text: &str) -> Option<Version> {
    let numbers: Vec<u64> = text.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    numbers.try_into().ok()
}

pub(super) fn version_text([major, minor, patch]: Version) -> String {
    format!("{major}.{minor}.{patch}")
}

fn satisfies_npm_range(version: &str, range: &str) -> Option<bool> {
    let range: nodejs_semver::Range = range.parse().ok()?;
    let version: nodejs_semver::Version = version.parse().ok()?;
    Some(range.satisfies(&version))
}

fn satisfies_python_range(version: &str, range: &str) -> Option<bool> {
    let range: pep440_rs::VersionSpecifiers = range.parse().ok()?;
    let version: pep440_rs::Version = version.parse().ok()?;
    Some(range.contains(&version))
}

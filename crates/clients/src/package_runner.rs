//! The package behind an `npx` or `uvx` command line.

use std::path::Path;

use driftless_contract::secrets::is_secret_name;
use driftless_contract::{Ecosystem, Package};

#[derive(Debug, Clone, PartialEq)]
pub struct PackageRunner {
    pub package: Package,
    /// None unless it is pinned to one release.
    pub version: Option<String>,
    /// The command line up to where the version goes.
    start: String,
    has_more: bool,
}

/// Options whose value is the package.
const PACKAGE_OPTIONS: [&str; 4] = ["--package", "-p", "--from", "--spec"];
const OPTIONS_WITH_VALUE: [&str; 16] = [
    "-p",
    "--python",
    "--with",
    "-w",
    "--with-requirements",
    "--constraints",
    "--index",
    "--index-url",
    "--extra-index-url",
    "--default-index",
    "--exclude-newer",
    "--directory",
    "--registry",
    "--cache",
    "--prefix",
    "--loglevel",
];
const FLAGS: [&str; 17] = [
    "--ignore-scripts",
    "--no-progress",
    "--bun",
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--no-install",
    "--prefer-online",
    "--prefer-offline",
    "--offline",
    "--isolated",
    "--refresh",
    "--no-cache",
    "--native-tls",
    "--",
];

impl PackageRunner {
    pub fn of(words: &[String]) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let program = Path::new(words.first()?).file_stem()?.to_str()?;
        let (ecosystem, skipped) = match (program, &words[1..]) {
            ("npx" | "bunx" | "pnpx", _) => (Ecosystem::Npm, 1),
            ("pnpm" | "yarn", ["dlx", ..]) | ("npm", ["exec", ..]) => (Ecosystem::Npm, 2),
            ("uvx", _) => (Ecosystem::Pypi, 1),
            ("pipx", ["run", ..]) => (Ecosystem::Pypi, 2),
            ("uv", ["tool", "run", ..]) => (Ecosystem::Pypi, 3),
            _ => return None,
        };
        let mut shown = [&[program], &words[1..skipped]].concat();
        let mut rest = words[skipped..].iter().copied();
        let spec = loop {
            let word = rest.next()?;
            let (option, value) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
            // To uv, `-p` is the Python version.
            if PACKAGE_OPTIONS.contains(&option) && (ecosystem, option) != (Ecosystem::Pypi, "-p") {
                shown.push(option);
                break value.or_else(|| rest.next())?;
            } else if FLAGS.contains(&word) {
                shown.push(word);
            } else if word.starts_with('-') {
                // Its value may be a secret. After an unknown option, so may the word that looks like the package.
                value.or_else(|| rest.next().filter(|_| OPTIONS_WITH_VALUE.contains(&word) || is_secret_name(word)))?;
                shown.push("…");
            } else {
                break word;
            }
        };
        let end = spec.char_indices().skip(1).find(|(_, c)| "@=<>~!".contains(*c)).map_or(spec.len(), |(at, _)| at);
        let (name, wanted) = spec.split_at(end);
        let package = Package::new(ecosystem, name.split('[').next()?).ok()?;
        if wanted.contains([':', '/']) {
            return None;
        }
        let version = wanted.strip_prefix("==").or(wanted.strip_prefix('@')).filter(|text| is_exact(ecosystem, text));
        let joint = if ecosystem == Ecosystem::Npm { "@" } else { "==" };
        let start = format!("{} {name}{joint}", shown.join(" "));
        Some(Self { package, version: version.map(str::to_owned), start, has_more: rest.next().is_some() })
    }

    pub fn pinned_line(&self, version: &str) -> String {
        format!("{}{version}{}", self.start, if self.has_more { " …" } else { "" })
    }

    pub fn target(&self) -> String {
        match &self.version {
            Some(version) => format!("{}@{version}", self.package),
            None => self.package.to_string(),
        }
    }
}

/// To npm, `1.2` and `1.2.x` are ranges.
fn is_exact(ecosystem: Ecosystem, version: &str) -> bool {
    let version = version.trim_start_matches('v');
    let numbers = version.split(['-', '+']).next().unwrap_or_default().split('.');
    version.starts_with(|c: char| c.is_ascii_digit())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || "-.+!".contains(c))
        && (ecosystem == Ecosystem::Pypi || numbers.filter(|part| part.parse::<u64>().is_ok()).count() == 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_is_found_among_the_options() {
        let runner = |line: &str| PackageRunner::of(&shell_words::split(line).unwrap());
        for (line, target, pinned) in [
            ("npx -y @a/b /data", "npm:@a/b", "npx -y @a/b@9 …"),
            ("/bin/npx --token secret b@1.2", "npm:b", "npx … b@9"),
            ("pnpm dlx --package=b@1.2.3-rc.1 run", "npm:b@1.2.3-rc.1", "pnpm dlx --package b@9 …"),
            ("uvx -p 3.12 --from B_c[x]==1.2 run", "pypi:b-c@1.2", "uvx … --from B_c[x]==9 …"),
            ("uvx b@latest", "pypi:b", "uvx b==9"),
            ("uvx b>=1", "pypi:b", "uvx b==9"),
        ] {
            let runner = runner(line).unwrap();
            assert_eq!((&*runner.target(), &*runner.pinned_line("9")), (target, pinned));
        }
        for line in [
            "node b",
            "npx ./b",
            "npx b@github:a/b",
            "uvx --from git+https://h.example/b b",
            "npx -y",
            "npx --odd b secret",
        ] {
            assert_eq!(runner(line), None, "{line}");
        }
    }
}

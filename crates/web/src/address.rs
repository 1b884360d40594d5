//! The addresses of a target's pages. They can be guessed, as in `/npm/NAME/compare/1.0.0...2.0.0`.

use crate::show::Text;

/// The kinds of target whose names have a known number of parts.
pub const KINDS_IN_PATHS: [&str; 5] = ["npm", "pypi", "cargo", "nuget", "registry"];
pub const MARKDOWN_ENDING: &str = ".md";
pub const STEP_SEPARATOR: &str = "...";

pub trait Addressed {
    fn page(&self) -> String;
    fn compare_page(&self) -> String;
    fn report_page(&self) -> String;
    fn step_page(&self, from: &str, to: &str) -> String;
}

fn path_of(target: &str) -> Option<String> {
    let (kind, name) = target.split_once(':')?;
    (KINDS_IN_PATHS.contains(&kind) && !name.ends_with(MARKDOWN_ENDING)).then(|| format!("/{kind}/{}", name.in_query()))
}

fn fits_a_path(version: &str) -> bool {
    let is_plain = version.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-+".contains(letter));
    is_plain && !version.contains(STEP_SEPARATOR) && !version.ends_with(MARKDOWN_ENDING)
}

pub fn step_query(target: &str, from: &str, to: &str) -> String {
    format!("target={}&from={}&to={}", target.in_query(), from.in_query(), to.in_query())
}

impl Addressed for str {
    fn page(&self) -> String {
        path_of(self).unwrap_or_else(|| format!("/server?target={}", self.in_query()))
    }

    fn compare_page(&self) -> String {
        path_of(self).map_or_else(|| format!("/compare?target={}", self.in_query()), |path| path + "/compare")
    }

    fn report_page(&self) -> String {
        path_of(self).map_or_else(|| format!("/report?target={}", self.in_query()), |path| path + "/report")
    }

    fn step_page(&self, from: &str, to: &str) -> String {
        match path_of(self).filter(|_| fits_a_path(from) && fits_a_path(to)) {
            Some(path) => format!("{path}/compare/{from}{STEP_SEPARATOR}{to}"),
            None => format!("/step?{}", step_query(self, from, to)),
        }
    }
}

/// The target that a path starts with, and the rest of the path.
pub fn split_path(path: &str) -> Option<(String, &str)> {
    let (kind, rest) = path.trim_matches('/').split_once('/')?;
    let parts = if kind == "registry" || rest.starts_with('@') { 2 } else { 1 };
    let end = rest.match_indices('/').nth(parts - 1).map_or(rest.len(), |(at, _)| at);
    Some((format!("{kind}:{}", &rest[..end]), rest[end..].trim_start_matches('/')))
}

/// For a README.
pub fn badge_markdown(origin: &str, target: &str) -> String {
    format!("[![MCP stability]({origin}/api/v1/badge.svg?target={})]({origin}{})", target.in_query(), target.page())
}

pub trait InJson {
    fn json_address(&self) -> String;
}

impl InJson for driftless_report::page::Findings {
    fn json_address(&self) -> String {
        format!("/api/v1/diff?{}", step_query(&self.target, &self.from, &self.to))
    }
}

//! Reads whatever people have of a server: a name, a command line, a piece of a configuration, an address or a purl.

use driftless_clients::{CommandLine, Origin};
use driftless_contract::Target;
use percent_encoding::percent_decode_str;
use url::Url;

const MAX_TOKENS: usize = 400;
/// From a runner's name to its package.
const MAX_COMMAND_WORDS: usize = 30;
const MAX_TARGETS: usize = 10;
/// A word of the host, the start of a package's path, and the kind of target. No host is named, so mirrors work too.
const PACKAGE_PAGES: [(&str, &str, &str); 5] = [
    ("npm", "package", "npm"),
    ("pypi", "project", "pypi"),
    ("crates", "crates", "cargo"),
    ("nuget", "packages", "nuget"),
    ("docker", "r", "oci"),
];
const FORGES: [&str; 4] = ["github", "gitlab", "bitbucket", "codeberg"];
const INSTALLERS: [(&str, &str); 8] = [
    ("npm", "npm"),
    ("pnpm", "npm"),
    ("yarn", "npm"),
    ("bun", "npm"),
    ("pip", "pypi"),
    ("pipx", "pypi"),
    ("uv", "pypi"),
    ("cargo", "cargo"),
];

#[derive(Default)]
pub struct Sought {
    /// What the text names for certain, without versions.
    pub targets: Vec<Target>,
    /// What a name alone may be.
    pub guesses: Vec<Target>,
    /// What to search for, until one finds something.
    pub phrases: Vec<String>,
}

fn target(text: &str) -> Option<Target> {
    let is_public = |target: &Target| !matches!(target, Target::Command(_) | Target::Wasm(_));
    text.parse::<Target>().ok().filter(is_public).map(|target| target.unversioned())
}

/// Without a version, a range or extras.
fn bare_name(spec: &str) -> &str {
    let is_after_the_name = |(at, letter): &(usize, char)| *at > 0 && "@=<>~![".contains(*letter);
    spec.char_indices().find(is_after_the_name).map_or(spec, |(at, _)| &spec[..at])
}

fn package(kind: &str, spec: &str) -> Option<Target> {
    target(&format!("{kind}:{}", bare_name(spec)))
}

impl Sought {
    /// It is empty for a configuration or a command that names no package and no endpoint.
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        let is_separator = |letter: char| letter.is_whitespace() || "\"'`,{}“”".contains(letter);
        let pieces = text.strip_prefix("cmd:").unwrap_or(text).split(is_separator);
        let tokens = pieces.map(|piece| piece.trim_start_matches([':', '[']).trim_end_matches([':', ']']));
        let tokens = tokens.filter(|token| !["", "=", "-", "$"].contains(token));
        let tokens = Vec::from_iter(tokens.take(MAX_TOKENS).map(str::to_owned));
        if let [only] = &tokens[..] {
            return Self::of_one_word(only);
        }
        let mut targets = Vec::new();
        for found in (0..tokens.len()).filter_map(|start| target_at(&tokens, start)) {
            if !targets.contains(&found) && targets.len() < MAX_TARGETS {
                targets.push(found);
            }
        }
        // It may hold a secret, which a search would put into an address.
        let is_prose = targets.is_empty() && !text.contains(['{', '=', '\n']) && !text.contains(" --");
        Self { targets, guesses: Vec::new(), phrases: Vec::from_iter(is_prose.then(|| text.to_owned())) }
    }

    fn certainly(target: Option<Target>) -> Option<Self> {
        Some(Self { targets: vec![target?], ..Self::default() })
    }

    fn of_one_word(word: &str) -> Self {
        let decoded = percent_decode_str(word).decode_utf8_lossy();
        let known = match decoded.split_once(':') {
            Some(("pkg", purl)) => Self::of_purl(purl),
            Some((host, path)) if host.starts_with("git@") => Self::of_repository(path.split('/').collect()),
            Some((kind @ ("npm" | "pypi" | "cargo" | "nuget"), spec)) => Self::certainly(package(kind, spec)),
            Some(_) => Self::of_page(word.trim_start_matches("git+")).or_else(|| Self::certainly(target(word))),
            None => Self::of_page(&format!("https://{word}")),
        };
        known.unwrap_or_else(|| {
            let name = bare_name(word);
            let has_a_host = name.split_once('/').is_some_and(|(host, _)| host.contains('.'));
            let address = target(&format!("https://{word}")).filter(|_| has_a_host);
            let guesses = [package("npm", name), package("pypi", name), address].into_iter().flatten().collect();
            Self { targets: Vec::new(), guesses, phrases: vec![name.to_owned()] }
        })
    }

    fn of_purl(purl: &str) -> Option<Self> {
        let (kind, name) = purl.split(['?', '#']).next()?.trim_start_matches('/').split_once('/')?;
        match kind {
            "github" | "bitbucket" => Self::of_repository(bare_name(name).split('/').collect()),
            "docker" => Self::certainly(package("oci", name)),
            _ => Self::certainly(package(kind, name)),
        }
    }

    /// The page of a package or of a repository.
    fn of_page(address: &str) -> Option<Self> {
        let url = Url::parse(address).ok()?;
        let host = url.host_str()?.trim_start_matches("www.");
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let parts = Vec::from_iter(path.split('/').filter(|part| !part.is_empty()));
        let (first, rest) = parts.split_first()?;
        if let Some((.., kind)) = PACKAGE_PAGES.iter().find(|(word, start, _)| host.contains(word) && first == start) {
            let count = if *kind == "oci" || rest.first()?.starts_with('@') { 2 } else { 1 };
            return Self::certainly(package(kind, &rest.get(..count)?.join("/")));
        }
        let is_a_forge = host.split_once('.').is_some_and(|(name, _)| FORGES.contains(&name));
        (is_a_forge && *first != "api").then(|| Self::of_repository(parts))?
    }

    /// One repository may hold many servers, each in a folder. Only a listing says who owns it.
    fn of_repository(parts: Vec<&str>) -> Option<Self> {
        let [owner, name, rest @ ..] = &parts[..] else { return None };
        let name = name.trim_end_matches(".git");
        let folder = rest.iter().skip(2).rfind(|part| !part.contains('.'));
        let of_folder =
            folder.into_iter().flat_map(|folder| [format!("{owner} {name} {folder}"), (*folder).to_owned()]);
        Some(Self {
            phrases: of_folder.chain([format!("{owner} {name}"), name.to_owned()]).collect(),
            ..Self::default()
        })
    }

    /// The names that scores of all this would have. An endpoint is often written with a key, or a slash at its end.
    pub fn spellings(&self) -> Vec<String> {
        let mut spellings = Vec::new();
        for target in self.targets.iter().chain(&self.guesses) {
            spellings.push(target.to_string());
            if let Target::Hosted(url) = target {
                let plain = format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
                spellings.extend([format!("{plain}/"), plain]);
            }
        }
        spellings
    }
}

/// What a command, a `url` key or a target that starts at this token names.
fn target_at(tokens: &[String], start: usize) -> Option<Target> {
    let token = tokens[start].as_str();
    let previous = start.checked_sub(1).map_or("", |before| tokens[before].as_str());
    if Target::is_spelt_like_one(token) {
        // An address in a variable or an argument is a setting, and a server's only under a client's key.
        let is_a_setting =
            token.contains("://") && tokens.iter().any(|other| other == "command" || other.starts_with('-'));
        let is_the_server =
            ["url", "httpUrl", "serverUrl"].contains(&previous) || tokens.iter().any(|other| other == "--transport");
        return target(token).filter(|_| !is_a_setting || is_the_server);
    }
    let following = &tokens[start + 1..];
    if let Some((_, kind)) = INSTALLERS.iter().find(|(program, _)| *program == token)
        && following.first().is_some_and(|verb| ["install", "i", "add"].contains(&verb.as_str()))
    {
        return package(kind, following[1..].iter().find(|word| !word.starts_with('-'))?);
    }
    // A client may write `args` before `command`.
    let arguments = match following.first().map(String::as_str) {
        Some("args") => &following[1..],
        _ if previous == "command" && following.first().is_none_or(|next| !next.starts_with('-')) => {
            tokens[..start].iter().rposition(|key| key == "args").map_or(following, |at| &tokens[at + 1..start - 1])
        }
        _ => following,
    };
    let words = [&tokens[start..=start], &arguments[..arguments.len().min(MAX_COMMAND_WORDS)]].concat();
    let line = CommandLine::of(&words);
    match &line.origin {
        Origin::Endpoint(url) => Some(Target::Hosted(url.clone())),
        Origin::Image { target, .. } => Some(target.unversioned()),
        _ => line.server_package().map(|runner| runner.package.clone().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_names_its_server() {
        for (text, expected) in [
            ("npx -y @acme/notes@latest", "npm:@acme/notes"),
            ("$ claude mcp add notes -- uvx Acme_Notes==1.0 --root .", "pypi:acme-notes"),
            ("claude mcp add --transport http notes https://notes.example/mcp", "https://notes.example/mcp"),
            ("pip install -U 'notes[all]>=2'", "pypi:notes"),
            ("npm:notes@^1", "npm:notes"),
            ("pkg:npm/%40acme/notes@1.0.0?a=b", "npm:@acme/notes"),
            ("https://npm.example/package/@acme/notes/v/1.0.0", "npm:@acme/notes"),
            ("pypi.example/project/notes/", "pypi:notes"),
            ("https://notes.example/project/a", "https://notes.example/project/a"),
            ("docker run -i --rm images.example/notes:1", "oci:images.example/notes"),
            (r#""a": {"command":"npx","args":["-y","a"],"env":{"API":"https://api.example/"}},"#, "npm:a"),
            (
                r#"{"a": {"args": ["a"], "command": "uvx"}, "b": {"url": "https://b.example/"}}"#,
                "pypi:a https://b.example/",
            ),
            (
                "[mcp_servers.a]\ncommand = 'npx'\nargs = ['mcp-remote', 'https://a.example/sse']",
                "https://a.example/sse",
            ),
            (r#"{"command": "node", "args": ["a.js"], "env": {"KEY": "secret"}}"#, ""),
        ] {
            let sought = Sought::of(text);
            assert_eq!(Vec::from_iter(sought.targets.iter().map(Target::to_string)).join(" "), expected, "{text}");
            assert!(sought.phrases.is_empty(), "{text}");
        }
    }

    #[test]
    fn a_name_or_a_repository_is_searched_for() {
        for (text, phrases) in [
            ("notes-mcp==2026.10.10", &["notes-mcp"][..]),
            ("Acme Notes server", &["Acme Notes server"]),
            ("git@github.example:acme/notes.git", &["acme notes", "notes"]),
            ("https://github.example/acme/all/tree/main/src/git", &["acme all git", "git", "acme all", "all"]),
        ] {
            assert_eq!(Sought::of(text).phrases, phrases);
        }
    }
}

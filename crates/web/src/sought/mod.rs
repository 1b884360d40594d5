//! Reads whatever people have of a server: a name, a command line, a piece of a configuration, an address or a purl.

mod command;
mod configuration;
mod names;

use driftless_contract::Target;
use percent_encoding::percent_decode_str;
use url::Url;

pub use self::names::pinned_version;
use self::names::{bare_name, package, target};

const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_TARGETS: usize = 10;
const MAX_MENTIONS: usize = 20;
/// A word of the host, the start of a package's path, and the kind of target. No host is named, so mirrors work too.
const PACKAGE_PAGES: [(&str, &str, &str); 5] = [
    ("npm", "package", "npm"),
    ("pypi", "project", "pypi"),
    ("crates", "crates", "cargo"),
    ("nuget", "packages", "nuget"),
    ("docker", "r", "oci"),
];
const FORGES: [&str; 4] = ["github", "gitlab", "bitbucket", "codeberg"];

#[derive(Default)]
pub struct Sought {
    /// What the text names for certain, without versions.
    pub targets: Vec<Target>,
    /// What a name alone may be.
    pub guesses: Vec<Target>,
    /// What words of a longer text may be. Any may be a secret, so they count only if they have a score.
    pub mentions: Vec<Target>,
    /// What to search for, until one finds something.
    pub phrases: Vec<String>,
    /// What finds the same, and may go into an address. None if the text may hold a secret.
    pub public_text: Option<String>,
}

/// An option, a key or an assignment may come with a secret.
fn is_plain(text: &str) -> bool {
    let has_plain_letters = text.chars().all(|letter| letter.is_alphanumeric() || " -_./@'&+,".contains(letter));
    has_plain_letters && !text.split(' ').any(|word| word.starts_with('-') && word.len() > 1)
}

fn mentions_in(text: &str) -> Vec<Target> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`,:[]{}".contains(letter));
    let names = words.filter(|word| word.contains(['-', '_', '@']));
    names.flat_map(|name| [package("npm", name), package("pypi", name)]).flatten().take(MAX_MENTIONS).collect()
}

impl Sought {
    pub fn of(text: &str) -> Self {
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim();
        let unquoted = text.trim_matches(['"', '\'', '`', '“', '”', '<', '>']);
        if !unquoted.contains(|letter: char| letter.is_whitespace() || "\"'{".contains(letter)) {
            return Self::of_one_word(unquoted);
        }
        let mut found = configuration::targets_in(text);
        if found.is_empty() {
            found = command::targets_in(text.trim_matches('`'));
        }
        let mut targets = Vec::new();
        for target in found {
            if !targets.contains(&target) && targets.len() < MAX_TARGETS {
                targets.push(target);
            }
        }
        if !targets.is_empty() {
            return Self { targets, ..Self::default() };
        }
        Self {
            phrases: vec![text.to_owned()],
            mentions: mentions_in(text),
            public_text: is_plain(unquoted).then(|| unquoted.to_owned()),
            ..Self::default()
        }
    }

    fn certainly(target: Option<Target>) -> Option<Self> {
        Some(Self { targets: vec![target?], ..Self::default() })
    }

    fn of_one_word(word: &str) -> Self {
        let decoded = percent_decode_str(word).decode_utf8_lossy();
        let known = match decoded.split_once(':') {
            Some(("pkg", purl)) => Self::of_purl(purl),
            Some((host, path)) if host.starts_with("git@") => Self::of_repository(path.split('/').collect()),
            // It may be only the start of a name.
            Some((kind @ ("npm" | "pypi" | "cargo" | "nuget"), spec)) => {
                Self::certainly(package(kind, spec)).map(|sought| Self { phrases: vec![word.to_owned()], ..sought })
            }
            Some(_) => Self::of_page(word.trim_start_matches("git+")).or_else(|| Self::certainly(target(word))),
            None => Self::of_page(&format!("https://{word}")),
        };
        known.unwrap_or_else(|| {
            let name = bare_name(word);
            let has_a_host = name.split_once('/').is_some_and(|(host, _)| host.contains('.'));
            let address = target(&format!("https://{name}")).filter(|_| has_a_host);
            let guesses = [package("npm", name), package("pypi", name), address].into_iter().flatten().collect();
            let public_text = is_plain(name).then(|| name.to_owned());
            Self { guesses, phrases: vec![name.to_owned()], public_text, ..Self::default() }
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
        let path = [*owner, name].into_iter().chain(folder.into_iter().flat_map(|folder| ["tree", "HEAD", folder]));
        let public_text =
            Some(format!("pkg:github/{}", Vec::from_iter(path).join("/"))).filter(|_| is_plain(&parts.concat()));
        Some(Self {
            phrases: of_folder.chain([format!("{owner} {name}"), name.to_owned()]).collect(),
            public_text,
            ..Self::default()
        })
    }

    /// The names that scores of all this would have. An endpoint is often written with a key, or a slash at its end.
    pub fn spellings(&self) -> Vec<String> {
        let mut spellings = Vec::new();
        for target in self.targets.iter().chain(&self.guesses).chain(&self.mentions) {
            spellings.push(target.to_string());
            if let Target::Hosted(url) = target {
                let plain = format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
                spellings.extend([format!("{plain}/"), plain]);
            }
        }
        spellings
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
            (r#"{"command": "uvx", "env": {"A": "b"}, "type": "stdio", "args": ["a"]}}},"#, "pypi:a"),
            ("[mcp_servers.a] command = \"uvx\" args = [\"a\"] # on one line", "pypi:a"),
            (r#""env": {"HOOK": "https://hooks.example/secret", "url": "https://hooks.example/secret"}"#, ""),
            (r#"{"command": "node", "args": ["--transport", "http", "https://api.example/secret"]}"#, ""),
            ("pip install -r requirements.txt", ""),
            ("python server.py -k secret", ""),
            ("postgresql://admin:secret@db.example/a", ""),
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
            assert_eq!(sought.public_text, None, "{text}");
        }
    }

    #[test]
    fn a_name_or_a_repository_is_searched_for() {
        for (text, phrases) in [
            ("notes-mcp==2026.10.10", &["notes-mcp"][..]),
            ("best npx servers", &["best npx servers"]),
            ("notes.example/mcp?key=secret", &["notes.example/mcp"]),
            ("Acme Notes server", &["Acme Notes server"]),
            ("git@github.example:acme/notes.git", &["acme notes", "notes"]),
            ("https://github.example/acme/all/tree/main/src/git", &["acme all git", "git", "acme all", "all"]),
        ] {
            assert_eq!(Sought::of(text).phrases, phrases);
            assert_eq!(Sought::of(&Sought::of(text).public_text.unwrap()).phrases, phrases);
        }
    }
}

//! The server that a command line runs, installs, or adds to a client.

use driftless_clients::{CommandLine, Origin};
use driftless_contract::Target;

use super::names::{package, target};

const MAX_WORDS: usize = 100;
const NPM_INSTALLERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const PYPI_INSTALLERS: [&str; 4] = ["pip", "pip3", "pipx", "uv"];
/// Any other option may take the next word as its value.
const FLAGS_OF_INSTALLERS: [&str; 8] = ["-g", "--global", "-D", "--save-dev", "-U", "--upgrade", "--user", "--locked"];

/// Several, if the text is only a list of targets.
pub(super) fn targets_in(text: &str) -> Vec<Target> {
    let line = text.strip_prefix("cmd:").or(text.strip_prefix("$ ")).unwrap_or(text);
    let mut words = shell_words::split(&line.replace("\\ ", " ")).unwrap_or_default();
    words.truncate(MAX_WORDS);
    let listed: Option<Vec<Target>> = words.iter().map(|word| target(word)).collect();
    listed.unwrap_or_else(|| {
        run_by(&words).or_else(|| installed_by(&words)).or_else(|| added_by(&words)).into_iter().collect()
    })
}

pub(super) fn run_by(words: &[String]) -> Option<Target> {
    // The proxy's own words end there.
    let is_proxied = words.get(1).is_some_and(|word| word == "proxy");
    let start = words.iter().position(|word| word == "--").filter(|_| is_proxied).map_or(0, |end| end + 1);
    let line = CommandLine::of(&words[start..]);
    match &line.origin {
        Origin::Endpoint(url) => Some(Target::Hosted(url.clone())),
        Origin::Image { target, .. } => Some(target.unversioned()),
        _ => line.server_package().map(|runner| runner.package.clone().into()),
    }
}

fn installed_by(words: &[String]) -> Option<Target> {
    let verb = words.iter().take(3).position(|word| ["install", "i", "add"].contains(&word.as_str()))?;
    let kind = match words[0].as_str() {
        program if NPM_INSTALLERS.contains(&program) => "npm",
        program if PYPI_INSTALLERS.contains(&program) => "pypi",
        "cargo" => "cargo",
        _ => return None,
    };
    package(kind, words[verb + 1..].iter().find(|word| !FLAGS_OF_INSTALLERS.contains(&word.as_str()))?)
}

/// As in `claude mcp add NAME -- COMMAND`, or with an address in the command's place.
fn added_by(words: &[String]) -> Option<Target> {
    let [_, noun, verb, rest @ ..] = words else { return None };
    if noun != "mcp" || verb != "add" {
        return None;
    }
    if let Some(end) = rest.iter().position(|word| word == "--") {
        return run_by(&rest[end + 1..]);
    }
    let address = || {
        rest.windows(2).find(|pair| {
            pair[1].starts_with("http") && (!pair[0].starts_with('-') || pair[0] == "--url") && pair[1].contains("://")
        })
    };
    (0..rest.len()).find_map(|start| run_by(&rest[start..])).or_else(|| target(&address()?[1]))
}

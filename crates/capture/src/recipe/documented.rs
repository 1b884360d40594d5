//! The ways to start a package that its authors wrote down: in a registry listing, or in the README.

use std::sync::LazyLock;

use driftless_contract::Package;
use driftless_sources::listing::{Input, ListedPackage};
use regex::Regex;
use serde_json::Value;

use super::{Recipe, is_settable, placeholder};

const MAX_INPUTS: usize = 64;
const LONGEST_VALUE: usize = 1000;

/// What people write where the reader is to put something of their own.
static BLANK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\$?\{[\w:.-]+\}|<[^>]+>|\byour|your[_-]|path[/\\]to|^/users/|^/home/|^~|^[a-z]:[/\\]|xxx|\.\.\.|^\$\w|^$",
    )
    .expect("a valid pattern")
});

fn usable(value: &str, name: &str, package: &Package) -> String {
    if !BLANK.is_match(value) && value.len() <= LONGEST_VALUE && !value.contains('\0') {
        return value.to_owned();
    }
    let by_name = placeholder::shaped(name, package.name()).map(str::to_owned);
    let looks = if value.contains("://") {
        "url"
    } else if value.contains(['/', '\\']) {
        "folder"
    } else {
        value
    };
    by_name.unwrap_or_else(|| placeholder::for_name(looks, package.name()))
}

/// Fixed values and required inputs. With `every_variable`, also the optional variables.
pub(super) fn from_listing(base: &Recipe, listed: &ListedPackage, every_variable: bool) -> Recipe {
    let package = &listed.package;
    let value = |input: &Input| {
        let given = input.value.as_deref().or(input.default.as_deref());
        let by_format = input.format.as_deref().filter(|format| ["number", "boolean"].contains(format));
        let name = match input.format.as_deref() {
            Some("filepath") if placeholder::shaped(&input.name, "").is_none() => "path",
            _ if input.name.to_lowercase().contains("port") => &input.name,
            _ => by_format.unwrap_or(&input.name),
        };
        usable(given.unwrap_or_default(), name, package)
    };
    let is_needed = |input: &&Input| input.is_required || input.value.is_some();
    let mut recipe = base.clone();
    for input in listed.arguments.iter().filter(is_needed).take(MAX_INPUTS) {
        if input.is_option && !input.name.contains('\0') {
            let dashes = if input.name.starts_with('-') { "" } else { "--" };
            recipe.args.push(format!("{dashes}{}", input.name.chars().take(100).collect::<String>()));
        }
        if !(input.is_option && input.format.as_deref() == Some("boolean")) {
            recipe.args.push(value(input));
        }
    }
    let variables =
        listed.variables.iter().filter(|input| is_settable(&input.name) && (every_variable || is_needed(input)));
    recipe.env.extend(variables.take(MAX_INPUTS).map(|input| (input.name.clone(), value(input))));
    let after_host = listed.url.as_deref().and_then(|url| url.split_once("://")?.1.split_once('/'));
    recipe.path = after_host.map(|(_, path)| format!("/{path}")).filter(|path| path.len() <= LONGEST_VALUE);
    recipe
}

/// The first client configuration in the README that runs this package.
pub(super) fn from_readme(base: &Recipe, readme: &str, package: &Package) -> Option<Recipe> {
    let names_it = |word: &str| {
        let word = word.rsplit_once(['@', '=']).filter(|(name, _)| !name.is_empty()).map_or(word, |(name, _)| name);
        [package.name(), &base.executable].contains(&word.trim_end_matches('='))
    };
    let example = |(at, _): (usize, &str)| {
        let start = readme[..at].rfind('{')?;
        let entry: Value = serde_json::Deserializer::from_str(&readme[start..]).into_iter().next()?.ok()?;
        let args = entry["args"].as_array().into_iter().flatten();
        let words: Vec<&str> = [&entry["command"]].into_iter().chain(args).filter_map(Value::as_str).collect();
        let own = &words[words.iter().rposition(|word| names_it(word))? + 1..];
        let mut recipe = base.clone();
        for (at, word) in own.iter().enumerate().take(MAX_INPUTS) {
            recipe.args.push(match word.split_once('=').filter(|_| word.starts_with('-')) {
                Some((option, value)) => format!("{}={}", usable(option, "", package), usable(value, option, package)),
                None => usable(word, own[..at].last().filter(|last| last.starts_with('-')).unwrap_or(&""), package),
            });
        }
        for (name, value) in
            entry["env"].as_object().into_iter().flatten().filter(|(name, _)| is_settable(name)).take(MAX_INPUTS)
        {
            recipe.env.insert(name.clone(), usable(value.as_str().unwrap_or_default(), name, package));
        }
        Some(recipe).filter(|recipe| recipe != base && words[0] != "docker")
    };
    readme.match_indices("\"command\"").take(MAX_INPUTS).find_map(example)
}

#[cfg(test)]
mod tests {
    use driftless_contract::Ecosystem;
    use driftless_sources::listing::Listing;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listing_gives_its_required_inputs_but_no_dangerous_variable() {
        let listing = Listing::from_json(&json!({"packages": [{
            "registryType": "npm", "identifier": "notes",
            "transport": {"type": "streamable-http", "url": "http://localhost:{port}/api/mcp"},
            "packageArguments": [
                {"type": "positional", "value": "serve"},
                {"type": "named", "name": "root", "isRequired": true},
                {"type": "named", "name": "--verbose"},
            ],
            "environmentVariables": [
                {"name": "API_URL", "isRequired": true}, {"name": "NODE_OPTIONS", "value": "-r x"}, {"name": "DEBUG"},
            ],
        }]}));
        let recipe = from_listing(&Recipe::default(), &listing.packages[0], false);
        assert_eq!(recipe.args, ["serve", "--root", "/tmp/work"]);
        assert_eq!(json!(recipe.env), json!({"API_URL": "https://example.com"}));
        assert_eq!(recipe.path.as_deref(), Some("/api/mcp"));
    }

    #[test]
    fn a_readme_gives_the_words_after_the_package() {
        let readme = r#"{"a": {"command": "npx", "args": ["other"]}} and
            {"b": {"command": "npx", "args": ["-y", "@s/notes@latest", "mcp", "/Users/me/Notes"], "env": {"KEY": "<key>"}}}"#;
        let recipe =
            from_readme(&Recipe::default(), readme, &Package::new(Ecosystem::Npm, "@s/notes").unwrap()).unwrap();
        assert_eq!(recipe.args, ["mcp", "/tmp/work"]);
        assert_eq!(recipe.env["KEY"], placeholder::KEY);
    }
}

//! The ways to start a package that its authors wrote down: in a registry listing, or in the README.

use std::sync::LazyLock;

use driftless_contract::Package;
use driftless_sources::listing::{Input, ListedPackage};
use regex::Regex;
use serde_json::Value;

use super::{Recipe, is_settable, placeholder};

const MAX_INPUTS: usize = 64;
const MAX_VALUE_BYTES: usize = 1000;

/// What people write where the reader is to put something of their own.
static BLANK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\$?\{[\w:.-]+\}|<[^>]+>|\byour|your[_-]|path[/\\]to|^/users/|^/home/|^~|^[a-z]:[/\\]|xxx|\.\.\.|^\$\w|^$",
    )
    .expect("a valid pattern")
});

/// The value as written, unless it is a blank to fill in or cannot be passed to a program.
fn value_or_placeholder(value: &str, name: &str, package: &Package) -> String {
    if !BLANK.is_match(value) && value.len() <= MAX_VALUE_BYTES && !value.contains('\0') {
        return value.to_owned();
    }
    if let Some(by_name) = placeholder::guess(name, package.name()) {
        return by_name.to_owned();
    }
    let hint = if value.contains("://") {
        "url"
    } else if value.contains(['/', '\\']) {
        "folder"
    } else {
        value
    };
    placeholder::for_name(hint, package.name())
}

/// Fixed values and required inputs. With `every_variable`, also the optional variables.
pub(super) fn from_listing(base: &Recipe, listed: &ListedPackage, every_variable: bool) -> Recipe {
    let package = &listed.package;
    let is_needed = |input: &&Input| input.is_required || input.value.is_some();
    let mut recipe = base.clone();
    for input in listed.arguments.iter().filter(is_needed).take(MAX_INPUTS) {
        if input.is_option && !input.name.contains('\0') {
            let dashes = if input.name.starts_with('-') { "" } else { "--" };
            let name: String = input.name.chars().take(100).collect();
            recipe.args.push(format!("{dashes}{name}"));
        }
        let is_flag = input.is_option && input.format.as_deref() == Some("boolean");
        if !is_flag {
            recipe.args.push(input_value(input, package));
        }
    }
    let variables =
        listed.variables.iter().filter(|input| is_settable(&input.name) && (every_variable || is_needed(input)));
    for input in variables.take(MAX_INPUTS) {
        recipe.env.insert(input.name.clone(), input_value(input, package));
    }
    recipe.path = listed.url.as_deref().and_then(path_of).filter(|path| path.len() <= MAX_VALUE_BYTES);
    recipe
}

fn input_value(input: &Input, package: &Package) -> String {
    let given = input.value.as_deref().or(input.default.as_deref());
    let hint = match input.format.as_deref() {
        Some("filepath") if placeholder::guess(&input.name, "").is_none() => "path",
        Some(format @ ("number" | "boolean")) if !input.name.to_lowercase().contains("port") => format,
        _ => input.name.as_str(),
    };
    value_or_placeholder(given.unwrap_or_default(), hint, package)
}

/// A listed URL may hold blanks such as `{port}`, which a URL parser refuses.
fn path_of(url: &str) -> Option<String> {
    let (_, after_scheme) = url.split_once("://")?;
    let (_, path) = after_scheme.split_once('/')?;
    Some(format!("/{path}"))
}

/// The first client configuration in the README that runs this package.
pub(super) fn from_readme(base: &Recipe, readme: &str, package: &Package) -> Option<Recipe> {
    readme.match_indices("\"command\"").take(MAX_INPUTS).find_map(|(offset, _)| {
        let entry = object_around(readme, offset)?;
        from_client_entry(base, &entry, package)
    })
}

/// The JSON that starts at the last `{` before this offset.
fn object_around(text: &str, offset: usize) -> Option<Value> {
    let start = text[..offset].rfind('{')?;
    serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?.ok()
}

/// None when the entry runs something else, or adds nothing to `base`.
fn from_client_entry(base: &Recipe, entry: &Value, package: &Package) -> Option<Recipe> {
    let args = entry["args"].as_array().into_iter().flatten();
    let words: Vec<&str> = [&entry["command"]].into_iter().chain(args).filter_map(Value::as_str).collect();
    let server_names = [package.name(), base.executable.as_str()];
    let server_index = words.iter().rposition(|word| server_names.contains(&without_version(word)))?;
    if words[0] == "docker" {
        return None;
    }
    let mut recipe = base.clone();
    let mut previous = "";
    for &word in words[server_index + 1..].iter().take(MAX_INPUTS) {
        recipe.args.push(usable_argument(word, previous, package));
        previous = word;
    }
    let variables = entry["env"].as_object().into_iter().flatten().filter(|(name, _)| is_settable(name));
    for (name, value) in variables.take(MAX_INPUTS) {
        let value = value_or_placeholder(value.as_str().unwrap_or_default(), name, package);
        recipe.env.insert(name.clone(), value);
    }
    (recipe != *base).then_some(recipe)
}

/// Takes `name@1.0` or `name==1.0` to `name`.
fn without_version(word: &str) -> &str {
    let name = match word.rsplit_once(['@', '=']) {
        Some((name, _)) if !name.is_empty() => name,
        _ => word,
    };
    name.trim_end_matches('=')
}

fn usable_argument(word: &str, previous: &str, package: &Package) -> String {
    if word.starts_with('-')
        && let Some((option, value)) = word.split_once('=')
    {
        return format!(
            "{}={}",
            value_or_placeholder(option, "", package),
            value_or_placeholder(value, option, package)
        );
    }
    let option = if previous.starts_with('-') { previous } else { "" };
    value_or_placeholder(word, option, package)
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

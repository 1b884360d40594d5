//! A `server.json`, read leniently: real ones break their schema, and old ones spell their keys differently.

use driftless_contract::{Ecosystem, Package, Target};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listing {
    pub name: String,
    pub packages: Vec<ListedPackage>,
    pub remotes: Vec<Target>,
    /// What the listing offers that driftless cannot run, each with the reason.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedPackage {
    pub package: Package,
    /// An image's tag or digest.
    pub reference: Option<String>,
    pub arguments: Vec<Input>,
    pub variables: Vec<Input>,
    /// Where the package listens, if it speaks HTTP.
    pub url: Option<String>,
}

/// An argument or a variable.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Input {
    /// The variable, the option, or a hint of what a positional argument means.
    pub name: String,
    pub is_option: bool,
    /// May hold `{blanks}` that the listing gives no value for.
    pub value: Option<String>,
    pub default: Option<String>,
    pub is_required: bool,
    pub format: Option<String>,
}

impl Listing {
    /// Takes a registry row, or the `server.json` inside one.
    pub fn from_json(row: &Value) -> Self {
        let server = row.get("server").unwrap_or(row);
        let mut listing = Self { name: text(server, "name").unwrap_or_default(), ..Self::default() };
        for entry in items(server, "packages") {
            match listed_package(entry) {
                Ok(package) => listing.packages.push(package),
                Err(why) => listing.skipped.push(why),
            }
        }
        for entry in items(server, "remotes") {
            let url = filled(text(entry, "url").unwrap_or_default(), entry);
            match url.parse() {
                _ if url.contains('{') => listing.skipped.push("an endpoint whose address has blanks to fill".into()),
                Ok(target @ Target::Hosted(_)) => listing.remotes.push(target),
                _ => listing.skipped.push("an endpoint without a valid address".into()),
            }
        }
        listing
    }

    pub fn entry_for(&self, package: &Package) -> Option<&ListedPackage> {
        self.packages.iter().filter(|entry| entry.package == *package).min_by_key(|entry| entry.url.is_some())
    }

    /// Packages first, each target once.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets: Vec<Target> = Vec::new();
        for target in self.packages.iter().map(|entry| entry.package.clone().into()).chain(self.remotes.clone()) {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        targets
    }
}

/// The index address, the runtime and its arguments are ignored on purpose: a listing does not get to choose them.
fn listed_package(entry: &Value) -> Result<ListedPackage, String> {
    let kind = text(entry, "registryType").or_else(|| text(entry, "registryName")).unwrap_or_default();
    let ecosystem = match &*kind.to_ascii_lowercase() {
        "npm" => Ecosystem::Npm,
        "pypi" => Ecosystem::Pypi,
        "oci" | "docker" => Ecosystem::Oci,
        other @ ("nuget" | "mcpb" | "cargo") => {
            return Err(format!("a package of the kind {other}"));
        }
        _ => return Err("a package of an unknown kind".into()),
    };
    let name = text(entry, "identifier").or_else(|| text(entry, "name")).unwrap_or_default();
    let named = match ecosystem {
        Ecosystem::Oci => listed_image(entry, name.trim()),
        _ => Package::new(ecosystem, name.trim()).ok().map(|package| (package, None)),
    };
    let (package, reference) = named.ok_or("a package without a valid name")?;
    let transport = field(entry, "transport");
    Ok(ListedPackage {
        package,
        reference,
        arguments: items(entry, "packageArguments").iter().map(input).collect(),
        variables: items(entry, "environmentVariables").iter().map(input).collect(),
        url: text(transport, "url").filter(|_| transport["type"] != "stdio"),
    })
}

/// Older listings keep the registry and the tag out of the name. Some have capitals, which no registry allows.
fn listed_image(entry: &Value, name: &str) -> Option<(Package, Option<String>)> {
    let parse = |text: &str| match format!("oci:{text}").parse() {
        Ok(Target::Package { package, version }) => Some((package, version)),
        _ => None,
    };
    let (path, last) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let (last, version) = last.split_at(last.find([':', '@']).unwrap_or(last.len()));
    let has_host = path.split('/').next().is_some_and(|first| first.contains(['.', ':']));
    let base = text(entry, "registryBaseUrl").and_then(|base| url::Url::parse(&base).ok()).filter(|_| !has_host);
    let host = base.map(|base| format!("{}/", base.authority())).unwrap_or_default();
    let name = format!("{host}{path}{last}").to_ascii_lowercase();
    let tagged = text(entry, "version").filter(|_| version.is_empty()).and_then(|tag| parse(&format!("{name}:{tag}")));
    tagged.or_else(|| parse(&format!("{name}{version}")))
}

fn input(entry: &Value) -> Input {
    Input {
        name: text(entry, "name").or_else(|| text(entry, "valueHint")).unwrap_or_default(),
        is_option: entry["type"] == "named",
        value: text(entry, "value").map(|value| filled(value, entry)),
        default: default_of(entry),
        is_required: *field(entry, "isRequired") == true,
        format: text(entry, "format"),
    }
}

fn default_of(entry: &Value) -> Option<String> {
    text(entry, "default").or_else(|| items(entry, "choices").first()?.as_str().map(str::to_owned))
}

fn filled(template: String, entry: &Value) -> String {
    const LONGEST: usize = 4096;
    entry["variables"].as_object().into_iter().flatten().fold(template, |template, (name, variable)| {
        match text(variable, "value").or_else(|| default_of(variable)) {
            // Values may hold blanks themselves, and so multiply.
            Some(value) if template.len().max(value.len()) <= LONGEST => {
                template.replace(&format!("{{{name}}}"), &value)
            }
            _ => template,
        }
    })
}

pub(crate) fn field<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or_else(|| {
        let snake_case = camel_case.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() });
        &object[snake_case.collect::<String>().to_lowercase()]
    })
}

pub(crate) fn text(object: &Value, key: &str) -> Option<String> {
    match field(object, key) {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    field(object, key).as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn old_and_dirty_rows_are_read() {
        let listing = Listing::from_json(&json!({"server": {
            "name": "io.example/notes",
            "packages": [
                {"registry_type": "npm", "identifier": "notes", "transport": null, "package_arguments": [
                    {"type": "named", "name": "--db", "value": "{dir}/a", "variables": {"dir": {"default": "/d"}}}
                 ], "environment_variables": [{"name": "KEY", "is_required": true}, 7]},
                {"registryType": "nuget", "identifier": "Notes"},
                {"registryType": "npm", "identifier": "git+ssh://x"},
            ],
            "remotes": [{"url": "https://{tenant}.example/mcp"}, {"url": "cmd:ls"}, {"url": "https://a.example/mcp"}],
        }}));
        let targets: Vec<String> = listing.targets().iter().map(Target::to_string).collect();
        assert_eq!(targets, ["npm:notes", "https://a.example/mcp"]);
        assert_eq!(listing.skipped.len(), 4);
        assert_eq!(listing.packages[0].arguments[0].value.as_deref(), Some("/d/a"));
        assert!(listing.packages[0].variables[0].is_required);
    }
}

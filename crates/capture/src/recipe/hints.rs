//! Reads what a failed start asks for.

use std::sync::LazyLock;

use driftless_contract::secrets::is_secret_name;
use driftless_contract::{Failure, Reason};
use regex::Regex;

use super::{Recipe, is_settable, placeholder};
use crate::output::meaningful_lines;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));)*
    };
}

patterns! {
    REQUIREMENT = r"(?i)\brequire[ds]\b|\bmissing\b|\bmust\b|not (been )?(set|provided|configured|defined|specified|found in)|\bplease (set|provide|specify|configure)|\bKeyError|environment variable|\bunset\b|\bno .{0,40}(provided|specified|configured|given)";
    SETTING = r"(?i)api[ _-]?key|token|credential|secret|password|configur|environment variable|connection string|\.env\b";
    VARIABLE = r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|\b[A-Z]*(?:TOKEN|KEY|SECRET|PASSWORD)\b";
    NOT_A_VARIABLE = r"^(ERR|EAI|UND|SSL|CERT|UNABLE)_|_(FOUND|ERROR|FAILED|MISSING|REQUIRED|INVALID)$";
    SETTINGS_FIELD = r"(?m)^(\w+)\n\s+Field required";
    ARGUMENT_LIST = r"(?i)(?:arguments are required|missing required (?:argument|option|flag)s?):\s*([^\n]+)";
    ONE_ARGUMENT = r#"(?i)(?:missing (?:required )?(?:argument|option)|required (?:option|argument)) ['"]([^\n]+)['"]"#;
    OPTION = r"--[A-Za-z][\w-]*";
    USAGE = r"(?im)^\W*usage:\s*(.+)$";
    OPTIONAL_PART = r"\[[^\]]*\]";
    USAGE_PART = r"(--[\w-]+)?[ =]?<([^>]+)>";
    ARGUMENT_IN_PROSE = r"(?i)(?:provide|specify|pass|missing|requires?) ([^\n.]{1,60}) (?:as (?:a |an |the )?(?:first )?(?:command.line )?)?argument";
    NO_FOLDER = r"(?i)\b(?:no|at least one|missing) (?:\w+ ){0,2}(?:director(?:y|ies)|folders?) (?:\w+ )?(?:available|specified|provided|given|required)";
    PREFIX = r#"(?i)(?:start|begin)s? with ['"`]?([A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*[-_.]?)"#;
    SHAPE = r"(?i)\b(?:be an?|valid|expected|invalid) (?:valid )?(url|number|integer|json|directory|file|email|uuid|boolean)";
    SUBCOMMAND = r"(?m)(?:^[\s│]+(?:[\w@/.-]+ )?|[{,<|])(stdio|mcp|serve|server|start|run)(?:[,}>|]| \[| <|\s\s|$)";
    SIGN_IN = r"(?i)\b40[13]\b|unauthori[sz]ed|authentication (failed|required)|invalid (api[ _-]?key|token|credentials)|not (logged|signed) in|please (log|sign) ?in";
    NO_NETWORK = r"(?i)ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|fetch failed|name resolution|connection refused|network is unreachable|could not connect|failed to connect|connect call failed";
    MISSING_CODE = r"(?i)cannot find (module|package)|ModuleNotFoundError|ImportError|bindings file|\.node\b|postinstall|SyntaxError";
}

const MAX_INPUTS: usize = 24;

/// What a failed server printed and answered.
pub(super) struct FailureOutput {
    text: String,
}

impl FailureOutput {
    pub fn of(failure: &Failure) -> Self {
        // A line this long is minified source, which a crash prints whole.
        let lines = meaningful_lines(&failure.stderr).into_iter().filter(|line| line.len() < 1000);
        Self { text: lines.chain([failure.detail.clone()]).collect::<Vec<_>>().join("\n") }
    }

    pub fn lacks_code(&self) -> bool {
        MISSING_CODE.is_match(&self.text)
    }

    fn lacks_settings(&self) -> bool {
        let requires_setting = self.text.lines().any(|line| REQUIREMENT.is_match(line) && SETTING.is_match(line));
        !self.lacks_code() && (requires_setting || !self.variables("").is_empty() || !self.arguments("").is_empty())
    }

    /// Recipes that give what the output asks for, the likeliest first.
    pub fn fixes(&self, tried: &Recipe, package_name: &str, readme: &str) -> Vec<Recipe> {
        let with_args = |args: Vec<String>| Recipe { args: [tried.args.clone(), args].concat(), ..tried.clone() };
        let is_given = |word: &str| tried.args.iter().any(|given| given == word);
        let mut fixes = Vec::new();
        if let Some(command) = self.subcommand().filter(|command| !is_given(command)) {
            let mut with_subcommand = tried.clone();
            with_subcommand.args.insert(0, command.into());
            fixes.push(with_subcommand);
        }

        let mut with_variables = tried.clone();
        for name in self.variables(readme) {
            let value = self.value_for(&name, tried.env.get(&name), package_name);
            with_variables.env.insert(name, value);
        }
        fixes.push(with_variables);

        let mut arguments = self.arguments(package_name);
        arguments.retain(|words| words.len() == 1 || !is_given(&words[0]));
        fixes.push(with_args(arguments.concat()));

        if self.text.contains("--stdio") && !is_given("--stdio") {
            fixes.push(with_args(vec!["--stdio".into()]));
        } else if self.text.contains("--transport") && !is_given("--transport") {
            fixes.push(with_args(vec!["--transport".into(), "stdio".into()]));
        }
        fixes
    }

    /// Where the output names no variable, or only a field without its prefix, the README may.
    fn variables(&self, readme: &str) -> Vec<String> {
        if !REQUIREMENT.is_match(&self.text) && !SHAPE.is_match(&self.text) {
            return Vec::new();
        }
        let lines = self.text.lines().filter(|line| may_name_required_variable(line));
        let mut names: Vec<String> = lines.flat_map(variables_in).collect();
        let fields: Vec<String> =
            SETTINGS_FIELD.captures_iter(&self.text).map(|field| field[1].to_uppercase()).collect();
        let documented = variables_in(readme).into_iter();
        if !fields.is_empty() {
            names.extend(documented.filter(|name| fields.iter().any(|field| name.ends_with(field))));
            names.extend(fields.into_iter().filter(|name| is_settable(name)));
        } else if names.is_empty() && SETTING.is_match(&self.text) {
            names.extend(documented.filter(|name| is_secret_name(name) && !name.starts_with("YOUR")));
        }
        let mut seen = std::collections::BTreeSet::new();
        names.into_iter().filter(|name| seen.insert(name.clone())).take(MAX_INPUTS).collect()
    }

    /// A placeholder of the shape that the output asks for. `tried` is the value that the server has rejected.
    fn value_for(&self, name: &str, tried: Option<&String>, package_name: &str) -> String {
        let lines: Vec<&str> = self.text.lines().filter(|line| line.contains(name)).collect();
        let asked = |pattern: &Regex| lines.iter().find_map(|line| Some(pattern.captures(line)?[1].to_owned()));
        if let Some(prefix) = asked(&PREFIX)
            && !prefix.starts_with("http")
        {
            return format!("{prefix}{}", placeholder::KEY);
        }
        if let Some(shape) = asked(&SHAPE)
            && (tried.is_some() || placeholder::guess(name, package_name).is_none())
        {
            return placeholder::for_name(&shape, package_name);
        }
        tried.cloned().unwrap_or_else(|| placeholder::for_name(name, package_name))
    }

    /// Each is an option with its value, or a positional value.
    fn arguments(&self, package_name: &str) -> Vec<Vec<String>> {
        let argument = |text: &str| match OPTION.find(text) {
            Some(option) => vec![option.as_str().to_owned(), placeholder::for_name(text, package_name)],
            None => vec![placeholder::for_name(text, package_name)],
        };
        if let Some(list) = ARGUMENT_LIST.captures(&self.text) {
            // yargs leaves out the dashes of options; argparse does not.
            let dashes =
                if list[0].to_lowercase().starts_with("missing") && !list[1].contains("--") { "--" } else { "" };
            let names = list[1].split(',').take(MAX_INPUTS);
            return names.map(|name| argument(&format!("{dashes}{}", name.trim()))).collect();
        }
        if let Some(one) = ONE_ARGUMENT.captures(&self.text).or_else(|| ARGUMENT_IN_PROSE.captures(&self.text)) {
            return vec![argument(&one[1])];
        }
        if let Some(usage) = USAGE.captures(&self.text) {
            let required = OPTIONAL_PART.replace_all(&usage[1], "");
            let parts = USAGE_PART.captures_iter(&required).filter(|part| !part[2].contains("command"));
            let parts: Vec<_> = parts.take(MAX_INPUTS).map(|part| argument(&part[0])).collect();
            if !parts.is_empty() {
                return parts;
            }
        }
        if NO_FOLDER.is_match(&self.text) && !OPTION.is_match(&self.text) {
            return vec![argument("folder")];
        }
        let requirements = self.text.lines().filter(|line| REQUIREMENT.is_match(line));
        requirements.filter_map(|line| Some(argument(OPTION.find(line)?.as_str()))).take(MAX_INPUTS).collect()
    }

    fn subcommand(&self) -> Option<&'static str> {
        let is_help = self.text.to_lowercase().contains("command") || USAGE.is_match(&self.text);
        if !is_help {
            return None;
        }
        let offered: Vec<String> = SUBCOMMAND.captures_iter(&self.text).map(|found| found[1].to_owned()).collect();
        let by_preference = ["stdio", "mcp", "serve", "server", "start", "run"];
        by_preference.into_iter().find(|command| offered.iter().any(|one| one == command))
    }
}

fn variables_in(text: &str) -> Vec<String> {
    let names = VARIABLE.find_iter(text).map(|name| name.as_str());
    names.filter(|name| is_settable(name) && !NOT_A_VARIABLE.is_match(name)).map(str::to_owned).collect()
}

/// A usage text spells the values of options in capitals too, and optional variables are best left unset.
fn may_name_required_variable(line: &str) -> bool {
    let is_usage = USAGE.is_match(line) || line.trim().starts_with(['[', '-']);
    let is_list_item = line.trim().starts_with("- ");
    !line.to_lowercase().contains("optional") && (!is_usage || is_list_item)
}

/// Gives a failure a more specific reason, where the server says what it lacked.
pub(crate) fn diagnosed(failure: Failure) -> Failure {
    if !matches!(failure.reason, Reason::StartFailed | Reason::ProtocolError) {
        return failure;
    }
    let output = FailureOutput::of(&failure);
    let reason = if output.lacks_code() {
        failure.reason
    } else if SIGN_IN.is_match(&output.text) {
        Reason::AuthRequired
    } else if NO_NETWORK.is_match(&output.text) {
        Reason::Unreachable
    } else if output.lacks_settings() && (failure.reason == Reason::StartFailed || SETTING.is_match(&failure.detail)) {
        Reason::NeedsConfig
    } else {
        failure.reason
    };
    Failure { reason, ..failure }
}

#[cfg(test)]
mod tests {
    use driftless_contract::Phase;

    use super::*;

    fn failure(stderr: &str) -> Failure {
        Failure::new(Phase::Start, Reason::StartFailed, "it exited").with_stderr(stderr)
    }

    fn first_fix(stderr: &str) -> String {
        let fixes = FailureOutput::of(&failure(stderr)).fixes(&Recipe::default(), "notes", "Set NOTES_API_KEY first.");
        let recipe = fixes.into_iter().find(|recipe| *recipe != Recipe::default()).unwrap_or_default();
        let variables = recipe.env.iter().map(|(name, value)| format!("{name}={}", &value[..value.len().min(5)]));
        variables.chain(recipe.args.clone()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_common_way_to_ask_is_answered() {
        for (stderr, fix) in [
            ("Error: A_TOKEN and A_URL environment variables are required", "A_TOKEN=01234 A_URL=https"),
            ("Missing settings:\n  - A_HOST\n  - A_DEBUG (optional)", "A_HOST=local"),
            ("KeyError: 'TOKEN'", "TOKEN=01234"),
            ("A_KEY must start with 'sk-'", "A_KEY=sk-01"),
            ("1 validation error for Settings\napi_key\n  Field required", "API_KEY=01234 NOTES_API_KEY=01234"),
            ("An API key is required", "NOTES_API_KEY=01234"),
            ("error: required option '-r, --root <dir>' not specified", "--root /tmp/work"),
            (
                "usage: x [-h] --api-url API_URL dir\nx: error: the following arguments are required: --api-url, dir",
                "--api-url https://example.com /tmp/work",
            ),
            ("Missing required argument: port", "--port 8080"),
            ("Error: Missing argument 'VAULT'.", "/tmp/work"),
            ("Usage: notes <allowed-directory> [more <dirs>...]", "/tmp/work"),
            (
                "Please provide a database URL as a command-line argument",
                "postgresql://user:password@localhost:5432/app",
            ),
            ("Usage: notes <command>\nCommands:\n  init   Set up\n  serve [options]  Run it", "serve"),
            ("usage: notes [-h] {init,mcp} ...", "mcp"),
            ("Cannot operate: No allowed directories available", "/tmp/work"),
            ("Pass --stdio to speak MCP", "--stdio"),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod', which is required", ""),
        ] {
            assert_eq!(first_fix(stderr), fix, "{stderr}");
        }
    }

    #[test]
    fn a_crash_is_told_from_a_missing_setting() {
        for (stderr, reason) in [
            ("Please set A_TOKEN", Reason::NeedsConfig),
            ("Login failed: 401 Unauthorized", Reason::AuthRequired),
            ("getaddrinfo EAI_AGAIN api.example.com", Reason::Unreachable),
            ("TypeError: x is not a function\n    at run (/app/index.js:401:3)", Reason::StartFailed),
            ("ModuleNotFoundError: No module named 'token_store', which is required", Reason::StartFailed),
        ] {
            assert_eq!(diagnosed(failure(stderr)).reason, reason, "{stderr}");
        }
    }
}

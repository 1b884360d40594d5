//! Reads what a failed start asks for.

use std::sync::LazyLock;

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
    DEMAND = r"(?i)\brequire[ds]\b|\bmissing\b|\bmust\b|not (been )?(set|provided|configured|defined|specified|found in)|\bplease (set|provide|specify|configure)|\bKeyError|environment variable|\bunset\b|\bno .{0,40}(provided|specified|configured|given)";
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
    IN_WORDS = r"(?i)(?:provide|specify|pass|missing|requires?) ([^\n.]{1,60}) (?:as (?:a |an |the )?(?:first )?(?:command.line )?)?argument";
    NO_FOLDER = r"(?i)\b(?:no|at least one|missing) (?:\w+ ){0,2}(?:director(?:y|ies)|folders?) (?:\w+ )?(?:available|specified|provided|given|required)";
    PREFIX = r#"(?i)(?:start|begin)s? with ['"`]?([A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*[-_.]?)"#;
    SHAPE = r"(?i)\b(?:be an?|valid|expected|invalid) (?:valid )?(url|number|integer|json|directory|file|email|uuid|boolean)";
    SUBCOMMAND = r"(?m)(?:^[\s│]+(?:[\w@/.-]+ )?|[{,<|])(stdio|mcp|serve|server|start|run)(?:[,}>|]| \[| <|\s\s|$)";
    SIGN_IN = r"(?i)\b40[13]\b|unauthori[sz]ed|authentication (failed|required)|invalid (api[ _-]?key|token|credentials)|not (logged|signed) in|please (log|sign) ?in";
    NO_NETWORK = r"(?i)ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|fetch failed|name resolution|connection refused|network is unreachable|could not connect|failed to connect|connect call failed";
    MISSING_CODE = r"(?i)cannot find (module|package)|ModuleNotFoundError|ImportError|bindings file|\.node\b|postinstall|SyntaxError";
}

const MAX_VARIABLES: usize = 24;

/// What a failed server printed and answered.
pub(super) struct Complaint {
    text: String,
}

impl Complaint {
    pub fn of(failure: &Failure) -> Self {
        // A line this long is minified source, which a crash prints whole.
        let lines = meaningful_lines(&failure.stderr).into_iter().filter(|line| line.len() < 1000);
        Self { text: lines.chain([failure.detail.clone()]).collect::<Vec<_>>().join("\n") }
    }

    pub fn lacks_code(&self) -> bool {
        MISSING_CODE.is_match(&self.text)
    }

    fn wants_settings(&self) -> bool {
        let demands = self.text.lines().any(|line| DEMAND.is_match(line) && SETTING.is_match(line));
        !self.lacks_code() && (demands || !self.variables("").is_empty() || !self.arguments("").is_empty())
    }

    /// Recipes that answer the complaint, the likeliest first. `context` is the package's name.
    pub fn remedies(&self, tried: &Recipe, context: &str, readme: &str) -> Vec<Recipe> {
        let with_args = |args: Vec<String>| Recipe { args: [tried.args.clone(), args].concat(), ..tried.clone() };
        let is_given = |word: &str| tried.args.iter().any(|given| given == word);
        let mut with_variables = tried.clone();
        for name in self.variables(readme) {
            let value = self.reshaped(&name, tried.env.get(&name), context);
            with_variables.env.insert(name, value);
        }
        let new_arguments =
            self.arguments(context).into_iter().filter(|words| words.len() == 1 || !is_given(&words[0]));
        let mut remedies = vec![with_variables, with_args(new_arguments.flatten().collect())];
        if let Some(command) = self.subcommand().filter(|command| !is_given(command)) {
            remedies.insert(0, Recipe { args: [vec![command.into()], tried.args.clone()].concat(), ..tried.clone() });
        }
        if self.text.contains("--stdio") && !is_given("--stdio") {
            remedies.push(with_args(vec!["--stdio".into()]));
        } else if self.text.contains("--transport") && !is_given("--transport") {
            remedies.push(with_args(vec!["--transport".into(), "stdio".into()]));
        }
        remedies
    }

    /// Where the complaint names no variable, or only a field without its prefix, the README may.
    fn variables(&self, readme: &str) -> Vec<String> {
        let named_in = |text: &str| -> Vec<String> {
            let names = VARIABLE.find_iter(text).map(|name| name.as_str());
            names.filter(|name| is_settable(name) && !NOT_A_VARIABLE.is_match(name)).map(str::to_owned).collect()
        };
        if !DEMAND.is_match(&self.text) && !SHAPE.is_match(&self.text) {
            return Vec::new();
        }
        // A usage text spells the values of options in capitals too, and optional variables are best left unset.
        let is_telling = |line: &&str| {
            let is_usage = USAGE.is_match(line) || line.trim().starts_with(['[', '-']);
            !line.to_lowercase().contains("optional") && (!is_usage || line.trim().starts_with("- "))
        };
        let mut names = named_in(&self.text.lines().filter(is_telling).collect::<Vec<_>>().join("\n"));
        let fields: Vec<String> =
            SETTINGS_FIELD.captures_iter(&self.text).map(|field| field[1].to_uppercase()).collect();
        let documented = named_in(readme).into_iter();
        if !fields.is_empty() {
            names.extend(documented.filter(|name| fields.iter().any(|field| name.ends_with(field))));
            names.extend(fields.into_iter().filter(|name| is_settable(name)));
        } else if names.is_empty() && SETTING.is_match(&self.text) {
            names.extend(documented.filter(|name| crate::is_secret_name(name) && !name.starts_with("YOUR")));
        }
        let mut seen = std::collections::BTreeSet::new();
        names.into_iter().filter(|name| seen.insert(name.clone())).take(MAX_VARIABLES).collect()
    }

    fn reshaped(&self, name: &str, tried: Option<&String>, context: &str) -> String {
        let lines: Vec<&str> = self.text.lines().filter(|line| line.contains(name)).collect();
        let asked = |pattern: &Regex| lines.iter().find_map(|line| Some(pattern.captures(line)?[1].to_owned()));
        match (asked(&PREFIX).filter(|prefix| !prefix.starts_with("http")), asked(&SHAPE)) {
            (Some(prefix), _) => format!("{prefix}{}", placeholder::KEY),
            (_, Some(shape)) if tried.is_some() || placeholder::shaped(name, context).is_none() => {
                placeholder::for_name(&shape, context)
            }
            _ => tried.cloned().unwrap_or_else(|| placeholder::for_name(name, context)),
        }
    }

    /// Each is an option with its value, or a positional value.
    fn arguments(&self, context: &str) -> Vec<Vec<String>> {
        let argument = |text: &str| match OPTION.find(text) {
            Some(option) => vec![option.as_str().to_owned(), placeholder::for_name(text, context)],
            None => vec![placeholder::for_name(text, context)],
        };
        if let Some(list) = ARGUMENT_LIST.captures(&self.text) {
            // yargs leaves out the dashes of options; argparse does not.
            let dashes =
                if list[0].to_lowercase().starts_with("missing") && !list[1].contains("--") { "--" } else { "" };
            return list[1]
                .split(',')
                .take(MAX_VARIABLES)
                .map(|name| argument(&format!("{dashes}{}", name.trim())))
                .collect();
        }
        if let Some(one) = ONE_ARGUMENT.captures(&self.text).or_else(|| IN_WORDS.captures(&self.text)) {
            return vec![argument(&one[1])];
        }
        if let Some(usage) = USAGE.captures(&self.text) {
            let required = OPTIONAL_PART.replace_all(&usage[1], "");
            let parts = USAGE_PART.captures_iter(&required).filter(|part| !part[2].contains("command"));
            let parts: Vec<_> = parts.take(MAX_VARIABLES).map(|part| argument(&part[0])).collect();
            if !parts.is_empty() {
                return parts;
            }
        }
        if NO_FOLDER.is_match(&self.text) && !OPTION.is_match(&self.text) {
            return vec![argument("folder")];
        }
        let demands = self.text.lines().filter(|line| DEMAND.is_match(line));
        demands.filter_map(|line| Some(argument(OPTION.find(line)?.as_str()))).take(MAX_VARIABLES).collect()
    }

    fn subcommand(&self) -> Option<&'static str> {
        let is_help = self.text.to_lowercase().contains("command") || USAGE.is_match(&self.text);
        let offered: Vec<String> = SUBCOMMAND.captures_iter(&self.text).map(|found| found[1].to_owned()).collect();
        let by_preference = ["stdio", "mcp", "serve", "server", "start", "run"].into_iter();
        by_preference.filter(|_| is_help).find(|command| offered.iter().any(|one| one == command))
    }
}

/// Sharpens "it failed" into what it lacked, where the server says so.
pub(crate) fn diagnosed(failure: Failure) -> Failure {
    if !matches!(failure.reason, Reason::StartFailed | Reason::ProtocolError) {
        return failure;
    }
    let complaint = Complaint::of(&failure);
    let reason = if complaint.lacks_code() {
        failure.reason
    } else if SIGN_IN.is_match(&complaint.text) {
        Reason::AuthRequired
    } else if NO_NETWORK.is_match(&complaint.text) {
        Reason::Unreachable
    } else if complaint.wants_settings() && (failure.reason == Reason::StartFailed || SETTING.is_match(&failure.detail))
    {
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

    fn first_remedy(stderr: &str) -> String {
        let remedies =
            Complaint::of(&failure(stderr)).remedies(&Recipe::default(), "notes", "Set NOTES_API_KEY first.");
        let recipe = remedies.into_iter().find(|recipe| *recipe != Recipe::default()).unwrap_or_default();
        let variables = recipe.env.iter().map(|(name, value)| format!("{name}={}", &value[..value.len().min(5)]));
        variables.chain(recipe.args.clone()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_common_way_to_ask_is_answered() {
        for (stderr, remedy) in [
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
            assert_eq!(first_remedy(stderr), remedy, "{stderr}");
        }
    }

    #[test]
    fn a_crash_is_told_from_a_want() {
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

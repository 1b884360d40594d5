//! Reads what a failed start asks for.

use driftless_contract::secrets::is_secret_name;
use driftless_contract::text::lowercase_words;
use driftless_contract::{Failure, Reason};

use super::documents::{Documents, MAX_INPUTS, assigned_value, is_for_its_service, variables_in, without_repeats};
use super::help::{self, OPTION, USAGE};
use super::{Recipe, demands, files, is_settable, offline, placeholder};
use crate::network::lacks_network;
use crate::output::meaningful_lines;
use crate::patterns::patterns;

patterns! {
    REQUIREMENT = r"(?i)\brequire[ds]\b|\bmissing\b|\bmust\b|not (been )?(set|provided|configured|defined|specified|found in)|\bplease (set|provide|specify|configure)|\bKeyError|environment variable|\benv var|\bunset\b|\bno .{0,40}(provided|specified|configured|given|found)|(key|token|credentials?|file) (was |were )?not found|(cannot|can.t|not) be (empty|none|null)|\bis empty";
    SETTING = r"(?i)api[ _-]?key|token|credential|secret|password|configur|environment variable|connection string|\.env\b";
    SAYS_REQUIRED = r"(?i)\brequired\b|\bmust be set|\bmissing\b|\bnot set\b|\bplease set\b";
    LIST_OF_VALUES = r"(?i)\b((be|is) one of|(valid|allowed|supported) values|choose from)\b.*";
    ALTERNATIVE = r"(?i)\beither\b|\bone of\b|\bor\b";
    MISSING_FIELD = r#"(?m)^(\w+)\n\s+Field required|\bpath"?: \[\s*['"](\w+)['"]"#;
    ARGUMENT_LIST = r"(?i)(?:arguments are required|missing required (?:argument|option|flag)s?):\s*([^\n]+)";
    ONE_ARGUMENT = r#"(?i)(?:missing (?:required )?(?:argument|option)|required (?:option|argument)) ['"]([^\n]+)['"]"#;
    FLAG_WITHOUT_DASHES = r"(?i)missing required flag (\w[\w-]*)";
    ARGUMENT_IN_PROSE = r"(?i)(?:provide|specify|pass|missing|requires?) ([^\n.]{1,60}) (?:as (?:a |an |the )?(?:first )?(?:command.line )?)?argument";
    NO_FOLDER = r"(?i)\b(?:no|at least one|missing) (?:\w+ ){0,2}(?:director(?:y|ies)|folders?) (?:\w+ )?(?:available|specified|provided|given|required)";
    REFUSED_ARGUMENT = r"(?i)(unknown|unrecognized|no such|unexpected( extra)?) (option|argument|flag|command)|too many arguments|flag provided but not defined";
    SIGN_IN = r"(?i)\b40[13]\b|unauthori[sz]ed|authentication (failed|required)|invalid (api[ _-]?key|token|credentials)|not (logged|signed) in|please (log|sign) ?in";
    MISSING_CODE = r"(?i)cannot find (module|package)|ModuleNotFoundError|ImportError|bindings file|\.node\b|postinstall|SyntaxError";
}

/// A sentence has these for other reasons than to name a setting.
const VAGUE_WORDS: [&str; 12] =
    ["help", "version", "error", "file", "path", "server", "env", "config", "from", "with", "all", "mcp"];

/// How many of the variables that are named to give. Giving all of some alternatives can be an error of its own.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Least,
    All,
}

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

    pub fn lacks_network(&self) -> bool {
        lacks_network(&self.text)
    }

    pub fn refuses_arguments(&self) -> bool {
        REFUSED_ARGUMENT.is_match(&self.text)
    }

    fn lacks_settings(&self) -> bool {
        let requires_setting = self.text.lines().any(|line| REQUIREMENT.is_match(line) && SETTING.is_match(line));
        let names_variables = !self.named_variables(Extent::All).is_empty() || !self.missing_fields().is_empty();
        !self.lacks_code() && (requires_setting || names_variables || !self.arguments("").is_empty())
    }

    /// Recipes that give what the output asks for, the likeliest first.
    pub fn fixes(&self, tried: &Recipe, documents: &Documents) -> Vec<Recipe> {
        let package_name = documents.package.name();
        let with_files = Recipe { files: files::asked_for(&self.text, &tried.files), ..tried.clone() };
        let mut fixes = Vec::from_iter(help::with_subcommand(&self.text, tried));
        let with_variables = |names: Vec<String>| {
            with_files.with_variables(names.iter().map(|name| (name.clone(), self.value_for(name, documents))))
        };
        let extents = [Extent::Least, Extent::All];
        fixes.extend(extents.map(|extent| with_variables(self.variables(documents, extent))));
        fixes.push(tried.with_arguments(self.arguments(package_name)));
        fixes.push(self.with_settings_named_in_prose(tried, documents));
        fixes.extend(extents.map(|extent| with_variables(self.likely_credentials(documents, extent))));
        for fix in &mut fixes {
            *fix = demands::met(fix, tried, &self.text, package_name);
        }
        fixes.extend(offline::with_switches(&self.text, tried));
        fixes.extend(help::on_standard_streams(&self.text, tried));
        fixes.retain(|fix| fix != tried);
        fixes
    }

    /// "The space id is required" may mean a documented `NOTES_SPACE_ID`, or else `--space-id`.
    fn with_settings_named_in_prose(&self, tried: &Recipe, documents: &Documents) -> Recipe {
        let is_prose =
            |line: &&str| variables_asked_in(line).is_empty() && !OPTION.is_match(line) && !line.starts_with("  ");
        let lines = self.text.lines().filter(|line| REQUIREMENT.is_match(line)).filter(is_prose);
        let sentences: Vec<Vec<String>> = lines.take(MAX_INPUTS).map(lowercase_words).collect();
        let is_named = |words: &[String]| {
            let is_telling = words.len() > 1 || words.first().is_some_and(|word| !VAGUE_WORDS.contains(&&**word));
            is_telling && sentences.iter().any(|sentence| sentence.windows(words.len()).any(|part| part == words))
        };
        let mut variables = documents.variables();
        variables.retain(|name| lowercase_words(name).get(1..).is_some_and(is_named));
        let with_variables = documents.with_placeholders(tried, variables);
        if with_variables != *tried {
            return with_variables;
        }
        let options = OPTION.find_iter(&documents.text).map(|option| option.as_str());
        let named = options.filter(|option| is_named(&lowercase_words(option))).take(MAX_INPUTS);
        tried.with_arguments(named.map(|option| help::argument(option, &documents.text, documents.package.name())))
    }

    fn asks_for_something(&self) -> bool {
        REQUIREMENT.is_match(&self.text) || demands::names_a_shape(&self.text)
    }

    fn named_variables(&self, extent: Extent) -> Vec<String> {
        if !self.asks_for_something() {
            return Vec::new();
        }
        // A usage text also lists optional variables, and a placeholder in one of those can be an error.
        let usage_start = USAGE.find(&self.text).map_or(self.text.len(), |usage| usage.start());
        let (message, usage) = self.text.split_at(usage_start);
        let required_in_usage = usage.lines().filter(|line| SAYS_REQUIRED.is_match(line));
        let mut names = Vec::new();
        for line in message.lines().chain(required_in_usage).filter(|line| may_name_required_variable(line)) {
            let mut named = variables_asked_in(line);
            if extent == Extent::Least && ALTERNATIVE.is_match(line) {
                named.truncate(1);
            }
            if extent == Extent::Least && !REQUIREMENT.is_match(line) {
                named.retain(|name| is_for_its_service(name));
            }
            names.extend(named);
        }
        names
    }

    /// The fields that a validator of settings misses, each as a variable would spell it.
    fn missing_fields(&self) -> Vec<String> {
        let fields = MISSING_FIELD.captures_iter(&self.text).filter_map(|found| found.get(1).or(found.get(2)));
        fields.take(MAX_INPUTS).map(|field| lowercase_words(field.as_str()).join("_").to_uppercase()).collect()
    }

    /// Where the output names only a field without its prefix, the documents may have the variable.
    fn variables(&self, documents: &Documents, extent: Extent) -> Vec<String> {
        let mut names = self.named_variables(extent);
        let fields = self.missing_fields();
        if !fields.is_empty() {
            let documented = documents.variables().into_iter();
            names.extend(documented.filter(|name| fields.iter().any(|field| name.ends_with(field))));
            if self.text.contains("Field required") {
                names.extend(fields.into_iter().filter(|name| is_settable(name)));
            }
        }
        without_repeats(names).into_iter().take(MAX_INPUTS).collect()
    }

    /// A guess, for an output that wants a setting and names no variable.
    fn likely_credentials(&self, documents: &Documents, extent: Extent) -> Vec<String> {
        let names_one = !self.named_variables(extent).is_empty() || !self.missing_fields().is_empty();
        if names_one || !self.asks_for_something() || !SETTING.is_match(&self.text) {
            return Vec::new();
        }
        let mut known = documents.variables();
        known.extend(self.text.lines().flat_map(variables_asked_in));
        known.retain(|name| is_secret_name(name) && is_for_its_service(name) && name.contains('_'));
        let most = if extent == Extent::Least { 1 } else { MAX_INPUTS };
        without_repeats(known).into_iter().take(most).collect()
    }

    fn value_for(&self, name: &str, documents: &Documents) -> String {
        match assigned_value(&self.text, name) {
            Some(example) => placeholder::for_example(example, name, documents.package.name()),
            None => documents.value_for(name),
        }
    }

    /// Each is an option with its value, or a positional value.
    fn arguments(&self, package_name: &str) -> Vec<Vec<String>> {
        let argument = |words: &str| help::argument(words, &self.text, package_name);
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
        let flags = FLAG_WITHOUT_DASHES.captures_iter(&self.text).take(MAX_INPUTS);
        let flags: Vec<_> = flags.map(|flag| argument(&format!("--{}", &flag[1]))).collect();
        if !flags.is_empty() {
            return flags;
        }
        let by_usage = help::required_by_usage(&self.text, package_name);
        if !by_usage.is_empty() {
            return by_usage;
        }
        if NO_FOLDER.is_match(&self.text) && !OPTION.is_match(&self.text) {
            return vec![argument("folder")];
        }
        let requirements = self.text.lines().filter(|line| REQUIREMENT.is_match(line));
        requirements.filter_map(|line| Some(argument(OPTION.find(line)?.as_str()))).take(MAX_INPUTS).collect()
    }
}

/// The allowed values of a setting may be spelt like variables.
fn variables_asked_in(line: &str) -> Vec<String> {
    variables_in(&LIST_OF_VALUES.replace(line, ""))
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
    } else if output.lacks_network() {
        Reason::Unreachable
    } else if SIGN_IN.is_match(&output.text) {
        Reason::AuthRequired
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
        let documents = Documents::of_readme("Set NOTES_API_KEY first. See NOTES_TEAM and --rules-file.");
        let fixes = FailureOutput::of(&failure(stderr)).fixes(&Recipe::default(), &documents);
        let recipe = fixes.into_iter().next().unwrap_or_default();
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
            ("Either A_TOKEN or A_USER and A_PASSWORD must be set", "A_TOKEN=01234"),
            ("A_EDITION is required, such as A_EDITION=cloud", "A_EDITION=cloud"),
            ("Credentials not found.", "NOTES_API_KEY=01234"),
            ("code: 'invalid_type',\n path: [ 'apiKey' ],\n message: 'Required'", "NOTES_API_KEY=01234"),
            ("No space given. Pass --space=<name>", "--space=placeholder"),
            ("Error: a team is required", "NOTES_TEAM=place"),
            ("ValueError: rules_file cannot be None", "--rules-file /etc/placeholder.json"),
            ("Bad configuration: rules_file cannot be None", "--rules-file /etc/placeholder.json"),
            ("Team is empty, and the login must be one of USER_TOKEN, NO_AUTH", "NOTES_TEAM=place"),
            ("Missing required flag orgs", "--orgs placeholder"),
            (
                "No token was provided.\nUsage: notes\n  A_MODEL  Which model\n  A_TOKEN  The token",
                "NOTES_API_KEY=01234",
            ),
            ("Usage: notes\nEnvironment variables:\n  A_MODEL  Which\n  A_TEAM  (required)", "A_TEAM=place"),
            ("A_LOGIN must be one of USER_TOKEN, NO_AUTH", "A_LOGIN=USER_"),
            ("Nothing to serve. Try --demo.", "--demo"),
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
            ("Authentication failed: dial tcp: lookup api.example.com", Reason::Unreachable),
            ("getaddrinfo EAI_AGAIN api.example.com", Reason::Unreachable),
            ("TypeError: x is not a function\n    at run (/app/index.js:401:3)", Reason::StartFailed),
            ("ModuleNotFoundError: No module named 'token_store', which is required", Reason::StartFailed),
        ] {
            assert_eq!(diagnosed(failure(stderr)).reason, reason, "{stderr}");
        }
    }
}

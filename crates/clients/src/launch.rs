//! Works out the process that a client would start for an entry, or the request that it would send.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use driftless_contract::secrets::is_secret_name;
use driftless_diff::{Finding, Rule, Severity, rules};
use url::Url;

use crate::definition::Transport;
use crate::expand::Expander;
use crate::{CommandLine, Definition, Entry, Origin, PackageRunner, Places, TextFile, conventions, environment};

/// A variable with one of these in its name is passed on for every client, since installers find their index by them.
const INDEX_WORDS: [&str; 7] = ["NPM_CONFIG_", "UV_", "PIP_", "_PROXY", "_CERT", "_CA_", "XDG_"];

/// Any value here may be a secret, so none of these has `Debug`.
pub struct EntryLaunch {
    pub target: LaunchTarget,
    /// Every variable that was filled in, with its value.
    pub variables: BTreeMap<String, String>,
}

pub enum LaunchTarget {
    Process(Box<Process>),
    Endpoint(Endpoint),
}

#[derive(Clone)]
pub struct Process {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    /// What the client sets for every server. None is a secret.
    pub client_variables: Vec<(&'static str, String)>,
    /// Those of our own variables that the client would not pass on.
    pub withheld_variables: Vec<String>,
    pub line: CommandLine,
    /// What the lock says of it.
    pub source: String,
    /// The same, for its outermost program. A lock may hold that.
    pub outer_sources: Vec<String>,
}

/// How closely the client's own ways are followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    AsTheClient,
    /// An entry is started as it is meant, and what its client would do otherwise is only a warning.
    Forgiving,
}

/// An entry's command line and variables, for a trial in the sandbox.
pub struct Outline {
    pub line: CommandLine,
    /// Those that the entry sets.
    pub env: BTreeMap<String, String>,
    /// Every variable that was filled in, with its value.
    pub variables: BTreeMap<String, String>,
    /// The names of the user's other variables that the client passes on.
    pub passed_on: Vec<String>,
}

/// None for a remote entry. One that is not approved gets none of the user's variables, and none of their files.
pub fn outline(entry: &Entry, definition: &Definition, places: &Places, is_approved: bool) -> Option<Outline> {
    let Transport::Stdio { command, args } = &definition.transport else { return None };
    let mut warnings = Vec::new();
    let mut launcher = Launcher::new(entry, definition, places, Strictness::Forgiving, &mut warnings);
    launcher.expander.variables.are_withheld = !is_approved;
    let line = CommandLine::of(&launcher.words(command, args));
    let mut env = launcher.variables().unwrap_or_default();
    env.extend(line.assignments.clone());
    for name in &definition.inherited {
        env.insert(name.clone(), launcher.expander.variables.get(name, None).unwrap_or_default());
    }
    let passed_on = environment()
        .map(|(name, _)| name)
        .filter(|name| launcher.is_passed_on(name) && !env.contains_key(name))
        .collect();
    Some(Outline { line, env, passed_on, variables: launcher.expander.variables.used })
}

pub struct Endpoint {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    /// A shell command that prints more headers.
    pub headers_helper: Option<String>,
    /// None when the host comes from a variable, and so may be private.
    pub written_origin: Option<String>,
}

/// Whether the client runs a command of this entry in the project's folder.
pub fn runs_in_the_project(entry: &Entry) -> bool {
    let has_command = ["command", "headersHelper"].iter().any(|key| entry.raw.get(key).is_some());
    has_command && !starts_in_the_home_folder(entry)
}

fn starts_in_the_home_folder(entry: &Entry) -> bool {
    entry.is_personal() && conventions::of(entry.client).project_file().is_none()
}

/// The address of a remote entry.
pub fn address(entry: &Entry, definition: &Definition, places: &Places) -> Result<Url, Box<Finding>> {
    match &definition.transport {
        Transport::Remote { url } => parse_url(entry, &Expander::new(entry, places).expand(url)),
        Transport::Stdio { .. } => {
            Err(entry.error(&rules::INVALID_ENTRY, "it runs a command, and only a URL has a sign-in"))
        }
    }
}

/// The error is what keeps the entry from starting.
pub fn prepare(
    entry: &Entry,
    definition: &Definition,
    places: &Places,
    strictness: Strictness,
    warnings: &mut Vec<Finding>,
) -> Result<EntryLaunch, Box<Finding>> {
    let mut launcher = Launcher::new(entry, definition, places, strictness, warnings);
    let target = match &definition.transport {
        Transport::Stdio { command, args } => launcher.process(command, args).map(Box::new).map(LaunchTarget::Process),
        Transport::Remote { url } => launcher.endpoint(url).map(LaunchTarget::Endpoint),
    };
    launcher.warn_of_unexpanded();
    Ok(EntryLaunch { target: target?, variables: launcher.expander.variables.used })
}

/// For a proxy that the client has started with these words of the server's. The client has set all else already.
pub fn as_given(
    entry: &Entry,
    definition: &Definition,
    places: &Places,
    words: &[String],
    folder: &Path,
) -> EntryLaunch {
    let (env, variables) =
        outline(entry, definition, places, true).map(|one| (one.env, one.variables)).unwrap_or_default();
    let process = Process {
        words: words.to_vec(),
        folder: folder.to_owned(),
        env: environment().filter(|(name, _)| env.contains_key(name)).collect(),
        client_variables: Vec::new(),
        withheld_variables: Vec::new(),
        line: CommandLine::of(words),
        source: String::new(),
        outer_sources: Vec::new(),
    };
    EntryLaunch { target: LaunchTarget::Process(Box::new(process)), variables }
}

struct Launcher<'a> {
    entry: &'a Entry,
    definition: &'a Definition,
    places: &'a Places,
    is_strict: bool,
    expander: Expander<'a>,
    warnings: &'a mut Vec<Finding>,
}

impl<'a> Launcher<'a> {
    fn new(
        entry: &'a Entry,
        definition: &'a Definition,
        places: &'a Places,
        strictness: Strictness,
        warnings: &'a mut Vec<Finding>,
    ) -> Self {
        let is_strict = strictness == Strictness::AsTheClient && !entry.is_client_assumed;
        let mut expander = Expander::new(entry, places);
        expander.fills_server_variables = !is_strict;
        Self { entry, definition, places, is_strict, expander, warnings }
    }

    fn warn(&mut self, rule: &Rule, message: &str) {
        self.warnings.push(self.entry.finding(rule, message));
    }

    fn warn_of_unexpanded(&mut self) {
        for name in std::mem::take(&mut self.expander.variables.unset) {
            self.warn(&rules::UNSET_VARIABLE, &format!("{name} is not set"));
        }
        if self.expander.has_foreign_syntax {
            let message = format!("it has a ${{…}} that {} does not expand", self.entry.client.id());
            self.warn(&rules::UNSET_VARIABLE, &message);
        }
    }

    fn base_folder(&self) -> &'a Path {
        if starts_in_the_home_folder(self.entry) { &self.places.home } else { &self.places.folder }
    }

    fn expand_path(&mut self, written: &str) -> String {
        let expanded = self.expander.expand(written);
        if conventions::of(self.entry.client).expands_tilde() { self.places.with_home(&expanded) } else { expanded }
    }

    fn words(&mut self, command: &str, args: &[String]) -> Vec<String> {
        [command].into_iter().chain(args.iter().map(String::as_str)).map(|word| self.expand_path(word)).collect()
    }

    fn process(&mut self, command: &str, args: &[String]) -> Result<Process, Box<Finding>> {
        let conventions = conventions::of(self.entry.client);
        let mut words = self.words(command, args);
        let folder = match self.definition.folder.as_ref().filter(|_| conventions.reads_cwd() || !self.is_strict) {
            Some(folder) => self.base_folder().join(self.expand_path(folder)),
            None => self.base_folder().to_owned(),
        };
        let mut env = self.variables()?;
        if conventions.appends_to_path()
            && let Some((added, own)) = env.get_mut("PATH").zip(std::env::var("PATH").ok())
        {
            *added = if self.is_strict { format!("{own}:{added}") } else { format!("{added}:{own}") };
        }
        if !folder.is_dir() {
            let missing = self.entry.finding(&rules::MISSING_FILE, "its `cwd` does not exist");
            return Err(Box::new(missing.with_severity(Severity::Breaking)));
        }
        let line = CommandLine::of(&words);
        self.warn_of_missing_files(&words, &folder);

        let program = program_name(command);
        let as_a_command = format!("cmd:{program}");
        let source = source_of(&line, args).unwrap_or_else(|| as_a_command.clone());
        let outer_sources =
            PackageRunner::of(&words).map(|runner| runner.target()).into_iter().chain([as_a_command]).collect();
        let search_path = env.get("PATH").cloned().or(std::env::var("PATH").ok());
        let Ok(found) = which::which_in(&words[0], search_path, &folder) else {
            return Err(self.entry.error(&rules::MISSING_COMMAND, &format!("the command `{program}` was not found")));
        };
        if words[0].contains('/') {
            words[0] = found.display().to_string();
        }
        let withheld_variables = environment().map(|(name, _)| name).filter(|name| !self.is_passed_on(name)).collect();
        let client_variables = conventions.server_variables(self.places);
        Ok(Process { words, folder, env, client_variables, withheld_variables, line, source, outer_sources })
    }

    /// Those that the entry sets. `env` wins over `envFile`.
    fn variables(&mut self) -> Result<BTreeMap<String, String>, Box<Finding>> {
        let mut env = BTreeMap::new();
        if let Some(path) = self.definition.env_file.as_ref().filter(|_| !self.expander.variables.are_withheld) {
            match TextFile::read(&self.base_folder().join(self.expander.expand(path))) {
                Ok(Some(file)) => env.extend(dotenvy::from_read_iter(file.text.as_bytes()).flatten()),
                Ok(None) if self.is_strict && conventions::of(self.entry.client).requires_env_file() => {
                    let message =
                        format!("its `envFile` does not exist, so {} does not start it", self.entry.client.id());
                    return Err(Box::new(
                        self.entry.finding(&rules::MISSING_FILE, &message).with_severity(Severity::Breaking),
                    ));
                }
                Ok(None) => self.warn(&rules::MISSING_FILE, "its `envFile` does not exist"),
                Err(_) => return Err(self.entry.error(&rules::INVALID_ENTRY, "its `envFile` cannot be read")),
            }
        }
        for (name, value) in &self.definition.env {
            env.insert(name.clone(), self.expander.expand(value));
        }
        // These are inherited. Looking them up gets them redacted, or reported as unset.
        for name in &self.definition.inherited {
            self.expander.variables.get(name, None);
        }
        Ok(env)
    }

    fn warn_of_missing_files(&mut self, words: &[String], folder: &Path) {
        for (index, pair) in words.windows(2).enumerate() {
            let [previous, word] = pair else { continue };
            if !is_path(word) || folder.join(word).exists() {
                continue;
            }
            let holds_a_variable = self.expander.variables.used.values().any(|value| word.contains(value));
            let is_safe_to_show = is_script(word) && !is_secret_name(previous) && !holds_a_variable;
            let what = if is_safe_to_show { word.clone() } else { format!("the path in args[{index}]") };
            self.warn(&rules::MISSING_FILE, &format!("{what} does not exist"));
        }
    }

    fn is_passed_on(&self, variable: &str) -> bool {
        let is_for_an_index = INDEX_WORDS.iter().any(|word| variable.to_ascii_uppercase().contains(word));
        let is_asked_for = self.definition.inherited.iter().any(|inherited| inherited == variable);
        is_for_an_index || is_asked_for || conventions::of(self.entry.client).passes_on(variable)
    }

    fn endpoint(&mut self, written: &str) -> Result<Endpoint, Box<Finding>> {
        let url = self.expander.expand(written);
        let mut headers = Vec::new();
        for (name, value) in &self.definition.headers {
            headers.push((name.clone(), self.expander.expand(value)));
        }
        for header in &self.definition.variable_headers {
            if let Some(value) = self.expander.variables.get(&header.variable, None) {
                headers.push((header.name.clone(), format!("{}{value}", header.prefix)));
            }
        }
        let url = parse_url(self.entry, &url)?;
        let written_origin = written_origin(&url, written);
        Ok(Endpoint { url, headers, headers_helper: self.definition.headers_helper.clone(), written_origin })
    }
}

fn written_origin(url: &Url, written: &str) -> Option<String> {
    let is_written_out = Url::parse(written).is_ok_and(|written| written.origin() == url.origin());
    is_written_out.then(|| url.origin().ascii_serialization())
}

/// None when only the name of the program can be told.
fn source_of(line: &CommandLine, written_arguments: &[String]) -> Option<String> {
    match &line.origin {
        Origin::Package => line.runner.as_ref().map(PackageRunner::target),
        Origin::Endpoint(url) => {
            let mut parts = written_arguments.iter().flat_map(|word| word.split([' ', '=']));
            Some(parts.find_map(|part| written_origin(url, part)).unwrap_or_else(|| "url".to_owned()))
        }
        Origin::Image { target, .. } => Some(target.to_string()),
        Origin::ScriptRunner(name) => Some(format!("cmd:{name}")),
        Origin::Repository { .. } | Origin::Program => None,
    }
}

fn parse_url(entry: &Entry, text: &str) -> Result<Url, Box<Finding>> {
    let url = Url::parse(text);
    let url = url.map_err(|error| entry.error(&rules::INVALID_ENTRY, &format!("its URL is not valid: {error}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        "ws" | "wss" => Err(entry.error(&rules::UNSUPPORTED_TRANSPORT, "driftless does not speak WebSocket")),
        _ => Err(entry.error(&rules::INVALID_ENTRY, "its URL does not start with http:// or https://")),
    }
}

/// From the command as written. Someone who puts a whole command line there may have put a secret in it.
fn program_name(command: &str) -> String {
    let first_word = command.split_whitespace().next().unwrap_or_default();
    let file_name = first_word.rsplit('/').next().unwrap_or_default();
    let name = file_name.split(['=', ':']).next().unwrap_or_default();
    if first_word == command.trim() { name.to_owned() } else { format!("{name} …") }
}

fn is_script(word: &str) -> bool {
    [".js", ".mjs", ".cjs", ".ts", ".py", ".jar", ".sh"].iter().any(|ending| word.ends_with(ending))
}

fn is_path(word: &str) -> bool {
    let is_local = ["/", "./", "../"].iter().any(|start| word.starts_with(start));
    // A switch of Windows, such as `/c`.
    let is_switch = word.len() == 2;
    (is_local || is_script(word)) && !is_switch && !word.starts_with(['-', '@']) && !word.contains([':', '=', '\n'])
}

//! Works out the process that a client would start for an entry, or the request that it would send.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use driftless_contract::secrets::is_secret_name;
use driftless_diff::{Finding, Rule, Severity, rules};
use url::Url;

use crate::definition::Transport;
use crate::expand::Expander;
use crate::{Definition, Entry, PackageRunner, Places, TextFile, conventions, environment};

/// A variable with one of these in its name is passed on for every client, since installers find their index by them.
const INDEX_WORDS: [&str; 7] = ["NPM_CONFIG_", "UV_", "PIP_", "_PROXY", "_CERT", "_CA_", "XDG_"];

/// Any value here may be a secret, so none of these has `Debug`.
pub struct EntryLaunch {
    pub target: LaunchTarget,
    /// Every variable that was filled in, with its value.
    pub variables: BTreeMap<String, String>,
}

pub enum LaunchTarget {
    Process(Process),
    Endpoint(Endpoint),
}

pub struct Process {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    /// Those of our own variables that the client would not pass on.
    pub withheld_variables: Vec<String>,
    pub runner: Option<PackageRunner>,
    /// The program's name, which is safe to show.
    pub program: String,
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
    warnings: &mut Vec<Finding>,
) -> Result<EntryLaunch, Box<Finding>> {
    let mut launcher = Launcher { entry, definition, places, expander: Expander::new(entry, places), warnings };
    let target = match &definition.transport {
        Transport::Stdio { command, args } => launcher.process(command, args).map(LaunchTarget::Process),
        Transport::Remote { url } => launcher.endpoint(url).map(LaunchTarget::Endpoint),
    };
    launcher.warn_of_unexpanded();
    Ok(EntryLaunch { target: target?, variables: launcher.expander.variables.used })
}

struct Launcher<'a> {
    entry: &'a Entry,
    definition: &'a Definition,
    places: &'a Places,
    expander: Expander<'a>,
    warnings: &'a mut Vec<Finding>,
}

impl Launcher<'_> {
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

    fn process(&mut self, command: &str, args: &[String]) -> Result<Process, Box<Finding>> {
        let mut words = vec![self.expander.expand(command)];
        words.extend(args.iter().map(|argument| self.expander.expand(argument)));
        let base = if starts_in_the_home_folder(self.entry) { &self.places.home } else { &self.places.folder };
        let folder = match &self.definition.folder {
            Some(folder) => base.join(self.expander.expand(folder)),
            None => base.clone(),
        };
        let env = self.variables(base)?;
        if !folder.is_dir() {
            let missing = self.entry.finding(&rules::MISSING_FILE, "its `cwd` does not exist");
            return Err(Box::new(missing.with_severity(Severity::Breaking)));
        }
        self.warn_of_missing_files(&words, &folder);

        let runner = PackageRunner::of(&words);
        let program = program_name(command);
        let search_path = env.get("PATH").cloned().or(std::env::var("PATH").ok());
        let Ok(found) = which::which_in(&words[0], search_path, &folder) else {
            return Err(self.entry.error(&rules::MISSING_COMMAND, &format!("the command `{program}` was not found")));
        };
        if words[0].contains('/') {
            words[0] = found.display().to_string();
        }
        let withheld_variables = environment().map(|(name, _)| name).filter(|name| !self.is_passed_on(name)).collect();
        Ok(Process { words, folder, env, withheld_variables, runner, program })
    }

    /// Those that the entry sets. `env` wins over `envFile`.
    fn variables(&mut self, base: &Path) -> Result<BTreeMap<String, String>, Box<Finding>> {
        let mut env = BTreeMap::new();
        if let Some(path) = &self.definition.env_file {
            match TextFile::read(&base.join(self.expander.expand(path))) {
                Ok(Some(file)) => env.extend(dotenvy::from_read_iter(file.text.as_bytes()).flatten()),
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
        let is_written_out = Url::parse(written).is_ok_and(|written| written.origin() == url.origin());
        let written_origin = is_written_out.then(|| url.origin().ascii_serialization());
        Ok(Endpoint { url, headers, headers_helper: self.definition.headers_helper.clone(), written_origin })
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
    (is_local || is_script(word)) && !word.starts_with(['-', '@']) && !word.contains([':', '=', '\n'])
}

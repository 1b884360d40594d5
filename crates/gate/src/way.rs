//! Turns an approved entry into a server, as its client would.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use driftless_capture::{Launch, OwnCommand, Server, is_secret_name};
use driftless_contract::Target;
use driftless_net::header::AUTHORIZATION;
use driftless_report::check::{Level, Problem};
use url::Url;

use crate::clients::{Definition, Expander, ToolFilter, Transport};
use crate::files::TextFile;
use crate::runner::Runner;
use crate::{Client, Entry, Gate, Request};

const HELPER_PATIENCE: Duration = Duration::from_secs(10);
/// All that Codex and Claude Desktop pass on to a server.
const BASIC_VARIABLES: [&str; 10] =
    ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];
/// Passed on for every client, since an installer in CI finds its index by them.
const INDEX_WORDS: [&str; 7] = ["NPM_CONFIG_", "UV_", "PIP_", "_PROXY", "_CERT", "_CA_", "XDG_"];

/// How to reach one server.
#[derive(Clone)]
pub struct Way<'e> {
    pub(crate) server: Server<'e>,
    pub(crate) client: Option<Client>,
    /// What the lock says of it.
    pub(crate) source: String,
    pub(crate) runner: Option<Runner>,
    pub(crate) filter: ToolFilter,
    pub(crate) url: Option<Url>,
    /// The token from `login` that it sends.
    pub(crate) token: Option<String>,
}

impl<'e> Way<'e> {
    /// For a server that no client configures.
    pub fn direct(server: Server<'e>, target: &Target) -> Self {
        let url = if let Target::Hosted(url) = target { Some(url.clone()) } else { None };
        let mut way = Self {
            server,
            client: None,
            source: String::new(),
            runner: None,
            filter: ToolFilter::default(),
            url,
            token: None,
        };
        // A server inherits our variables, and may repeat them.
        for (name, value) in variables() {
            if is_secret_name(&name) && value.len() >= 12 && !Path::new(&value).exists() {
                way.server.secrets.add(&name, &value);
            }
        }
        way
    }
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

fn invalid(entry: &Entry, why: &str) -> Problem {
    Problem::failure("invalid-entry", format!("{}: {why}", entry.place))
}

impl<'e> Gate<'e> {
    /// The one door to an entry's contents: nothing gets past it unapproved.
    fn admit(&self, entry: &Entry) -> Result<Definition, Problem> {
        let definition = entry.definition().map_err(|why| invalid(entry, &why))?;
        if Request::for_entry(&self.places, entry).is_some() {
            let (name, file) = (shell_words::quote(&entry.name), self.places.shown(&entry.file));
            let advice = format!("read it, then pass `--approve {name}` or `--config {file}`");
            let message = format!("{} is not approved as it stands, so it was not run; {advice}", entry.place);
            return Err(Problem::new(Level::Unknown, "not-approved", message));
        }
        Ok(definition)
    }

    /// The address of a remote entry.
    pub fn address(&self, entry: &Entry) -> Result<Url, Problem> {
        match self.admit(entry)?.transport {
            Transport::Remote { url } => parsed_url(entry, &Expander::new(entry, &self.places).expand(&url)),
            Transport::Stdio { .. } => Err(invalid(entry, "it runs a command, and only a URL has a sign-in")),
        }
    }

    /// `refused` is a token that the server has just turned down.
    pub(crate) async fn way(
        &self,
        entry: &Entry,
        refused: Option<&str>,
        warnings: &mut Vec<Problem>,
    ) -> Result<Way<'e>, Problem> {
        warnings.extend(entry.definition().iter().flat_map(|definition| crate::lint::lint(entry, definition)));
        let definition = self.admit(entry)?;
        let mut expander = Expander::new(entry, &self.places);
        let way = match &definition.transport {
            Transport::Stdio { command, args } => {
                let words = [command].into_iter().chain(args).map(|word| expander.expand(word)).collect();
                self.local(entry, &definition, words, &mut expander, warnings)
            }
            Transport::Remote { url } => self.remote(entry, &definition, url, &mut expander, refused).await,
        };
        let mut warn =
            |message: String| warnings.push(Problem::warning("unset-variable", format!("{}: {message}", entry.place)));
        expander.unset.iter().for_each(|name| warn(format!("{name} is not set")));
        if expander.has_foreign_syntax {
            warn(format!("it has a ${{…}} that {} does not expand", entry.client.id()));
        }
        let mut way = Way { client: Some(entry.client), filter: definition.filter.clone(), ..way? };
        expander.used.iter().for_each(|(name, value)| way.server.secrets.add(name, value));
        Ok(way)
    }

    fn local(
        &self,
        entry: &Entry,
        definition: &Definition,
        mut words: Vec<String>,
        expander: &mut Expander,
        warnings: &mut Vec<Problem>,
    ) -> Result<Way<'e>, Problem> {
        let missing = |what: &str| format!("{}: {what} does not exist", entry.place);
        let base = if entry.has_no_project() { &self.places.home } else { &self.places.folder };
        let folder: PathBuf =
            definition.folder.as_ref().map_or(base.clone(), |folder| base.join(expander.expand(folder)));
        let mut launch = Launch::default();
        if let Some(file) = &definition.env_file {
            let file = TextFile::read(&base.join(expander.expand(file)))
                .map_err(|_| invalid(entry, "its `envFile` cannot be read"))?;
            warnings.extend(file.is_none().then(|| Problem::warning("missing-file", missing("its `envFile`"))));
            launch.env.extend(file.iter().flat_map(|file| dotenvy::from_read_iter(file.text.as_bytes()).flatten()));
        }
        launch.env.extend(definition.env.iter().map(|(name, value)| (name.clone(), expander.expand(value))));
        definition.inherited.iter().for_each(|name| drop(expander.variable(name, None)));
        if !folder.is_dir() {
            return Err(Problem::failure("missing-file", missing("its `cwd`")));
        }
        for (at, word) in
            words.iter().enumerate().skip(1).filter(|(_, word)| is_path(word) && !folder.join(word).exists())
        {
            let is_secret = is_secret_name(&words[at - 1]) || expander.used.values().any(|value| word.contains(value));
            let what =
                if is_secret || !is_script(word) { format!("the path in args[{}]", at - 1) } else { word.clone() };
            warnings.push(Problem::warning("missing-file", missing(&what)));
        }
        let (runner, program) = (Runner::of(&words), program_name(definition));
        let path = launch.env.get("PATH").cloned().or(std::env::var("PATH").ok());
        let found = which::which_in(&words[0], path, &folder);
        let found = found.map_err(|_| {
            Problem::failure("missing-command", format!("{}: the command `{program}` was not found", entry.place))
        })?;
        if words[0].contains('/') {
            words[0] = found.display().to_string();
        }
        let command = OwnCommand { words: words.clone(), folder: Some(folder), is_sandboxed: self.is_sandboxed };
        let mut server = Server::command(self.engine, command, &launch);
        server.withheld =
            variables().map(|(name, _)| name).filter(|name| is_withheld(entry, definition, name)).collect();
        let source = runner.as_ref().map_or(format!("cmd:{program}"), Runner::target);
        Ok(Way { source, runner, ..Way::direct(server, &Target::Command(words)) })
    }

    async fn remote(
        &self,
        entry: &Entry,
        definition: &Definition,
        written: &str,
        expander: &mut Expander<'_>,
        refused: Option<&str>,
    ) -> Result<Way<'e>, Problem> {
        let url = expander.expand(written);
        let mut headers: Vec<_> =
            definition.headers.iter().map(|(name, value)| (name.clone(), expander.expand(value))).collect();
        for (header, prefix, name) in &definition.variable_headers {
            headers.extend(expander.variable(name, None).map(|value| (header.clone(), format!("{prefix}{value}"))));
        }
        let url = parsed_url(entry, &url)?;
        if let Some(helper) = &definition.headers_helper {
            if self.is_sandboxed {
                let message = format!("{}: its header helper cannot be confined, so it was not run", entry.place);
                return Err(Problem::new(Level::Unknown, "not-confined", message));
            }
            let made = helped_headers(helper, entry, &url, &self.places.folder).await;
            headers.extend(made.map_err(|why| {
                Problem::failure("helper-failed", format!("{}: its header helper {why}", entry.place))
            })?);
        }
        let mut launch = Launch::default();
        for (name, value) in &headers {
            launch.headers.remove(name.trim());
            launch.add_header(name, value).map_err(|_| invalid(entry, "a header cannot be sent as it is written"))?;
        }
        let client = self.http().map_err(|error| Problem::new(Level::Unknown, "own-fault", error.to_string()))?;
        let token = match launch.headers.contains_key(AUTHORIZATION) {
            true => None,
            false => crate::oauth::authorize(&self.places, &client, &url, refused, &mut launch).await,
        };
        // A host that comes from a variable may be private.
        let source = Url::parse(written).ok().filter(|written| written.origin() == url.origin());
        let source = source.map_or("url".to_owned(), |url| url.origin().ascii_serialization());
        let server = Server::endpoint(self.engine, client, &url, &launch);
        Ok(Way { source, token, ..Way::direct(server, &Target::Hosted(url)) })
    }
}

fn parsed_url(entry: &Entry, url: &str) -> Result<Url, Problem> {
    match Url::parse(url).map_err(|error| invalid(entry, &format!("its URL is not valid: {error}")))? {
        url if matches!(url.scheme(), "http" | "https") => Ok(url),
        url if matches!(url.scheme(), "ws" | "wss") => Err(Problem::new(
            Level::Unknown,
            "unsupported-transport",
            format!("{}: driftless does not speak WebSocket", entry.place),
        )),
        _ => Err(invalid(entry, "its URL does not start with http:// or https://")),
    }
}

/// From the command as written. Someone who puts a whole command line there may have put a secret in it.
fn program_name(definition: &Definition) -> String {
    let Transport::Stdio { command, .. } = &definition.transport else { return String::new() };
    let first = command.split_whitespace().next().unwrap_or_default();
    let name = first.rsplit('/').next().unwrap_or_default().split(['=', ':']).next().unwrap_or_default();
    format!("{name}{}", if first == command.trim() { "" } else { " …" })
}

fn is_script(word: &str) -> bool {
    [".js", ".mjs", ".cjs", ".ts", ".py", ".jar", ".sh"].iter().any(|ending| word.ends_with(ending))
}

fn is_path(word: &str) -> bool {
    let is_local = ["/", "./", "../"].iter().any(|start| word.starts_with(start));
    (is_local || is_script(word)) && !word.starts_with(['-', '@']) && !word.contains([':', '=', '\n'])
}

fn is_withheld(entry: &Entry, definition: &Definition, name: &str) -> bool {
    let is_for_an_index = INDEX_WORDS.iter().any(|word| name.to_ascii_uppercase().contains(word));
    match entry.client {
        _ if is_for_an_index || definition.inherited.iter().any(|inherited| inherited == name) => false,
        Client::Codex | Client::ClaudeDesktop => !BASIC_VARIABLES.contains(&name),
        Client::Gemini => is_secret_name(name),
        _ => false,
    }
}

/// What a helper prints is a secret, so an error never quotes it.
async fn helped_headers(
    helper: &str,
    entry: &Entry,
    url: &Url,
    folder: &Path,
) -> Result<Vec<(String, String)>, String> {
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", helper]).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    command.env("CLAUDE_CODE_MCP_SERVER_NAME", &entry.name).env("CLAUDE_CODE_MCP_SERVER_URL", url.as_str());
    let output = tokio::time::timeout(HELPER_PATIENCE, command.output()).await.map_err(|_| "took over 10 seconds")?;
    let output = output.map_err(|error| format!("cannot be run: {error}"))?;
    if !output.status.success() {
        return Err(format!("ended with {}", output.status));
    }
    let headers: std::collections::BTreeMap<String, String> =
        serde_json::from_slice(&output.stdout).map_err(|_| "did not print a JSON object of strings")?;
    Ok(headers.into_iter().collect())
}

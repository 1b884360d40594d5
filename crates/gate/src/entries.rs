//! Starts or reaches the server of an approved entry, as its client would.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use driftless_capture::{Launch, Secrets, Server, UserCommand};
use driftless_clients::launch::{self, Endpoint, EntryLaunch, LaunchTarget, Process, Strictness};
use driftless_clients::{Client, Definition, Entry, SignInSettings, lint};
use driftless_contract::{ClientIdentity, Target};
use driftless_diff::{Finding, rules};
use driftless_mcp::STATELESS_REVISION;
use driftless_net::header::AUTHORIZATION;
use driftless_report::check::ServerReport;
use url::Url;

use crate::index_files::refusal_to_run;
use crate::launch_recipe::{HOME_FOLDER, PROJECT_FOLDER};
use crate::{ApprovalRequest, Approver, ConnectedServer, Gate, GateError, LaunchRecipe, Locked, oauth};

const HELPER_TIMEOUT: Duration = Duration::from_secs(10);
/// A client may wait for ten minutes. Nobody wants a check to.
const MAX_CLIENT_TIME_LIMIT: Duration = Duration::from_secs(120);

impl<'e> Gate<'e> {
    /// Whatever keeps it from answering goes into the report. It is started as it was for the `locked` record.
    pub(crate) async fn connect_entry(
        &self,
        entry: &Entry,
        locked: Option<&Locked>,
        report: &mut ServerReport,
    ) -> Option<ConnectedServer<'e>> {
        let recipe = match self.recipe(entry, locked, None, &mut report.problems).await {
            Ok(recipe) => recipe,
            Err(problem) => {
                report.problems.push(*problem);
                return None;
            }
        };
        report.problems.extend(locked.and_then(|locked| self.moved_pin(entry, &recipe, locked)));
        let (notes, installed) =
            tokio::join!(self.package_notes(entry, &recipe), self.install_first(&entry.name, &recipe));
        report.problems.extend(notes);
        if let Err(problem) = installed {
            report.problems.push(*problem);
            return None;
        }
        let mut connected = self.connect_signed_in(entry, locked, recipe, report).await;
        // A first start may have filled a cache.
        let is_slow =
            |server: &mut ConnectedServer| entry.time_limit().is_some_and(|limit| server.start_time() > limit.time);
        if let Some(slow) = connected.take_if(is_slow) {
            connected = self.connector.reconnect(slow, report).await;
        }
        match &connected {
            Some(server) => report.problems.extend(self.start_notes(entry, locked, server)),
            None if report.problems.last().is_some_and(|problem| problem.is(&rules::CRASHED)) => {
                report.problems.extend(Box::pin(self.moved_dependency(entry)).await);
            }
            None => {}
        }
        connected
    }

    async fn connect_signed_in(
        &self,
        entry: &Entry,
        locked: Option<&Locked>,
        recipe: LaunchRecipe<'e>,
        report: &mut ServerReport,
    ) -> Option<ConnectedServer<'e>> {
        let token = recipe.token.clone();
        let connected = self.connector.connect(recipe, report).await;
        // A server can end a token before its time.
        if report.problems.last().is_some_and(|problem| problem.is(&rules::SIGN_IN_EXPIRED))
            && let Ok(renewed) =
                self.recipe(entry, locked, token.as_ref().map(|token| token.access.as_str()), &mut Vec::new()).await
            && renewed.token != token
        {
            report.problems.pop();
            return self.connector.connect(renewed, report).await;
        }
        connected
    }

    /// The server of the entry that a client would use for this name. Whatever keeps it from answering is in the report.
    pub async fn connect_named(
        &self,
        name: &str,
        approver: &impl Approver,
    ) -> Result<(ServerReport, Option<ConnectedServer<'e>>), GateError> {
        let mut named =
            self.configuration.entries.iter().filter(|entry| entry.is_named_by(name) && entry.shadowed_by.is_none());
        let Some(entry) = named.next() else {
            let forms = "a target such as npm:NAME, a URL or \"cmd:COMMAND LINE\"";
            return Err(GateError::Input(format!("that is neither {forms}, nor the name of a configured server")));
        };
        if let Some(other) = named.find(|other| !other.has_same_definition(entry)) {
            let (one, other) = (self.label_of(entry), self.label_of(other));
            return Err(GateError::Input(format!("two clients have such a server; say `{one}` or `{other}`")));
        }
        self.seek_approval(&[entry], &[name.to_owned()], approver).await?;
        let mut report = ServerReport::named(name);
        let server = self.connect_entry(entry, None, &mut report).await;
        Ok((report, server))
    }

    /// Who the server was told that we are when it was locked, or else its client.
    pub(crate) fn identity_for(&self, entry: &Entry, locked: Option<&Locked>) -> ClientIdentity {
        let Some(locked) = locked else {
            return if entry.is_client_assumed {
                ClientIdentity::default()
            } else {
                entry.client.identity(&self.places)
            };
        };
        let is_as_client = locked.presented_as.as_ref().is_some_and(|name| name != ClientIdentity::OWN_NAME);
        let client = Client::with_id(&locked.client).filter(|_| is_as_client);
        client.map(|client| client.identity(&self.places)).unwrap_or_default()
    }

    /// The address of the remote entry of this name, and how it says to sign in there.
    pub async fn address_of(&self, name: &str, approver: &impl Approver) -> Result<(Url, SignInSettings), GateError> {
        let Some(entry) = self.configuration.entries.iter().find(|entry| entry.is_named_by(name)) else {
            return Err(GateError::Input("no configuration has a server of that name".into()));
        };
        self.seek_approval(&[entry], std::slice::from_ref(&entry.name), approver).await?;
        let definition = self.approved_definition(entry);
        let address = definition.and_then(|definition| launch::address(entry, &definition, &self.places));
        Ok((address.map_err(|problem| GateError::Input(problem.message))?, entry.sign_in_settings(&self.places)))
    }

    /// Everything that is run or sent comes from here, so nothing is unapproved.
    pub(crate) fn approved_definition(&self, entry: &Entry) -> Result<Definition, Box<Finding>> {
        let definition = entry.definition().map_err(|why| entry.error(&rules::INVALID_ENTRY, &why))?;
        if ApprovalRequest::for_entry(&self.places, entry).is_some() {
            let name = shell_words::quote(&self.label_of(entry)).into_owned();
            let file = self.places.shown(&entry.file);
            let advice = format!("read it, then pass `--approve {name}` or `--config {file}`");
            let message = format!("{} is not approved as it stands, so it was not run; {advice}", entry.place);
            return Err(Box::new(Finding::about_server(&rules::NOT_APPROVED, message)));
        }
        Ok(definition)
    }

    /// `refused_token` is one that the server has just turned down.
    pub(crate) async fn recipe(
        &self,
        entry: &Entry,
        locked: Option<&Locked>,
        refused_token: Option<&str>,
        warnings: &mut Vec<Finding>,
    ) -> Result<LaunchRecipe<'e>, Box<Finding>> {
        if let Ok(definition) = entry.definition() {
            warnings.extend(lint(entry, &definition, &self.places));
        }
        let definition = self.approved_definition(entry)?;
        let is_forgiven = locked.is_some_and(|locked| !locked.follows_its_client());
        let strictness = if is_forgiven { Strictness::Forgiving } else { Strictness::AsTheClient };
        let prepared = launch::prepare(entry, &definition, &self.places, strictness, warnings)?;
        if let LaunchTarget::Process(process) = &prepared.target {
            self.refuse_unapproved_index_files(process)?;
        }
        self.recipe_of_launch(entry, locked, definition, prepared, refused_token).await
    }

    pub(crate) async fn recipe_of_launch(
        &self,
        entry: &Entry,
        locked: Option<&Locked>,
        definition: Definition,
        prepared: EntryLaunch,
        refused_token: Option<&str>,
    ) -> Result<LaunchRecipe<'e>, Box<Finding>> {
        let forgiven = locked.filter(|locked| !locked.follows_its_client());
        let mut recipe = match prepared.target {
            LaunchTarget::Process(process) => self.process_recipe(process, forgiven),
            LaunchTarget::Endpoint(endpoint) => self.endpoint_recipe(entry, endpoint, refused_token).await?,
        };
        recipe.client = Some(entry.client);
        recipe.is_client_assumed = entry.is_client_assumed;
        let was_stateless = locked.is_some_and(|locked| locked.protocol_version.as_deref() == Some(STATELESS_REVISION));
        recipe.server.prefers_stateless = self.options.prefers_stateless || was_stateless;
        recipe.server.identity = self.identity_for(entry, locked);
        if let Some(limit) = entry.time_limit().filter(|_| !self.options.has_chosen_timeout) {
            let time = if limit.is_chosen { limit.time } else { limit.time.min(MAX_CLIENT_TIME_LIMIT) };
            recipe.server.time_limit = recipe.server.time_limit.max(time);
        }
        recipe.filter = definition.filter;
        // A folder such as `/app` is too likely a part of other text.
        let folders = [(&self.places.folder, PROJECT_FOLDER), (&self.places.home, HOME_FOLDER)];
        let distinctive = folders.into_iter().filter(|(folder, _)| folder.components().count() > 2);
        recipe.local_folders = distinctive.map(|(folder, name)| (folder.display().to_string(), name)).collect();
        for (name, value) in &prepared.variables {
            recipe.server.secrets.add(name, value);
        }
        Ok(recipe)
    }

    fn refuse_unapproved_index_files(&self, process: &Process) -> Result<(), Box<Finding>> {
        // Whoever names the project's own configuration lets the project run commands already.
        if self.options.is_sandboxed || self.configuration.is_only_named_project_files(&self.places) {
            return Ok(());
        }
        match refusal_to_run(&self.places, &process.words, &process.folder) {
            Some(why) => Err(Box::new(Finding::about_server(&rules::NOT_APPROVED, why))),
            None => Ok(()),
        }
    }

    fn process_recipe(&self, process: Box<Process>, forgiven: Option<&Locked>) -> LaunchRecipe<'e> {
        let folder = Some(process.folder.clone());
        let command = UserCommand { words: process.words.clone(), folder, is_sandboxed: self.options.is_sandboxed };
        let launch = Launch { env: process.env.clone(), ..Launch::default() };
        let mut server = Server::command(self.connector.engine, command, &launch);
        server.withheld_variables = process.withheld_variables.clone();
        if forgiven.is_none() {
            server.client_variables = process.client_variables.clone();
        }
        let private_words = match forgiven {
            Some(locked) => words_as_locked(&process, locked),
            None => process.line.private_words(),
        };
        server.secrets = Secrets::of(&Target::Command(vec![String::new()]), &Launch { args: private_words, ..launch });
        LaunchRecipe { source: process.source.clone(), process: Some(process), ..LaunchRecipe::new(server, false) }
    }

    async fn endpoint_recipe(
        &self,
        entry: &Entry,
        endpoint: Endpoint,
        refused_token: Option<&str>,
    ) -> Result<LaunchRecipe<'e>, Box<Finding>> {
        let Endpoint { url, mut headers, headers_helper, written_origin } = endpoint;
        if let Some(helper) = &headers_helper {
            if self.options.is_sandboxed {
                return Err(
                    entry.error(&rules::NOT_CONFINED, "its header helper cannot be confined, so it was not run")
                );
            }
            let printed = self.run_headers_helper(helper, entry, &url).await;
            headers.extend(
                printed.map_err(|why| entry.error(&rules::HELPER_FAILED, &format!("its header helper {why}")))?,
            );
        }
        let mut launch = Launch::default();
        for (name, value) in &headers {
            launch.headers.remove(name.trim());
            if launch.add_header(name, value).is_err() {
                return Err(entry.error(&rules::INVALID_ENTRY, "a header cannot be sent as it is written"));
            }
        }
        let client = self.http().map_err(|error| Finding::about_server(&rules::OWN_FAULT, error.to_string()))?;
        let mut token = None;
        if !launch.headers.contains_key(AUTHORIZATION) {
            let added = oauth::add_token(&self.places, &client, &url, refused_token, &mut launch).await;
            token = added.map_err(|error| Finding::about_server(&rules::OWN_FAULT, error.to_string()))?;
        }
        let server = Server::endpoint(self.connector.engine, client, &url, &launch);
        let source = written_origin.unwrap_or_else(|| "url".to_owned());
        Ok(LaunchRecipe { source, token, ..LaunchRecipe::new(server, true) })
    }

    /// What a helper prints is a secret, so an error never quotes it.
    async fn run_headers_helper(
        &self,
        helper: &str,
        entry: &Entry,
        url: &Url,
    ) -> Result<BTreeMap<String, String>, String> {
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", helper]).current_dir(&self.places.folder).stdin(Stdio::null()).kill_on_drop(true);
        command.env("CLAUDE_CODE_MCP_SERVER_NAME", &entry.name).env("CLAUDE_CODE_MCP_SERVER_URL", url.as_str());
        let output =
            tokio::time::timeout(HELPER_TIMEOUT, command.output()).await.map_err(|_| "took over 10 seconds")?;
        let output = output.map_err(|error| format!("cannot be run: {error}"))?;
        if !output.status.success() {
            return Err(format!("ended with {}", output.status));
        }
        serde_json::from_slice(&output.stdout).map_err(|_| "did not print a JSON object of strings".into())
    }
}

/// Such a record lost every argument to redaction, and so the version that was pinned then. The tools must lose the same.
fn words_as_locked(process: &Process, locked: &Locked) -> Vec<String> {
    let arguments = process.words[1..].iter();
    let pinned_now = process.line.runner.as_ref().and_then(|runner| runner.version.as_deref());
    let (Some(now), Ok(Target::Package { version: Some(then), .. })) = (pinned_now, locked.source.parse()) else {
        return arguments.cloned().collect();
    };
    let private = process.line.private_words();
    arguments.map(|word| if private.contains(word) { word.clone() } else { word.replace(now, &then) }).collect()
}

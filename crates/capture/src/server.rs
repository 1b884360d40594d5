//! Something that can be captured again and again: an installed release, an endpoint, or the user's own command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use driftless_contract::text::safe_excerpt;
use driftless_contract::{ClientIdentity, Contract, Failure, Limitation, Phase, Reason, Surface, Target};
use driftless_install::{Executable, Installed};
use driftless_mcp::{Allowance, Endpoint, HANDSHAKE_TIMEOUT, Handshake};
use driftless_net::Client;
use driftless_sandbox::{Job, Limits, SandboxError, wasi};
use url::Url;

use crate::connection::{ConnectOptions, EXTRA_RUN_TIME};
use crate::limitation::limitation;
use crate::network::{self, BridgeEvidence};
use crate::output::cleaned;
use crate::process::Process;
use crate::recipe::{diagnosed, placeholder_file};
use crate::{Browser, CaptureError, Connection, Engine, Launch, Outcome, Recipe, Secrets, UserCommand, hidden_tools};

/// Each run numbers its requests from a new thousand, so that a server's log tells the runs apart.
const IDS_PER_RUN: u64 = 1000;
/// Above the runs of any search for a recipe.
const FIRST_REPEATED_RUN: u64 = 100;
/// A server that ignores `--help` may start instead.
const HELP_TIMEOUT: Duration = Duration::from_secs(15);
/// For each list beside the tools.
const SURFACE_LIST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub struct Capture {
    pub contract: Contract,
    /// Whether tools arrived after the first list.
    pub grew: bool,
    /// Whether the server stopped answering while late tools were waited for.
    pub was_cut_short: bool,
    pub protocol_version: Option<String>,
    pub server_version: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Release(Arc<Installed>, Recipe),
    Endpoint(Client, Url),
    Command(UserCommand),
    Module(PathBuf),
}

enum Runner<'a> {
    Sandbox(Job),
    Wasi(wasi::Invocation),
    Host(&'a UserCommand),
}

#[derive(Clone)]
pub struct Server<'e> {
    pub(crate) engine: &'e Engine,
    pub(crate) kind: Kind,
    launch: Launch,
    pub secrets: Secrets,
    /// How long a list must stay as it is before an observation believes it.
    pub settle: Duration,
    /// Variables of ours that the user's own command does not inherit.
    pub withheld_variables: Vec<String>,
    /// Variables that it gets beside the user's own, and that are no secret.
    pub client_variables: Vec<(&'static str, String)>,
    /// For a release: files in its private folders, by their paths.
    pub placeholder_files: BTreeMap<String, String>,
    pub identity: ClientIdentity,
    /// For an endpoint: whether the revision without sessions is tried first.
    pub prefers_stateless: bool,
    /// For an endpoint: what its answers may weigh.
    pub allowance: Allowance,
    /// What it gets to start and list its tools.
    pub time_limit: Duration,
    /// Only a replay gets one.
    pub(crate) browser: Option<Browser>,
    runs: Arc<AtomicU64>,
    /// A run that showed that it starts, and that has not been captured yet.
    trial_run: Arc<Mutex<Option<Connection>>>,
}

pub(crate) fn no_executable() -> Failure {
    Failure::new(Phase::Start, Reason::StartFailed, "the package has no executable")
}

impl<'e> Server<'e> {
    pub(crate) fn new(engine: &'e Engine, kind: Kind, target: &Target, launch: &Launch) -> Self {
        Self {
            engine,
            kind,
            launch: launch.clone(),
            secrets: Secrets::of(target, launch),
            settle: engine.settings.settle,
            withheld_variables: Vec::new(),
            client_variables: Vec::new(),
            placeholder_files: BTreeMap::new(),
            identity: ClientIdentity::default(),
            prefers_stateless: false,
            allowance: Allowance::default(),
            time_limit: engine.settings.limits.time,
            browser: None,
            runs: Arc::default(),
            trial_run: Arc::default(),
        }
    }

    pub fn endpoint(engine: &'e Engine, client: Client, url: &Url, launch: &Launch) -> Self {
        Self::new(engine, Kind::Endpoint(client, url.clone()), &Target::Hosted(url.clone()), launch)
    }

    pub fn command(engine: &'e Engine, command: UserCommand, launch: &Launch) -> Self {
        let target = Target::Command(command.words.clone());
        Self::new(engine, Kind::Command(command), &target, launch)
    }

    pub fn module(engine: &'e Engine, path: &Path, launch: &Launch) -> Self {
        Self::new(engine, Kind::Module(path.into()), &Target::Wasm(path.into()), launch)
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        if let Kind::Release(_, recipe) = &self.kind { Some(recipe) } else { None }
    }

    /// For an endpoint: its address, and the headers of each request.
    pub fn address(&self) -> Option<(Url, driftless_net::header::HeaderMap)> {
        if let Kind::Endpoint(_, url) = &self.kind { Some((url.clone(), self.launch.headers.clone())) } else { None }
    }

    pub fn installed(&self) -> Option<&Installed> {
        if let Kind::Release(installed, _) = &self.kind { Some(installed) } else { None }
    }

    /// Only such a server may be sent calls that could change something.
    pub fn is_sandboxed(&self) -> bool {
        matches!(self.kind, Kind::Release(..) | Kind::Module(_) | Kind::Command(UserCommand { is_sandboxed: true, .. }))
    }

    /// For a release that has been captured before: no run repeats the request ids of those captures.
    pub(crate) fn numbered_as_repeat(self) -> Self {
        Self { runs: Arc::new(AtomicU64::new(FIRST_REPEATED_RUN)), ..self }
    }

    /// The next to connect gets this run, which saves a start.
    pub(crate) fn with_trial_run(self, run: Connection) -> Self {
        Self { trial_run: Arc::new(Mutex::new(Some(run))), ..self }
    }

    pub(crate) fn with_browser(&self, browser: Browser) -> Self {
        Self { browser: Some(browser), trial_run: Arc::default(), ..self.clone() }
    }

    fn take_trial_run(&self) -> Option<Connection> {
        let run = self.trial_run.lock().ok()?.take()?;
        (!run.has_waited_too_long()).then_some(run)
    }

    /// Starts or contacts the server, and lists its tools.
    pub async fn connect(&self) -> Outcome<Connection> {
        if let Some(run) = self.take_trial_run() {
            return Ok(Ok(run));
        }
        let mut opened = self.open(Handshake::Initialize).await?;
        // A package's recipe records this; a command has none.
        if matches!(self.kind, Kind::Command(_) | Kind::Module(_))
            && opened.as_ref().is_err_and(|failure| failure.stderr.contains("initialize"))
        {
            opened = self.open(Handshake::Discover).await?.or(opened);
        }
        Ok(opened.map_err(|failure| self.diagnose_and_scrub(failure)))
    }

    pub(crate) fn diagnose_and_scrub(&self, failure: Failure) -> Failure {
        let mut failure = diagnosed(failure);
        if self.is_sandboxed() {
            failure = network::explained(failure);
        }
        if let Kind::Release(installed, recipe) = &self.kind {
            failure.limitation = limitation(&failure, installed, installed.executable(&recipe.executable));
            failure.hosted_endpoint = self.bridged_endpoint(&failure, installed, recipe);
        }
        cleaned(failure, &self.secrets)
    }

    fn bridged_endpoint(&self, failure: &Failure, installed: &Installed, recipe: &Recipe) -> Option<String> {
        if failure.limitation != Some(Limitation::Network) {
            return None;
        }
        let source = installed.source_of(installed.executable(&recipe.executable)?).unwrap_or_default();
        let output = network::output_of(failure);
        let url = BridgeEvidence { output: &output, source: &source, readme: &installed.contents.readme }
            .hosted_endpoint()?;
        let host = url.host_str()?;
        // An address that was passed in is the user's own or a README's example, and not the package's.
        let mut given = recipe.args.iter().chain(&self.launch.args).chain(self.launch.env.values());
        let is_given = given.any(|value| value.contains(host));
        (!is_given && self.secrets.scrub(url.as_str()) == url.as_str()).then(|| url.into())
    }

    /// What an executable prints for `--help`.
    pub(crate) async fn help(&self, executable: &str) -> Result<String, CaptureError> {
        let Some(installed) = self.installed() else { return Ok(String::new()) };
        let Some(executable) = installed.executable(executable) else { return Ok(String::new()) };
        let limits = self.engine.settings.limits;
        let limits = Limits { time: limits.time.min(HELP_TIMEOUT), ..limits };
        let job = installed.job(executable, &["--help".to_owned()], limits)?;
        let sandbox = &self.engine.installer().await?.sandbox;
        let _core = self.engine.reserve_core().await;
        Ok(sandbox.run(&job).await?.output)
    }

    /// The failure is as the server gave it, secrets and all.
    pub(crate) async fn open(&self, handshake: Handshake) -> Outcome<Connection> {
        let handshake = self.recipe().map_or(handshake, Recipe::handshake);
        let mut took = Duration::ZERO;
        match self.open_once(handshake, &mut took).await? {
            // It was so slow that it was sent the second greeting too, which some servers exit on.
            Err(failure)
                if handshake == Handshake::Initialize
                    && failure.reason == Reason::StartFailed
                    && took > HANDSHAKE_TIMEOUT =>
            {
                self.open_once(Handshake::InitializeAlone, &mut took).await
            }
            opened => Ok(opened),
        }
    }

    /// Sets `took` to the time that a process took to list its tools, or to fail.
    async fn open_once(&self, handshake: Handshake, took: &mut Duration) -> Outcome<Connection> {
        let first_id = 1 + IDS_PER_RUN * self.runs.fetch_add(1, Ordering::Relaxed);
        let timeout = self.time_limit;
        let identity = &self.identity;
        let limits = Limits { time: timeout + EXTRA_RUN_TIME, ..self.engine.settings.limits };
        let runner = match &self.kind {
            Kind::Endpoint(client, url) => {
                let headers = self.launch.headers.clone();
                let endpoint = Endpoint {
                    client: client.clone(),
                    url: url.clone(),
                    headers,
                    identity: identity.clone(),
                    prefers_stateless: self.prefers_stateless,
                    allowance: self.allowance.clone(),
                };
                return Ok(Connection::to_endpoint(&endpoint, first_id, timeout).await);
            }
            Kind::Release(installed, recipe) => match installed.executable(&recipe.executable) {
                Some(executable) => self.release_runner(installed, executable, recipe, limits)?,
                None => return Ok(Err(no_executable())),
            },
            Kind::Command(command) if command.is_sandboxed => {
                Runner::Sandbox(command.sandbox_job(self.engine, &self.whole_launch(), limits).await?)
            }
            Kind::Command(command) => Runner::Host(command),
            Kind::Module(module) => {
                let Launch { args: arguments, env, .. } = self.launch.clone();
                Runner::Wasi(wasi::Invocation { module: module.clone(), arguments, env, limits })
            }
        };
        let (_core, started) = match runner {
            Runner::Sandbox(job) => {
                let sandbox = &self.engine.installer().await?.sandbox;
                let core = self.engine.reserve_core().await;
                (Some(core), Ok(Process::sandboxed(sandbox, &job, first_id).await?))
            }
            Runner::Wasi(_) if !self.engine.settings.runs_wasm => return Err(SandboxError::NoWasm.into()),
            Runner::Wasi(invocation) => {
                let core = self.engine.reserve_core().await;
                (Some(core), Ok(Process::wasi(&invocation, first_id)?))
            }
            Runner::Host(command) => {
                (None, command.start_on_host(&self.whole_launch(), &self.withheld_variables, first_id))
            }
        };
        let path = self.recipe().and_then(|recipe| recipe.path.as_deref());
        let options = ConnectOptions { handshake, path, headers: &self.launch.headers, identity, first_id, timeout };
        let began = Instant::now();
        let opened = match started {
            Ok((process, session)) => Connection::to_process(process, session.presented_as(identity), options).await,
            Err(failure) => Ok(Err(failure)),
        };
        *took = began.elapsed();
        opened
    }

    fn whole_launch(&self) -> Launch {
        let mut launch = self.launch.clone();
        for (name, value) in &self.client_variables {
            launch.env.entry((*name).to_owned()).or_insert_with(|| value.clone());
        }
        launch
    }

    fn release_runner(
        &self,
        installed: &Installed,
        executable: &Executable,
        recipe: &Recipe,
        limits: Limits,
    ) -> Result<Runner<'static>, CaptureError> {
        let given = [&*recipe.args, &self.launch.args].concat();
        let arguments = if given.is_empty() { installed.default_arguments() } else { &given };
        let mut job = installed.job(executable, arguments, limits)?;
        job.env.extend(recipe.env.clone());
        job.env.extend(self.whole_launch().env);
        job.files.push(placeholder_file());
        job.private_files = recipe.private_files(&installed.conditions);
        job.private_files.extend(self.placeholder_files.clone());
        if let Some(browser) = self.browser {
            browser.expose_to(&mut job);
        }
        let Some(module) = job.command.first().and_then(|program| installed.module(program)) else {
            return Ok(Runner::Sandbox(job));
        };
        let arguments = job.command[1..].to_vec();
        Ok(Runner::Wasi(wasi::Invocation { module, arguments, env: job.env, limits }))
    }

    /// One more run. `quiet` is how long the list must stay as it is.
    pub async fn capture(&self, quiet: Duration) -> Outcome<Capture> {
        match self.connect().await? {
            Ok(connection) => self.finish(connection, quiet).await,
            Err(failure) => Ok(Err(failure)),
        }
    }

    /// As `capture`, but the server goes on running, so that it can be called.
    pub async fn capture_and_keep(&self, quiet: Duration) -> Outcome<(Capture, Connection)> {
        match self.connect().await? {
            Ok(connection) => self.settled(connection, quiet).await,
            Err(failure) => Ok(Err(failure)),
        }
    }

    async fn finish(&self, connection: Connection, quiet: Duration) -> Outcome<Capture> {
        let (capture, connection) = match self.settled(connection, quiet).await? {
            Ok(settled) => settled,
            Err(failure) => return Ok(Err(failure)),
        };
        connection.close().await;
        Ok(Ok(capture))
    }

    /// What this run offers beside its tools, as far as an `earlier` surface recorded it. A list that fails may end the run.
    pub async fn surface(&self, connection: &mut Connection, earlier: Option<&Surface>) -> Surface {
        let surface = connection.session.surface(self.time_limit.min(SURFACE_LIST_TIMEOUT), earlier).await;
        self.secrets.scrub_surface(&surface)
    }

    pub(crate) async fn settled(&self, mut connection: Connection, quiet: Duration) -> Outcome<(Capture, Connection)> {
        // An endpoint was already running, so it has late tools only if it builds its list for each session.
        let is_settled = matches!(self.kind, Kind::Endpoint(..)) && !connection.session.may_change_its_list();
        let quiet = if is_settled { Duration::ZERO } else { quiet };
        let listed = match connection.session.settle(connection.contract.clone(), quiet).await {
            Ok(listed) => listed,
            Err(fault) => {
                let failure = connection.into_failure(fault).await?;
                return Ok(Err(self.diagnose_and_scrub(failure)));
            }
        };
        if listed.was_cut_short
            && let Some(failure) = connection.exceeded_limit().await?
        {
            return Ok(Err(failure));
        }
        let contract = match self.with_hidden_tools(&mut connection, listed.contract).await {
            Ok(contract) => contract,
            Err(failure) => return Ok(Err(failure)),
        };
        let shown = |text: &str| safe_excerpt(&self.secrets.scrub(text), 100);
        let capture = Capture {
            contract: self.secrets.scrub_contract(contract),
            grew: listed.grew,
            was_cut_short: listed.was_cut_short,
            protocol_version: connection.session.protocol_version().map(shown),
            server_version: connection.session.server_version().map(shown),
        };
        Ok(Ok((capture, connection)))
    }

    /// A list that lacked them would make them look removed, so it is a failure.
    async fn with_hidden_tools(&self, connection: &mut Connection, front: Contract) -> Result<Contract, Failure> {
        let Some(tool) = self.recipe().and_then(|recipe| recipe.listing_tool.as_deref()) else { return Ok(front) };
        let timeout = self.engine.settings.limits.time;
        let whole = hidden_tools::with_hidden_tools(&mut connection.session, &front, tool, timeout).await;
        let detail = format!("`{}` did not list all the hidden tools", safe_excerpt(tool, 100));
        whole.ok_or_else(|| Failure::new(Phase::List, Reason::ProtocolError, detail))
    }
}

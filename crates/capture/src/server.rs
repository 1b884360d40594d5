//! Something that can be captured again and again: an installed release, an endpoint, or the user's own command.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Contract, Failure, Phase, Reason, Target};
use driftless_install::Installed;
use driftless_mcp::{Endpoint, Opening, SILENCE};
use driftless_net::Client;
use driftless_sandbox::{Job, Limits, Mount, SandboxError, is_system_path, wasi};
use tokio::process::Command;
use url::Url;

use crate::connection::Approach;
use crate::output::cleaned;
use crate::process::Process;
use crate::recipe::{diagnosed, placeholder_file};
use crate::{CaptureError, Connection, Engine, Launch, Outcome, Recipe, Secrets};

/// Each run numbers its requests from a new thousand, so that a server's log tells the runs apart.
const IDS_PER_RUN: u64 = 1000;
/// Beyond the time to start, for late tools and for replays.
const LONGEST_STAY: Duration = Duration::from_secs(180);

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
pub struct OwnCommand {
    pub words: Vec<String>,
    /// The current folder, if none.
    pub folder: Option<PathBuf>,
    pub is_sandboxed: bool,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Release(Arc<Installed>, Recipe),
    Endpoint(Endpoint),
    Command(OwnCommand),
    Module(PathBuf),
}

enum Runner {
    Sandbox(Job),
    Wasi(wasi::Order),
    Host,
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
    pub withheld: Vec<String>,
    runs: Arc<AtomicU64>,
}

impl<'e> Server<'e> {
    pub(crate) fn new(engine: &'e Engine, kind: Kind, target: &Target, launch: &Launch) -> Self {
        Self {
            engine,
            kind,
            launch: launch.clone(),
            secrets: Secrets::of(target, launch),
            settle: engine.settings.settle,
            withheld: Vec::new(),
            runs: Arc::default(),
        }
    }

    pub fn endpoint(engine: &'e Engine, client: Client, url: &Url, launch: &Launch) -> Self {
        let endpoint = Endpoint { client, url: url.clone(), headers: launch.headers.clone() };
        Self::new(engine, Kind::Endpoint(endpoint), &Target::Hosted(url.clone()), launch)
    }

    pub fn command(engine: &'e Engine, command: OwnCommand, launch: &Launch) -> Self {
        let target = Target::Command(command.words.clone());
        Self::new(engine, Kind::Command(command), &target, launch)
    }

    pub fn module(engine: &'e Engine, path: &Path, launch: &Launch) -> Self {
        Self::new(engine, Kind::Module(path.into()), &Target::Wasm(path.into()), launch)
    }

    /// Only such a server may be sent calls that could change something.
    pub fn is_sandboxed(&self) -> bool {
        matches!(self.kind, Kind::Release(..) | Kind::Module(_) | Kind::Command(OwnCommand { is_sandboxed: true, .. }))
    }

    /// Starts or contacts the server, and lists its tools.
    pub async fn connect(&self) -> Outcome<Connection> {
        let mut opened = self.open(Opening::Initialize).await?;
        // A package's recipe records this; a command has none.
        if matches!(self.kind, Kind::Command(_) | Kind::Module(_))
            && opened.as_ref().is_err_and(|failure| failure.stderr.contains("initialize"))
        {
            opened = self.open(Opening::Discover).await?.or(opened);
        }
        Ok(opened.map_err(|failure| self.presentable(failure)))
    }

    pub(crate) fn presentable(&self, failure: Failure) -> Failure {
        cleaned(diagnosed(failure), &self.secrets)
    }

    /// The failure is as the server gave it, secrets and all.
    pub(crate) async fn open(&self, opening: Opening) -> Outcome<Connection> {
        let opening = self.recipe().map_or(opening, Recipe::opening);
        let mut took = Duration::ZERO;
        match self.open_once(opening, &mut took).await? {
            // It was so slow that it was sent the second greeting too, which some servers exit on.
            Err(failure)
                if opening == Opening::Initialize && failure.reason == Reason::StartFailed && took > SILENCE =>
            {
                self.open_once(Opening::InitializeAlone, &mut took).await
            }
            opened => Ok(opened),
        }
    }

    async fn open_once(&self, opening: Opening, took: &mut Duration) -> Outcome<Connection> {
        let first_id = 1 + IDS_PER_RUN * self.runs.fetch_add(1, Ordering::Relaxed);
        let time = self.engine.settings.limits.time;
        let limits = Limits { time: time + LONGEST_STAY, ..self.engine.settings.limits };
        let mut path = None;
        let runner = match &self.kind {
            Kind::Endpoint(endpoint) => return Ok(Connection::to_endpoint(endpoint, first_id, time).await),
            Kind::Release(installed, recipe) => {
                path = recipe.path.as_deref();
                let job = self.release_job(installed, recipe, limits)?;
                match job.command.first().and_then(|program| installed.module(program)) {
                    Some(module) => {
                        Runner::Wasi(wasi::Order { module, arguments: job.command[1..].into(), env: job.env, limits })
                    }
                    None => Runner::Sandbox(job),
                }
            }
            Kind::Command(command) if command.is_sandboxed => Runner::Sandbox(self.command_job(command, limits).await?),
            Kind::Command(_) => Runner::Host,
            Kind::Module(module) => {
                let Launch { args: arguments, env, .. } = self.launch.clone();
                Runner::Wasi(wasi::Order { module: module.clone(), arguments, env, limits })
            }
        };
        let (_core, started) = match runner {
            Runner::Sandbox(job) => {
                let (sandbox, core) = (&self.engine.installer().await?.sandbox, self.engine.core().await);
                (core, Ok(Process::sandboxed(sandbox, &job, first_id).await?))
            }
            Runner::Wasi(_) if !self.engine.settings.runs_wasm => return Err(SandboxError::NoWasm.into()),
            Runner::Wasi(order) => (self.engine.core().await, Ok(Process::wasi(&order, first_id)?)),
            Runner::Host => (None, self.start_plainly(&self.kind, first_id)),
        };
        let approach = Approach { opening, path, headers: &self.launch.headers, first_id, time };
        let began = Instant::now();
        let opened = match started {
            Ok((process, session)) => Connection::to_process(process, session, approach).await,
            Err(failure) => Ok(Err(failure)),
        };
        *took = began.elapsed();
        opened
    }

    fn release_job(&self, installed: &Installed, recipe: &Recipe, limits: Limits) -> Result<Job, CaptureError> {
        let executable = installed.contents.executables.iter().find(|executable| executable.name == recipe.executable);
        let command = executable.map(|executable| executable.command.clone()).unwrap_or_default();
        let given = [&*recipe.args, &self.launch.args].concat();
        let arguments = if given.is_empty() { installed.default_arguments() } else { &given };
        let mut job = installed.job([&command, arguments].concat(), limits)?;
        job.env.extend(recipe.env.clone().into_iter().chain(self.launch.env.clone()));
        job.files.push(placeholder_file());
        Ok(job)
    }

    async fn command_job(&self, command: &OwnCommand, limits: Limits) -> Result<Job, CaptureError> {
        let mut job = Job::new(command.words.iter().chain(&self.launch.args), limits);
        job.folder = std::path::absolute(command.folder.as_deref().unwrap_or(".".as_ref()))?;
        if job.folder.parent().is_none() || job.folder == Path::new("/tmp") {
            let cause = "--sandbox shows the current folder, which cannot be / or /tmp; run it in the server's folder";
            return Err(SandboxError::Failed(cause.into()).into());
        }
        self.engine.installer().await?.runtimes.lend_to_command(&mut job).await;
        if !is_system_path(&job.folder) {
            job.mounts.insert(0, Mount::in_place(&job.folder));
        }
        job.reads_private_mounts = job.folder.metadata()?.permissions().mode() & 0o005 != 0o005;
        job.env.extend(self.launch.env.clone());
        Ok(job)
    }

    fn start_plainly(&self, kind: &Kind, first_id: u64) -> Result<(Process, driftless_mcp::Session), Failure> {
        let failed = |reason, detail: String| Failure::new(Phase::Start, reason, detail);
        let Kind::Command(OwnCommand { words, folder, .. }) = kind else {
            return Err(failed(Reason::StartFailed, "only the user's own command runs outside the sandbox".into()));
        };
        let mut command = Command::new(&words[0]);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command.args(&words[1..]).args(&self.launch.args).envs(&self.launch.env);
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
        Process::plain(&mut command, first_id).map_err(|error| {
            let reason =
                if error.kind() == std::io::ErrorKind::NotFound { Reason::NotFound } else { Reason::StartFailed };
            failed(reason, format!("{} cannot be run: {error}", words[0]))
        })
    }

    /// One more run. `quiet` is how long the list must stay as it is.
    pub async fn capture(&self, quiet: Duration) -> Outcome<Capture> {
        match self.connect().await? {
            Ok(connection) => self.finish(connection, quiet).await,
            Err(failure) => Ok(Err(failure)),
        }
    }

    pub(crate) async fn finish(&self, mut connection: Connection, quiet: Duration) -> Outcome<Capture> {
        // An endpoint was up before we came, so it has late tools only if it builds its list for each session.
        let is_settled = matches!(self.kind, Kind::Endpoint(_)) && !connection.session.may_change_its_list();
        let quiet = if is_settled { Duration::ZERO } else { quiet };
        let listed = match connection.session.settle(connection.contract.clone(), quiet).await {
            Ok(listed) => listed,
            Err(fault) => return Ok(Err(self.presentable(connection.failed(fault).await?))),
        };
        if listed.was_cut_short
            && let Some(failure) = connection.passed_limit().await?
        {
            return Ok(Err(failure));
        }
        let shown = |text: &str| safe_excerpt(&self.secrets.scrub(text), 100);
        let capture = Capture {
            contract: self.secrets.scrub_contract(listed.contract),
            grew: listed.grew,
            was_cut_short: listed.was_cut_short,
            protocol_version: connection.session.protocol_version().map(shown),
            server_version: connection.session.server_version().map(shown),
        };
        connection.close().await;
        Ok(Ok(capture))
    }
}

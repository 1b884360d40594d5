//! A server that has answered, and the findings for the ways in which one does not.

use std::time::Duration;

use driftless_capture::{Connection, Engine, Outcome};
use driftless_contract::text::safe_excerpt;
use driftless_contract::{Contract, Failure, Phase, Reason, Surface};
use driftless_diff::{Finding, Rule, Severity, rules};
use driftless_mcp::{Fault, Session};
use driftless_report::check::ServerReport;
use tokio::time::timeout;

use crate::LaunchRecipe;

const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Copy)]
pub struct Connector<'e> {
    pub engine: &'e Engine,
    /// A server's own log can hold secrets that we know nothing of, so it is shown only when asked for.
    pub shows_stderr: bool,
}

/// Dropping it ends the server's process.
pub struct ConnectedServer<'e> {
    pub recipe: LaunchRecipe<'e>,
    /// As the client shows it to a model, and without secrets.
    pub contract: Contract,
    /// Not recorded until it is asked for.
    pub(crate) surface: Surface,
    connection: Connection,
}

impl<'e> Connector<'e> {
    /// How long a list must stay as it is before it is believed.
    pub fn settle_time(self) -> Duration {
        self.engine.settings.settle
    }

    pub(crate) fn answer_timeout(self) -> Duration {
        self.engine.settings.limits.time
    }

    /// Whatever keeps it from answering goes into the report.
    pub async fn connect(self, recipe: LaunchRecipe<'e>, report: &mut ServerReport) -> Option<ConnectedServer<'e>> {
        match ConnectedServer::start(&recipe).await {
            Ok(Ok(server)) => {
                report.latency_ms.get_or_insert(server.start_time().as_millis() as u64);
                return Some(server);
            }
            Ok(Err(failure)) => self.report_failure(&failure, &recipe, report),
            Err(error) => report.problems.push(Finding::about_server(&rules::OWN_FAULT, error.to_string())),
        }
        None
    }

    /// Closes a server, and starts or reaches it anew.
    pub(crate) async fn reconnect(
        self,
        server: ConnectedServer<'e>,
        report: &mut ServerReport,
    ) -> Option<ConnectedServer<'e>> {
        server.connection.close().await;
        self.connect(server.recipe, report).await
    }

    pub(crate) fn report_fault(self, fault: &Fault, recipe: &LaunchRecipe, report: &mut ServerReport) {
        let detail = recipe.server.secrets.scrub(&fault.to_string());
        self.report_failure(&Failure::new(Phase::List, fault.reason(), detail), recipe, report);
    }

    fn report_failure(self, failure: &Failure, recipe: &LaunchRecipe, report: &mut ServerReport) {
        let (rule, advice) = diagnose(failure, recipe, &report.name);
        let mut sentences = vec![failure.detail.as_str(), advice.trim_end_matches('.')];
        sentences.retain(|sentence| !sentence.is_empty());
        let mut problem = Finding::about_server(rule, sentences.join(". ")).with_severity(Severity::Breaking);
        if self.shows_stderr {
            report.stderr = failure.stderr.clone();
        } else if !failure.stderr.is_empty() {
            problem.message += ". --show-stderr prints its last words";
        }
        report.problems.push(problem);
    }
}

impl<'e> ConnectedServer<'e> {
    pub(crate) async fn start(recipe: &LaunchRecipe<'e>) -> Outcome<Self> {
        Ok(recipe.server.connect().await?.map(|connection| {
            let contract = recipe.view().visible(&connection.contract);
            Self { recipe: recipe.clone(), contract, surface: Surface::default(), connection }
        }))
    }

    /// Lists what it offers beside its tools, as far as an `earlier` surface recorded that.
    pub(crate) async fn read_surface(&mut self, earlier: Option<&Surface>) {
        if earlier.is_none_or(Surface::is_recorded) {
            let surface = self.recipe.server.surface(&mut self.connection, earlier).await;
            self.surface = self.recipe.view().portable(surface);
        }
    }

    /// With the tools that the client hides, since it has to read those too.
    pub(crate) fn whole_list(&self) -> Contract {
        self.recipe.server.secrets.scrub_contract(self.connection.contract.clone())
    }

    pub(crate) fn start_time(&self) -> Duration {
        self.connection.start_time
    }

    pub(crate) fn has_noise_on_stdout(&self) -> bool {
        self.connection.has_noise_on_stdout()
    }

    pub(crate) fn answers_on_a_port(&self) -> bool {
        self.connection.answers_on_a_port()
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.connection.session
    }

    /// Waits for tools that arrive late, and says whether any did.
    pub async fn settle(&mut self, time: Duration) -> bool {
        let Connection { session, contract, .. } = &mut self.connection;
        let is_fixed = self.recipe.is_remote && !session.may_change_its_list();
        let time = if is_fixed { Duration::ZERO } else { time };
        // The list in hand is whole, whatever happens to the server now.
        let Ok(listed) = session.settle(contract.clone(), time).await else { return false };
        self.set_contract(listed.contract);
        listed.grew
    }

    pub(crate) async fn list_again(&mut self, time_limit: Duration) -> Result<(), Fault> {
        let listed = timeout(time_limit, self.session().list_tools()).await.unwrap_or(Err(Fault::TimedOut))?;
        self.set_contract(listed);
        Ok(())
    }

    fn set_contract(&mut self, listed: Contract) {
        self.contract = self.recipe.view().visible(&listed);
        self.connection.contract = listed;
    }

    /// Asks for list-changed notices. False when none can come.
    pub async fn subscribe(&mut self) -> bool {
        if !self.session().may_change_its_list() {
            // A process may send them without having said that it would.
            return !self.recipe.is_remote;
        }
        matches!(timeout(SUBSCRIBE_TIMEOUT, self.session().subscribe()).await, Ok(Ok(())))
    }

    /// False when the connection ends first.
    pub async fn wait_for_list_change(&mut self) -> bool {
        self.session().list_change().await.is_ok()
    }

    pub async fn close(self) {
        self.connection.close().await;
    }

    pub(crate) fn protocol_version(&self) -> Option<String> {
        self.connection.session.protocol_version().map(|version| self.shown(version))
    }

    pub fn describe(&self, report: &mut ServerReport) {
        let session = &self.connection.session;
        report.tools = Some(self.contract.tools().count());
        report.tokens = Some(estimated_tokens(&self.contract));
        report.hash = Some(self.contract.hash().clone());
        report.server_version = session.server_version().map(|version| self.shown(version));
        report.clock_skew_seconds = session.clock_skew().filter(|_| self.recipe.is_remote);
    }

    fn shown(&self, text: &str) -> String {
        safe_excerpt(&self.recipe.server.secrets.scrub(text), 100)
    }
}

/// Over the three fields that a model is sent.
fn estimated_tokens(contract: &Contract) -> usize {
    let fields = contract.values().flat_map(|tool| ["name", "description", "inputSchema"].map(|key| tool.get(key)));
    let bytes: usize = fields.flatten().map(|field| field.to_string().len()).sum();
    bytes.div_ceil(BYTES_PER_TOKEN)
}

fn http_status(failure: &Failure) -> Option<u16> {
    failure.detail.strip_prefix("the server answered with HTTP ")?.get(..3)?.parse().ok()
}

/// The rule, and what the user can do.
fn diagnose(failure: &Failure, recipe: &LaunchRecipe, name: &str) -> (&'static Rule, String) {
    let login = format!("run `driftless login {}`", shell_words::quote(name));
    if let Some(advice) = recipe.advice_on_scope(&failure.detail, name) {
        return (&rules::SIGN_IN_REQUIRED, advice);
    }
    match (http_status(failure), failure.reason) {
        (Some(401), _) if recipe.token.is_some() => {
            (&rules::SIGN_IN_EXPIRED, format!("The sign-in has expired; {login}"))
        }
        (Some(401), _) => {
            (&rules::SIGN_IN_REQUIRED, format!("The sign-in is missing or has expired; renew its token, or {login}"))
        }
        (Some(402 | 403), _) => (&rules::FORBIDDEN, "This account may not use the server".into()),
        (Some(410), _) => (&rules::RETIRED, "The endpoint is retired; ask its owner for the new address".into()),
        (_, Reason::Timeout) => (&rules::TIMEOUT, "--timeout gives it longer".into()),
        (_, Reason::LimitExceeded) => (&rules::LIMIT_EXCEEDED, String::new()),
        (_, Reason::NotFound) => (&rules::NOT_FOUND, failure.reason.advice().into()),
        (_, Reason::Unreachable) if recipe.is_remote => (&rules::UNREACHABLE, failure.reason.advice().into()),
        (_, Reason::ProtocolError) => (&rules::PROTOCOL_ERROR, failure.reason.advice().into()),
        (_, Reason::AuthRequired) if recipe.is_remote => {
            (&rules::SIGN_IN_REQUIRED, format!("Give it a header, or {login}"))
        }
        (_, Reason::AuthRequired) => (&rules::SIGN_IN_REQUIRED, "It asks for a sign-in".into()),
        (_, Reason::NeedsConfig) => (&rules::CRASHED, "It seems to lack an argument or a variable".into()),
        _ => (&rules::CRASHED, String::new()),
    }
}

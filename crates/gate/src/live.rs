//! A server that has answered, and the names for the ways in which one does not.

use std::time::Duration;

use driftless_capture::Connection;
use driftless_contract::text::safe_excerpt;
use driftless_contract::{Contract, Failure, Phase, Reason};
use driftless_mcp::Fault;
use driftless_report::check::{Level, Problem, ServerReport};
use tokio::time::{Instant, timeout};

use crate::{Entry, Gate, Way};

/// Dropping it ends the server's process.
pub struct Live<'e> {
    pub(crate) way: Way<'e>,
    pub(crate) connection: Connection,
    /// As the client shows it to a model, and without secrets.
    pub contract: Contract,
}

impl Way<'_> {
    pub fn visible(&self, contract: &Contract) -> Contract {
        self.server.secrets.scrub_contract(self.filter.apply(contract))
    }
}

impl Live<'_> {
    /// Waits for tools that arrive late, and says whether any did.
    pub(crate) async fn settle(&mut self, quiet: Duration) -> bool {
        let Connection { session, contract, .. } = &mut self.connection;
        let quiet = if self.way.url.is_some() && !session.may_change_its_list() { Duration::ZERO } else { quiet };
        // The list in hand is whole, whatever happens to the server now.
        let Ok(listed) = session.settle(contract.clone(), quiet).await else { return false };
        (self.contract, *contract) = (self.way.visible(&listed.contract), listed.contract);
        listed.grew
    }

    pub(crate) async fn list_again(&mut self, patience: Duration) -> Result<(), Fault> {
        let listed = timeout(patience, self.connection.session.list_tools()).await.unwrap_or(Err(Fault::TimedOut))?;
        (self.contract, self.connection.contract) = (self.way.visible(&listed), listed);
        Ok(())
    }

    /// Asks for list-changed notices. False when none can come.
    pub async fn subscribe(&mut self) -> bool {
        let session = &mut self.connection.session;
        // A process may send them without having said that it would.
        let may_come = self.way.url.is_none() || session.may_change_its_list();
        may_come
            && (!session.may_change_its_list()
                || matches!(timeout(Duration::from_secs(10), session.subscribe()).await, Ok(Ok(()))))
    }

    /// Waits for a list-changed notice. False when the connection ends first.
    pub async fn list_change(&mut self) -> bool {
        self.connection.session.list_change().await.is_ok()
    }

    pub async fn close(self) {
        self.connection.close().await;
    }

    pub(crate) fn shown(&self, text: Option<&str>) -> Option<String> {
        text.map(|text| safe_excerpt(&self.way.server.secrets.scrub(text), 100))
    }

    pub(crate) fn describe(&self, report: &mut ServerReport) {
        report.tools = Some(self.contract.tools().count());
        report.tokens = Some(tokens(&self.contract));
        report.hash = Some(self.contract.hash().clone());
        report.server_version = self.shown(self.connection.session.server_version());
        report.clock_skew_seconds = self.connection.session.clock_skew().filter(|_| self.way.url.is_some());
    }
}

/// At four bytes a token, over the three fields that a model is sent.
fn tokens(contract: &Contract) -> usize {
    let fields =
        contract.entries().iter().flat_map(|tool| ["name", "description", "inputSchema"].map(|key| tool.get(key)));
    fields.flatten().map(|field| field.to_string().len()).sum::<usize>().div_ceil(4)
}

fn http_status(failure: &Failure) -> Option<u16> {
    failure.detail.strip_prefix("the server answered with HTTP ")?.get(..3)?.parse().ok()
}

fn problem_of(failure: &Failure, way: &Way, name: &str) -> Problem {
    let login = format!("run `driftless login {}`", shell_words::quote(name));
    let (rule, advice) = match (http_status(failure), failure.reason) {
        (Some(401), _) if way.token.is_some() => ("sign-in-expired", format!("The sign-in has expired; {login}")),
        (Some(401), _) => {
            ("sign-in-required", format!("The sign-in is missing or has expired; renew its token, or {login}"))
        }
        (Some(402 | 403), _) => ("forbidden", "This account may not use the server".into()),
        (Some(410), _) => ("retired", "The endpoint is retired; ask its owner for the new address".into()),
        (_, Reason::Timeout) => ("timeout", "--timeout gives it longer".into()),
        (_, Reason::LimitExceeded) => ("limit-exceeded", String::new()),
        (_, Reason::NotFound) => ("not-found", failure.reason.advice().into()),
        (_, Reason::Unreachable) if way.url.is_some() => ("unreachable", failure.reason.advice().into()),
        (_, Reason::ProtocolError) => ("protocol-error", failure.reason.advice().into()),
        (_, Reason::AuthRequired) => ("sign-in-required", "It asks for a sign-in".into()),
        (_, Reason::NeedsConfig) => ("crashed", "It seems to lack an argument or a variable".into()),
        _ => ("crashed", String::new()),
    };
    let sentences = [&failure.detail, advice.trim_end_matches('.')];
    Problem::failure(rule, sentences.into_iter().filter(|sentence| !sentence.is_empty()).collect::<Vec<_>>().join(". "))
}

impl<'e> Gate<'e> {
    /// Whatever keeps it from answering goes into the report.
    pub(crate) async fn open(&self, entry: &Entry, report: &mut ServerReport) -> Option<Live<'e>> {
        let way = self.way(entry, None, &mut report.problems).await;
        let way = way.map_err(|problem| report.problems.push(problem)).ok()?;
        report.problems.extend(self.unpinned(&way, entry).await);
        let token = way.token.clone();
        let live = self.connect(way, report).await;
        // A server can end a token before its time.
        if report.outcome() == "sign-in-expired"
            && let Ok(way) = self.way(entry, token.as_deref(), &mut Vec::new()).await
            && way.token != token
        {
            report.problems.pop();
            return self.connect(way, report).await;
        }
        live
    }

    pub async fn connect(&self, way: Way<'e>, report: &mut ServerReport) -> Option<Live<'e>> {
        let start = Instant::now();
        match way.server.connect().await {
            Ok(Ok(connection)) => {
                report.latency_ms.get_or_insert(start.elapsed().as_millis() as u64);
                return Some(Live { contract: way.visible(&connection.contract), way, connection });
            }
            Ok(Err(failure)) => self.note_failure(&failure, &way, report),
            Err(error) => report.problems.push(Problem::new(Level::Unknown, "own-fault", error.to_string())),
        }
        None
    }

    pub(crate) fn note_fault(&self, fault: &Fault, way: &Way, report: &mut ServerReport) {
        let failure = Failure::new(Phase::List, fault.reason(), way.server.secrets.scrub(&fault.to_string()));
        self.note_failure(&failure, way, report);
    }

    /// A server's own log can hold secrets that we know nothing of, so it is shown only when asked for.
    fn note_failure(&self, failure: &Failure, way: &Way, report: &mut ServerReport) {
        let mut problem = problem_of(failure, way, &report.name);
        if self.shows_stderr {
            report.stderr = failure.stderr.clone();
        } else if !failure.stderr.is_empty() {
            problem.message += ". --show-stderr prints its last words";
        }
        report.problems.push(problem);
    }

    async fn unpinned(&self, way: &Way<'_>, entry: &Entry) -> Option<Problem> {
        let runner = way.runner.as_ref().filter(|runner| runner.version.is_none())?;
        let catalog = match self.looks_up_versions {
            true => self.engine.catalog(&runner.package).await.ok(),
            false => None,
        };
        let line = runner.pinned_line(catalog.as_ref().map_or("VERSION", |catalog| &catalog.latest.version));
        Some(Problem::warning(
            "unpinned",
            format!("{}: it runs whichever release is newest; pin it: {line}", entry.place),
        ))
    }
}

//! A server that has been greeted and has listed its tools, and the reasons why one did not get that far.

use std::time::Duration;

use driftless_contract::{Contract, Failure, Phase, Reason};
use driftless_mcp::{Endpoint, Fault, Opening, Session, connect_http};
use driftless_net::Client;
use driftless_net::header::HeaderMap;
use driftless_sandbox::{Exit, Limit, Listener};
use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use crate::process::Process;
use crate::{CaptureError, Outcome};

/// Lets a server that speaks both ways answer on its standard streams, so that it is always captured the same way.
const HEAD_START: Duration = Duration::from_millis(300);
/// How long a process that has closed its output gets to exit, or to listen on a port.
const LAST_BREATH: Duration = Duration::from_secs(2);
const USUAL_PATHS: [&str; 3] = ["/mcp", "/sse", "/"];

/// Dropping it ends the server's process, if it has one.
pub struct Connection {
    pub session: Session,
    /// The first list, which late tools may still be missing from.
    pub contract: Contract,
    process: Option<Process>,
    /// An HTTP server may exit when its standard input closes.
    _stdio: Option<Session>,
}

pub(crate) struct Approach<'a> {
    pub opening: Opening,
    /// Tried before the usual paths, if the process listens on a port.
    pub path: Option<&'a str>,
    pub headers: &'a HeaderMap,
    pub first_id: u64,
    pub time: Duration,
}

enum Trouble {
    Fault(Fault),
    Exit(Exit),
}

impl Connection {
    pub(crate) async fn to_endpoint(endpoint: &Endpoint, first_id: u64, time: Duration) -> Result<Self, Failure> {
        let deadline = Instant::now() + time;
        let greeted = timeout_at(deadline, connect_http(endpoint, first_id)).await.unwrap_or(Err(Fault::TimedOut));
        let mut session = greeted.map_err(|fault| failure_of(Phase::Start, &fault))?;
        match timeout_at(deadline, session.list_tools()).await.unwrap_or(Err(Fault::TimedOut)) {
            Ok(contract) => Ok(Self { session, contract, process: None, _stdio: None }),
            Err(fault) => {
                session.close().await;
                Err(failure_of(Phase::List, &fault))
            }
        }
    }

    pub(crate) async fn to_process(mut process: Process, mut stdio: Session, approach: Approach<'_>) -> Outcome<Self> {
        let deadline = Instant::now() + approach.time;
        let (mut session, stdio) = match greet(&mut process, &mut stdio, &approach, deadline).await? {
            Ok(Some(http)) => (http, Some(stdio)),
            Ok(None) => (stdio, None),
            Err(trouble) => return explain(Phase::Start, trouble, Some(process)).await.map(Err),
        };
        match timeout_at(deadline, session.list_tools()).await.unwrap_or(Err(Fault::TimedOut)) {
            Ok(contract) => Ok(Ok(Self { session, contract, process: Some(process), _stdio: stdio })),
            Err(fault) => explain(Phase::List, Trouble::Fault(fault), Some(process)).await.map(Err),
        }
    }

    pub(crate) async fn failed(self, fault: Fault) -> Result<Failure, CaptureError> {
        explain(Phase::List, Trouble::Fault(fault), self.process).await
    }

    /// For a server that has stopped answering: whether it was we who ended it.
    pub(crate) async fn passed_limit(&mut self) -> Result<Option<Failure>, CaptureError> {
        let Some(process) = &mut self.process else { return Ok(None) };
        match timeout(LAST_BREATH, process.ended()).await.ok().transpose()? {
            Some(exit @ Exit::Over(..)) => explain(Phase::List, Trouble::Exit(exit), None).await.map(Some),
            _ => Ok(None),
        }
    }

    pub async fn close(self) {
        self.session.close().await;
    }
}

/// Greets over the standard streams and over each port that appears. Returns the HTTP session, if that is what answered.
async fn greet(
    process: &mut Process,
    stdio: &mut Session,
    approach: &Approach<'_>,
    mut deadline: Instant,
) -> Result<Result<Option<Session>, Trouble>, CaptureError> {
    let mut greeting = std::pin::pin!(stdio.greet(approach.opening));
    let mut knocks = FuturesUnordered::new();
    let (mut is_closed, mut http_fault) = (false, None);
    loop {
        tokio::select! {
            biased;
            greeted = &mut greeting, if !is_closed => match greeted {
                Ok(()) => return Ok(Ok(None)),
                Err(Fault::Closed) => (is_closed, deadline) = (true, deadline.min(Instant::now() + LAST_BREATH)),
                Err(fault) => return Ok(Err(Trouble::Fault(fault))),
            },
            Some(knocked) = knocks.next() => match knocked {
                Ok(session) => return Ok(Ok(Some(session))),
                Err(fault @ Fault::Status(..)) if fault.reason() == Reason::AuthRequired => http_fault = Some(fault),
                Err(_) => {}
            },
            event = process.next_listener() => match event? {
                Ok(listener) => knocks.push(knock(listener, approach)),
                // A server may answer and exit at once, and the news of its exit can overtake the answer.
                Err(_) if !is_closed && matches!(timeout(HEAD_START, &mut greeting).await, Ok(Ok(()))) => return Ok(Ok(None)),
                Err(exit) => return Ok(Err(Trouble::Exit(exit))),
            },
            () = sleep_until(deadline) => {
                let silence = if is_closed { Fault::Closed } else { Fault::TimedOut };
                return Ok(Err(Trouble::Fault(http_fault.unwrap_or(silence))));
            }
        }
    }
}

async fn knock(listener: Listener, approach: &Approach<'_>) -> Result<Session, Fault> {
    sleep(HEAD_START).await;
    let client = Client::over_socket(&listener.socket)?;
    let mut refusal = Fault::Closed;
    for path in approach.path.into_iter().chain(USUAL_PATHS) {
        let Ok(url) = format!("http://localhost:{}{path}", listener.port).parse() else { continue };
        let endpoint = Endpoint { client: client.clone(), url, headers: approach.headers.clone() };
        match timeout(approach.time / 3, connect_http(&endpoint, approach.first_id)).await {
            Ok(Ok(session)) => return Ok(session),
            Ok(Err(fault)) if refusal.reason() != Reason::AuthRequired => refusal = fault,
            _ => {}
        }
    }
    Err(refusal)
}

fn failure_of(phase: Phase, fault: &Fault) -> Failure {
    Failure::new(phase, fault.reason(), fault.to_string())
}

/// A closed connection is only the symptom, when the process has ended.
async fn explain(phase: Phase, mut trouble: Trouble, process: Option<Process>) -> Result<Failure, CaptureError> {
    let mut process = process;
    if let (Trouble::Fault(Fault::Closed | Fault::Net(_)), Some(process)) = (&trouble, &mut process)
        && let Ok(exit) = timeout(LAST_BREATH, process.ended()).await
    {
        trouble = Trouble::Exit(exit?);
    }
    let failure = match trouble {
        Trouble::Fault(fault) => failure_of(phase, &fault),
        Trouble::Exit(exit) => {
            let reason = match exit {
                Exit::Over(Limit::Time, _) => Reason::Timeout,
                Exit::Over(..) => Reason::LimitExceeded,
                _ => Reason::StartFailed,
            };
            Failure::new(phase, reason, format!("the server {exit} before it listed its tools"))
        }
    };
    Ok(match process {
        Some(process) => failure.with_stderr(process.last_words().await),
        None => failure,
    })
}

//! An observation: captures of separate runs, or the reason that there are none.

use std::pin::pin;
use std::time::Duration;

use driftless_contract::{Conditions, Contract, Dependencies, Failure, Front, Startup, Surface};
use futures::future::{Either, ready, select};
use tokio::time::sleep;

use crate::{Capture, CaptureError, Connection, Outcome, Recipe, Server};

pub(crate) const CAPTURES_PER_OBSERVATION: usize = 2;
/// A server that started once gets this many more tries at its second capture.
const MAX_TRIES: usize = 3;
/// What a server takes from the clock as it starts must differ between its runs, to be known as no promise.
const MIN_TIME_BETWEEN_RUNS: Duration = Duration::from_secs(1);

type Run = (Capture, Surface);

#[derive(Debug, Clone, Default)]
pub struct Observed {
    /// Two, or none.
    pub captures: Vec<Contract>,
    /// What both runs offered beside their tools.
    pub surface: Surface,
    /// Set for a release that could be installed.
    pub startup: Option<Startup>,
    pub failure: Option<Failure>,
    pub protocol_version: Option<String>,
    pub server_version: Option<String>,
    pub notes: Vec<String>,
    pub dependencies: Dependencies,
    pub recipe: Option<Recipe>,
    /// None for a server that we did not install.
    pub conditions: Option<Conditions>,
    /// Whether some tools arrived late, so that every capture has to wait for them.
    pub has_late_tools: bool,
}

impl Observed {
    /// The tools behind which the server keeps others that were not captured.
    pub fn front_only(&self) -> Option<Front> {
        Front::left_closed(self.captures.first()?, self.conditions.as_ref())
    }
}

impl From<Failure> for Observed {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

impl Server<'_> {
    pub async fn observe(&self) -> Result<Observed, CaptureError> {
        match self.connect().await? {
            Ok(connection) => self.observe_from(connection).await,
            Err(failure) => Ok(failure.into()),
        }
    }

    pub(crate) async fn observe_from(&self, connection: Connection) -> Result<Observed, CaptureError> {
        let ((first, surface), mut made_meanwhile) = match self.first_and_second_run(connection).await? {
            Ok(runs) => runs,
            Err(failure) => return Ok(failure.into()),
        };
        let mut observed = Observed {
            captures: vec![first.contract],
            surface,
            protocol_version: first.protocol_version,
            server_version: first.server_version,
            has_late_tools: first.grew,
            conditions: self.conditions(),
            ..Observed::default()
        };
        let quiet = if first.grew { self.settle } else { Duration::ZERO };
        for _ in 0..MAX_TRIES {
            let second = match made_meanwhile.take() {
                Some(second) => second,
                None => self.whole_run(self.connect().await?, quiet, Some(&observed.surface)).await?,
            };
            match second {
                Ok((capture, surface)) => {
                    observed.captures.push(capture.contract);
                    observed.surface = observed.surface.shared_with(&surface);
                }
                Err(failure) => observed.failure = Some(failure),
            }
            if observed.captures.len() == CAPTURES_PER_OBSERVATION {
                return Ok(Observed { failure: None, ..observed });
            }
        }
        Ok(Observed { captures: Vec::new(), surface: Surface::default(), ..observed })
    }

    /// Runs in the sandbox share nothing, so the second is made while the first waits for late tools.
    /// It is of no use if some came.
    async fn first_and_second_run(&self, connection: Connection) -> Outcome<(Run, Option<Result<Run, Failure>>)> {
        let first = pin!(self.whole_run(Ok(connection), self.settle, None));
        if !self.is_sandboxed() {
            return Ok(first.await?.map(|first| (first, None)));
        }
        let second = pin!(async {
            let end_of_wait = sleep(self.settle);
            sleep(self.settle.min(MIN_TIME_BETWEEN_RUNS)).await;
            self.engine.give_way_until(end_of_wait).await;
            self.whole_run(self.connect().await?, Duration::ZERO, None).await
        });
        let (first, second) = match select(first, second).await {
            Either::Left((first, second)) => (first?, Either::Left(second)),
            Either::Right((second, first)) => (first.await?, Either::Right(ready(second))),
        };
        Ok(match first {
            Ok(first) if first.0.grew => Ok((first, None)),
            Ok(first) => Ok((first, Some(second.await?))),
            Err(failure) => Err(failure),
        })
    }

    /// The tools come first, so that no other list can spoil them.
    async fn whole_run(
        &self,
        connected: Result<Connection, Failure>,
        quiet: Duration,
        earlier: Option<&Surface>,
    ) -> Outcome<Run> {
        let settled = match connected {
            Ok(connection) => self.settled(connection, quiet).await?,
            Err(failure) => Err(failure),
        };
        let (capture, mut connection) = match settled {
            Ok(settled) => settled,
            Err(failure) => return Ok(Err(failure)),
        };
        let surface = self.surface(&mut connection, earlier).await;
        connection.close().await;
        Ok(Ok((capture, surface)))
    }
}

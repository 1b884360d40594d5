//! One session: starts or reaches the server, joins it to the client, and ends both sides cleanly.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use driftless_gate::{Gate, GivenCommand, ListView, Locked, Upstream};
use driftless_mcp::HttpRelay;
use driftless_net::Client;
use driftless_net::header::HeaderMap;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::endpoint::read_endpoint;
use crate::lines::read_lines;
use crate::monitor::Monitor;
use crate::outlet::Outlet;
use crate::process::ServerProcess;
use crate::recorder::Recorder;
use crate::traffic::Traffic;
use crate::{Comparison, Log, ProxyError};

/// Once the client has gone: for the listing in hand, and the wait for a tool that seems lost.
const LAST_LISTING_TIMEOUT: Duration = Duration::from_secs(5);
/// For a server to end by itself, and for the last messages to reach the client.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A child of a dead server may hold its output open.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);
const SAVE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Proxy<'a, 'e> {
    pub gate: &'a Gate<'e>,
    pub lockfile: &'a Path,
    pub locked: Arc<Locked>,
    pub label: &'a str,
    pub given: Option<GivenCommand>,
    pub is_enforced: bool,
    pub records: bool,
    pub log: Log,
}

/// Saves the record when it is dropped, which also covers a signal.
struct OpenSession(Arc<Traffic>);

impl Drop for OpenSession {
    fn drop(&mut self) {
        self.0.recorder.iter().for_each(Recorder::save);
    }
}

impl Proxy<'_, '_> {
    /// Serves the client on the standard streams until it closes them.
    pub async fn run(&self, comparisons: mpsc::UnboundedSender<Comparison>) -> Result<(), ProxyError> {
        let (upstream, view) = self.gate.upstream(&self.locked, self.given.as_ref()).await?;
        let Self { gate, lockfile, label, is_enforced, log, .. } = *self;
        let locked = self.locked.clone();
        let monitor =
            Monitor { gate, lockfile, locked, label, view: &view, is_enforced, relay: None, comparisons, log };
        match upstream {
            Upstream::Process(command) => self.with_process(command, monitor).await,
            Upstream::Endpoint { url, headers } => self.with_endpoint(url, headers, &view, monitor).await,
        }
    }

    async fn with_process(&self, command: Command, monitor: Monitor<'_, '_>) -> Result<(), ProxyError> {
        let (mut process, input, output) = ServerProcess::start(command)?;
        let session = self.open(Outlet::to_stream(input), &monitor)?;
        let traffic = session.0.clone();
        let mut end_of_output = read_lines(output, move |line| traffic.take_line_from_server(line));
        let mut exit = process.exit();
        let server_end = async {
            let end = tokio::select! {
                end = &mut end_of_output => {
                    let _ = timeout(LAST_OUTPUT_TIMEOUT, exit).await;
                    end.ok()
                }
                _ = &mut exit => timeout(LAST_OUTPUT_TIMEOUT, end_of_output).await.ok().and_then(Result::ok),
            };
            end.and_then(Result::err).unwrap_or_else(|| "ended".to_owned())
        };
        let outcome = session.serve(monitor, server_end).await;
        let status = process.stop().map(|status| format!(" ({status})")).unwrap_or_default();
        session.close(outcome.map_err(|why| why + &status)).await
    }

    async fn with_endpoint(
        &self,
        url: Url,
        mut headers: HeaderMap,
        view: &ListView,
        monitor: Monitor<'_, '_>,
    ) -> Result<(), ProxyError> {
        let client = Client::without_read_timeout().map_err(|error| ProxyError::Ended(error.to_string()))?;
        let (relay, incoming) = HttpRelay::new(&client, url, headers.clone());
        let (outgoing, to_send) = mpsc::unbounded_channel();
        let session = self.open(Outlet::new(move |message| drop(outgoing.send(message))), &monitor)?;
        let monitor = Monitor { relay: Some(relay.clone()), ..monitor };
        let mut renewals = read_endpoint(incoming, session.0.clone(), view.clone(), self.label.to_owned());
        tokio::spawn(relay.run(to_send));
        let server_end = async {
            while let Some(renewal) = renewals.recv().await {
                if let Some(renewed) = self.gate.renewed_headers(&self.locked, &headers).await {
                    headers = renewed;
                    let _ = renewal.send(headers.clone());
                }
            }
            "closed its stream".to_owned()
        };
        let outcome = session.serve(monitor, server_end).await;
        session.close(outcome).await
    }

    fn open(&self, to_server: Outlet, monitor: &Monitor) -> Result<OpenSession, ProxyError> {
        // The standard handle would write a long line in two pieces.
        let output =
            std::io::stdout().as_fd().try_clone_to_owned().map_err(|error| ProxyError::Ended(error.to_string()))?;
        let to_client = Outlet::to_stream(File::from(output));
        let recorder = self.records.then(|| Recorder::new(self.lockfile.to_owned(), self.log));
        Ok(OpenSession(Traffic::new(to_client, to_server, monitor.policy_by(self.gate), recorder, self.log)))
    }
}

impl OpenSession {
    /// Until one side ends. The error says what the server did.
    async fn serve(&self, monitor: Monitor<'_, '_>, server_end: impl Future<Output = String>) -> Result<(), String> {
        let traffic = self.0.clone();
        let log = monitor.log;
        let end_of_input = read_lines(std::io::stdin(), move |line| traffic.take_line_from_client(line));
        let (client_state, has_client) = watch::channel(true);
        let after_the_client = async {
            if let Ok(Err(why)) = end_of_input.await {
                log(&format!("the client {why}"));
            }
            client_state.send_replace(false);
            sleep(LAST_LISTING_TIMEOUT).await;
        };
        tokio::pin!(server_end);
        tokio::select! {
            () = after_the_client => {}
            () = monitor.run(&self.0, has_client) => {}
            () = self.keep_saving() => {}
            why = &mut server_end => return if *client_state.borrow() { Err(why) } else { Ok(()) },
        }
        let _ = timeout(CLOSE_TIMEOUT, self.0.to_server.close()).await;
        let _ = timeout(CLOSE_TIMEOUT, server_end).await;
        Ok(())
    }

    async fn keep_saving(&self) {
        while let Some(recorder) = &self.0.recorder {
            sleep(SAVE_INTERVAL).await;
            recorder.save();
        }
        std::future::pending().await
    }

    async fn close(self, outcome: Result<(), String>) -> Result<(), ProxyError> {
        let outcome = outcome.map_err(|why| format!("the server {why}"));
        self.0.fail_open_requests(outcome.as_ref().err().map_or("the session is closed", String::as_str));
        let _ = timeout(CLOSE_TIMEOUT, self.0.to_client.close()).await;
        outcome.map_err(ProxyError::Ended)
    }
}

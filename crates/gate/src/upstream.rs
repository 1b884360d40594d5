//! The locked server that a proxy stands in front of.

use std::path::PathBuf;
use std::process::Command;

use driftless_clients::launch::{self, Process};
use driftless_contract::Contract;
use driftless_diff::Finding;
use driftless_diff::adapter::Adapter;
use driftless_net::header::{AUTHORIZATION, HeaderMap};
use driftless_report::check::ServerReport;
use url::Url;

use crate::{Gate, GateError, ListView, Lock, Locked};

/// Any value here may be a secret, so this has no `Debug`.
pub enum Upstream {
    Process(Command),
    Endpoint { url: Url, headers: HeaderMap },
}

/// The server's command, as the client has passed it to the proxy.
pub struct GivenCommand {
    pub words: Vec<String>,
    /// Where the client started the proxy.
    pub folder: PathBuf,
}

fn as_error(problem: &Finding) -> GateError {
    GateError::Input(problem.message.clone())
}

impl Gate<'_> {
    /// Of two clients' servers of one name, the one whose file was read.
    pub fn one_locked<'l>(&self, lock: &'l Lock, name: &str) -> Result<&'l Locked, GateError> {
        let named = lock.chosen(&[name.to_owned()])?;
        let is_configured = |locked: &&Locked| self.entry_for(locked).is_some_and(|entry| locked.is_for(entry));
        match (&named[..], &Vec::from_iter(named.iter().copied().filter(is_configured))[..]) {
            ([only], _) | (_, [only]) => Ok(only),
            _ => {
                let labels = Vec::from_iter(named.iter().map(|locked| format!("`{}`", lock.label(locked))));
                Err(GateError::Input(format!("several clients have such a server; say {}", labels.join(" or "))))
            }
        }
    }

    pub async fn upstream(
        &self,
        locked: &Locked,
        given: Option<&GivenCommand>,
    ) -> Result<(Upstream, ListView), GateError> {
        self.upstream_without(None, locked, given).await
    }

    /// For an endpoint that has refused these headers: with a renewed token, and what its helper prints now.
    pub async fn renewed_headers(&self, locked: &Locked, refused: &HeaderMap) -> Option<HeaderMap> {
        let token = refused.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        match self.upstream_without(token, locked, None).await {
            Ok((Upstream::Endpoint { headers, .. }, _)) => Some(headers),
            _ => None,
        }
    }

    async fn upstream_without(
        &self,
        refused_token: Option<&str>,
        locked: &Locked,
        given: Option<&GivenCommand>,
    ) -> Result<(Upstream, ListView), GateError> {
        // A client that has started the proxy from an entry has shown that it uses that one.
        let started = self.entry_for(locked).filter(|entry| entry.is_proxied && entry.is_from_named_file);
        let entry = match started {
            Some(entry) => &entry.as_its_client_expanded_it(),
            None => self.entry_in_force(locked).map_err(|problem| as_error(&problem))?,
        };
        let recipe = match given {
            None => self.recipe(entry, Some(locked), refused_token, &mut Vec::new()).await,
            Some(GivenCommand { words, folder }) => {
                let definition = self.approved_definition(entry).map_err(|problem| as_error(&problem))?;
                let prepared = launch::as_given(entry, &definition, &self.places, words, folder);
                self.recipe_of_launch(entry, Some(locked), definition, prepared, None).await
            }
        };
        let recipe = recipe.map_err(|problem| as_error(&problem))?;
        let endpoint = recipe.server.address().map(|(url, headers)| Upstream::Endpoint { url, headers });
        let upstream = endpoint.or_else(|| recipe.process.as_deref().map(command_of).map(Upstream::Process));
        Ok((upstream.ok_or_else(|| GateError::Input("its entry names no server".into()))?, recipe.view()))
    }

    /// Compares a list that a proxy has seen. Also returns the adapters that are in force for it.
    pub fn judge_list(&self, label: &str, locked: &Locked, listed: &Contract) -> (ServerReport, Vec<Adapter>) {
        let mut report = ServerReport::named(label);
        report.tools = Some(listed.tools().count());
        report.hash = Some(listed.hash().clone());
        self.compare_tools(locked, listed, &[], &mut report);
        let adapters = self.apply_adapters(locked, listed, true, &mut report);
        (report, adapters)
    }
}

fn command_of(process: &Process) -> Command {
    let mut command = Command::new(&process.words[0]);
    for name in &process.withheld_variables {
        command.env_remove(name);
    }
    command.args(&process.words[1..]).envs(process.client_variables.clone()).envs(&process.env);
    command.current_dir(&process.folder);
    command
}

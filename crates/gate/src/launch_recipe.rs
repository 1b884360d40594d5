//! All that is needed to start or reach one server again.

use std::path::Path;

use driftless_capture::Server;
use driftless_clients::launch::Process;
use driftless_clients::{Client, ToolFilter, environment};
use driftless_contract::Reason;
use driftless_contract::secrets::is_secret_name;
use driftless_mcp::{Fault, scope_asked_in};

use crate::ListView;
use crate::oauth::Token;

pub(crate) const PROJECT_FOLDER: &str = "/$PROJECT";
pub(crate) const HOME_FOLDER: &str = "/$HOME";
/// A shorter value is more likely a setting than a secret.
const MIN_SECRET_BYTES: usize = 12;

#[derive(Clone)]
pub struct LaunchRecipe<'e> {
    pub server: Server<'e>,
    /// Whether it is an endpoint, and not a process of ours.
    pub is_remote: bool,
    pub(crate) client: Option<Client>,
    /// Whether nothing shows that it is this client's.
    pub(crate) is_client_assumed: bool,
    /// What the lock says of it.
    pub(crate) source: String,
    /// Set for an entry that runs a command.
    pub(crate) process: Option<Box<Process>>,
    pub(crate) filter: ToolFilter,
    /// Folders that differ between checkouts, each with the name that stands for it in a lock.
    pub(crate) local_folders: Vec<(String, &'static str)>,
    /// The token from `login` that it sends.
    pub(crate) token: Option<Token>,
}

impl<'e> LaunchRecipe<'e> {
    /// For a server that no client configures.
    pub fn new(mut server: Server<'e>, is_remote: bool) -> Self {
        // A server inherits our variables, and may repeat them.
        for (name, value) in environment() {
            if is_secret_name(&name) && value.len() >= MIN_SECRET_BYTES && !Path::new(&value).exists() {
                server.secrets.add(&name, &value);
            }
        }
        let filter = ToolFilter::default();
        Self {
            server,
            is_remote,
            client: None,
            is_client_assumed: false,
            source: String::new(),
            process: None,
            filter,
            local_folders: Vec::new(),
            token: None,
        }
    }

    /// None unless this fault of a call is one that a new sign-in mends.
    pub(crate) fn advice_on_sign_in(&self, fault: &Fault, name: &str) -> Option<String> {
        let has_expired = self.token.is_some() && fault.reason() == Reason::AuthRequired;
        let sign_in_again = || format!("Sign in again: driftless login {}", shell_words::quote(name));
        self.advice_on_scope(&fault.to_string(), name).or_else(|| has_expired.then(sign_in_again))
    }

    /// None unless these words of a fault say that the sign-in lacks a scope.
    pub(crate) fn advice_on_scope(&self, detail: &str, name: &str) -> Option<String> {
        let scope = self.token.as_ref()?.scope_with(scope_asked_in(detail)?);
        Some(format!(
            "Sign in with it: driftless login {} --scope={}",
            shell_words::quote(name),
            shell_words::quote(&scope)
        ))
    }

    /// A lock may know a server by the launcher in front of it.
    pub(crate) fn has_source(&self, source: &str) -> bool {
        self.source == source
            || self.process.as_ref().is_some_and(|process| process.outer_sources.iter().any(|outer| outer == source))
    }

    pub(crate) fn view(&self) -> ListView {
        let secrets = self.server.secrets.clone();
        ListView { secrets, filter: self.filter.clone(), local_folders: self.local_folders.clone() }
    }
}

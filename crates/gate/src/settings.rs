//! `driftless.toml`: the tools that a team depends on, its own calls and adapters, and where alerts go.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use driftless_clients::{FileError, Places, Provider, TextFile};
use driftless_diff::adapter::Adapter;
use driftless_diff::{Finding, Ignore, Impact, rules};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::ApprovalRequest;

pub const SETTINGS_FILE: &str = "driftless.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The model APIs whose refusal fails a check.
    pub providers: Option<Vec<Provider>>,
    /// The mildest impact that fails, for each server that names none of its own.
    pub fail_on: Option<Impact>,
    pub servers: BTreeMap<String, ServerSettings>,
    pub watch: WatchSettings,
    pub alerts: Vec<AlertSettings>,
    #[serde(skip)]
    pub path: PathBuf,
    /// Whether its calls and alerts may be carried out.
    #[serde(skip)]
    pub is_trusted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// The tools that the team depends on; all of them, if none are named.
    pub tools: Option<Vec<String>>,
    /// Each as `RULE` or `RULE:TOOL`.
    pub ignore: Vec<String>,
    pub fail_on: Option<Impact>,
    pub calls: Vec<Call>,
    pub adapters: Vec<Adapter>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub tool: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub arguments: Map<String, Value>,
    /// A JSON Schema for the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_results: Option<usize>,
    /// A JSON Pointer to the list that is counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results_at: Option<String>,
    /// Values by JSON Pointer.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub equals: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_ms: Option<u64>,
    /// The read that must show this write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<Box<Call>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WatchSettings {
    pub every: Option<String>,
    pub heartbeat: Option<String>,
    /// What alerts call the project. The name of its folder, if none.
    pub project: Option<String>,
}

/// An address or a secret may hold `${VARIABLE}`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum AlertSettings {
    Webhook {
        url: String,
        secret: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_severity: Option<AlertSeverity>,
    },
    Slack {
        url: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_severity: Option<AlertSeverity>,
    },
    Discord {
        url: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_severity: Option<AlertSeverity>,
    },
    Command {
        command: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_severity: Option<AlertSeverity>,
    },
}

/// From the mildest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertSeverity {
    /// Changes that break nothing.
    #[default]
    Info,
    /// Incidents, and their ends.
    Alert,
}

impl AlertSettings {
    pub fn min_severity(&self) -> AlertSeverity {
        let (Self::Webhook { min_severity, .. }
        | Self::Slack { min_severity, .. }
        | Self::Discord { min_severity, .. }
        | Self::Command { min_severity, .. }) = self;
        min_severity.unwrap_or_default()
    }
}

impl Settings {
    /// A file that the user names is trusted. The project's own may be missing.
    pub fn read(places: &Places, named: Option<&Path>) -> Result<Self, FileError> {
        let path = places.folder.join(named.unwrap_or(SETTINGS_FILE.as_ref()));
        let file = match named {
            Some(named) => Some(TextFile::require(named)?),
            None => TextFile::read(&path)?,
        };
        let mut settings: Self = match file {
            Some(file) => file.toml()?,
            None => Self::default(),
        };
        settings.path = path;
        settings.is_trusted = named.is_some() || settings.is_approved(places);
        Ok(settings)
    }

    pub(crate) fn is_approved(&self, places: &Places) -> bool {
        self.approval_request(places).is_none_or(|request| request.is_approved())
    }

    /// None when the file asks for nothing to be run or sent.
    pub(crate) fn approval_request(&self, places: &Places) -> Option<ApprovalRequest> {
        let callers = self.servers.iter().filter(|(_, server)| !server.calls.is_empty());
        let calls: BTreeMap<_, _> = callers.map(|(name, server)| (name, &server.calls)).collect();
        let content = json!({"calls": calls, "alerts": self.alerts, "heartbeat": self.watch.heartbeat});
        let acts = !calls.is_empty() || !self.alerts.is_empty() || self.watch.heartbeat.is_some();
        acts.then(|| ApprovalRequest::new(places, &self.path, SETTINGS_FILE, places.shown(&self.path), content))
    }

    /// For `--fail-on`, which replaces what the file says.
    pub fn override_fail_on(&mut self, fail_on: Option<Impact>) {
        if fail_on.is_some() {
            self.fail_on = fail_on;
            self.servers.values_mut().for_each(|server| server.fail_on = None);
        }
    }

    /// Whether a difference is one that the team has not accepted.
    pub fn counts(&self, server: &str, finding: &Finding) -> bool {
        self.of(server).counts(finding) && !self.is_too_mild_to_fail(server, finding)
    }

    /// Whether it is a break that would count, but for `fail_on`.
    pub fn is_too_mild_to_fail(&self, server: &str, finding: &Finding) -> bool {
        self.of(server).counts(finding) && self.is_below_fail_on(server, finding)
    }

    pub(crate) fn is_below_fail_on(&self, server: &str, finding: &Finding) -> bool {
        let fail_on = self.of(server).fail_on.or(self.fail_on).unwrap_or(Impact::Edge);
        finding.known_impact().is_some_and(|impact| impact > fail_on)
    }

    pub fn of(&self, server: &str) -> &ServerSettings {
        static NONE: ServerSettings =
            ServerSettings { tools: None, ignore: Vec::new(), fail_on: None, calls: Vec::new(), adapters: Vec::new() };
        self.servers.get(server).unwrap_or(&NONE)
    }
}

impl ServerSettings {
    pub fn depends_on(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool))
    }

    pub fn ignores(&self, rule: &str, tool: &str) -> bool {
        rules::find(rule).is_some_and(|rule| self.covers(&Finding::new(rule, tool, "", "")))
    }

    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        self.ignore.iter().any(|entry| Ignore::of_any_rule(entry).is_ok_and(|entry| entry.covers(finding)))
    }

    fn counts(&self, finding: &Finding) -> bool {
        let is_news = finding.is(&rules::TOOL_ADDED);
        (is_news || self.depends_on(&finding.tool)) && !self.covers(finding)
    }

    /// A server that gave no list cannot be made to pass.
    pub fn accepts(&self, problem: &Finding) -> bool {
        let may_be_accepted = problem.severity.passes() || !problem.tool.is_empty();
        may_be_accepted && self.covers(problem)
    }
}

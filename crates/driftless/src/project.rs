//! What the commands for a team's own servers share: their options, approvals, and reports.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;
use driftless_capture::Engine;
use driftless_contract::text::printable;
use driftless_gate::{Configuration, Entry, Gate, Lock, Locked, Places, Provider, Request, SETTINGS_FILE, Settings};
use driftless_report::check::{CheckReport, Level};

use crate::options::{Format, Global};
use crate::output::{print, print_json, say};
use crate::places;
use crate::status::Status;

/// The files and folders in which clients look for a project's servers.
const CLIENT_NAMES: [&str; 5] = [".mcp.json", ".cursor", ".vscode", ".codex", ".gemini"];

#[derive(Args)]
pub struct ProjectOptions {
    /// Use only this client configuration, and trust it [default: those of every client, for this folder]
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// The lock
    #[arg(long, value_name = "FILE", default_value = "driftless.lock")]
    pub lockfile: PathBuf,
    /// Use this settings file, and trust it [default: driftless.toml]
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// Approve the project's entry of this name, or driftless.toml, as it stands now
    #[arg(long, value_name = "NAME")]
    approve: Vec<String>,
    /// Confine each server's command, with the current folder read-only and no network
    #[arg(long)]
    pub sandbox: bool,
    /// Print the last words of a server that fails. They may hold secrets that driftless knows nothing of
    #[arg(long)]
    show_stderr: bool,
}

#[derive(Args)]
pub struct Strictness {
    /// Also fail on a changed description or title, and on any warning about a changed tool
    #[arg(long)]
    strict: bool,
    /// Fail on a tool that this API rejects: anthropic, openai, openai-strict, gemini or gemini-openapi
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Provider::try_from(name.to_owned()))]
    provider: Vec<Provider>,
}

impl Strictness {
    pub fn apply(&self, gate: &mut Gate) {
        gate.is_strict = self.strict;
        if !self.provider.is_empty() {
            gate.settings.providers = Some(self.provider.clone());
        }
    }
}

pub fn own_places() -> anyhow::Result<Places> {
    let home = dirs::home_dir().context("there is no home folder; set HOME")?;
    let folder = std::env::current_dir().context("cannot find the current folder")?;
    let config = dirs::config_dir().unwrap_or(home.join(".config"));
    Ok(Places { folder, home, config, data: places::data_folder()? })
}

pub fn read_lock(path: &Path) -> anyhow::Result<Lock> {
    Lock::read(path, false)?.with_context(|| format!("there is no {}; make one with `driftless lock`", path.display()))
}

impl ProjectOptions {
    pub fn gate<'e>(&self, engine: &'e Engine) -> anyhow::Result<Gate<'e>> {
        let configuration = Configuration::find(&own_places()?, &self.config)?;
        for name in self.approve.iter().filter(|name| *name != SETTINGS_FILE) {
            let is_known = configuration.entries.iter().any(|entry| entry.answers_to(name));
            ensure!(is_known, "--approve names `{name}`, which no configuration has");
        }
        self.gate_of(engine, configuration)
    }

    pub fn gate_of<'e>(&self, engine: &'e Engine, configuration: Configuration) -> anyhow::Result<Gate<'e>> {
        let places = own_places()?;
        let mut settings = Settings::read(&places, self.settings.as_deref())?;
        // Whoever names the project's own configuration lets the project run commands already.
        // A file of another name may be the user's, copied into a stranger's folder.
        let is_the_projects = |entry: &Entry| {
            !entry.is_personal()
                && entry.file.iter().rev().take(2).any(|part| CLIENT_NAMES.iter().any(|name| part == *name))
                && entry
                    .file
                    .parent()
                    .and_then(|folder| folder.canonicalize().ok())
                    .is_some_and(|folder| folder.starts_with(&places.folder))
        };
        let entries = &configuration.entries;
        settings.is_trusted |=
            !entries.is_empty() && entries.iter().all(|entry| entry.is_named && is_the_projects(entry));
        let mut gate = Gate::new(engine, places, configuration, settings);
        (gate.is_sandboxed, gate.shows_stderr) = (self.sandbox, self.show_stderr);
        Ok(gate)
    }

    pub fn lock(&self) -> anyhow::Result<Lock> {
        read_lock(&self.lockfile)
    }

    /// Records the approvals that were given as options, and asks at a terminal for the others.
    /// To name a personal server as one to work on is to approve it.
    pub async fn seek_approval(&self, gate: &Gate<'_>, entries: &[&Entry], named: &[String]) -> anyhow::Result<()> {
        let active = entries.iter().copied().filter(|entry| entry.disabled_by.is_none());
        let waiting: Vec<_> =
            active.filter_map(|entry| Some((entry, Request::for_entry(&gate.places, entry)?))).collect();
        let given = || self.approve.iter().filter(|name| *name != SETTINGS_FILE);
        for name in given() {
            let mut meant = waiting.iter().map(|(entry, _)| entry).filter(|entry| entry.answers_to(name));
            if let Some(one) = meant.next()
                && let Some(other) = meant.find(|other| !other.is_spelt_like(one))
            {
                let (places, client) = (format!("{} and {}", one.place, other.place), one.client.id());
                bail!("{places} both have a `{name}`; say which you have read, as in --approve {client}:{name}");
            }
        }
        for (entry, request) in &waiting {
            let mut names = given().chain(named.iter().filter(|_| entry.is_personal()));
            decide(request, names.any(|name| entry.answers_to(name))).await?;
        }
        Ok(())
    }

    pub async fn seek_approval_of_settings(&self, gate: &mut Gate<'_>) -> anyhow::Result<()> {
        if let Some(request) = gate.settings.request(&gate.places).filter(|_| !gate.settings.is_trusted) {
            gate.settings.is_trusted = decide(&request, self.approve.contains(&request.name)).await?;
        }
        Ok(())
    }

    /// The same, for all that a check of these servers would run.
    pub async fn seek_approval_to_check(
        &self,
        gate: &mut Gate<'_>,
        chosen: &[&Locked],
        named: &[String],
    ) -> anyhow::Result<()> {
        let entries: Vec<&Entry> = chosen.iter().filter_map(|locked| gate.entry_in_force(locked).ok()).collect();
        self.seek_approval(gate, &entries, named).await?;
        self.seek_approval_of_settings(gate).await
    }
}

async fn decide(request: &Request, is_given: bool) -> anyhow::Result<bool> {
    let mut is_approved = is_given;
    if !is_given && std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        say(&format!("{} asks for this:\n{}", printable(&request.place), request.shown()));
        say(&format!("Let `{}` run and send as it says, with your variables? [y/N]", printable(&request.name)));
        is_approved = read_line().await.is_some_and(|line| ["y", "yes"].contains(&&*line.trim().to_lowercase()));
    }
    if is_approved {
        request.approve()?;
    }
    Ok(is_approved)
}

/// None at the end of the input. It reads on a thread of its own, so that a signal still ends the command.
pub async fn read_line() -> Option<String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    receiver.await.ok()??.ok()
}

/// The servers that the user names, or all of them.
pub fn chosen<'a>(lock: &'a Lock, names: &[String]) -> anyhow::Result<Vec<&'a Locked>> {
    for name in names {
        ensure!(lock.servers.iter().any(|locked| locked.answers_to(name)), "the lock has no server `{name}`");
    }
    Ok(lock
        .servers
        .iter()
        .filter(|locked| names.is_empty() || names.iter().any(|name| locked.answers_to(name)))
        .collect())
}

pub fn print_report(global: &Global, report: &CheckReport) -> anyhow::Result<Status> {
    match global.format.unwrap_or(Format::Text) {
        Format::Text => print(&report.text())?,
        Format::Json => print_json(&report.json())?,
        Format::Markdown => print(&report.markdown())?,
        Format::Sarif => print_json(&report.sarif())?,
        Format::Github => print(&report.github())?,
        Format::Junit => print(&report.junit())?,
    }
    Ok(status_of(report.level()))
}

pub fn status_of(level: Level) -> Status {
    match level {
        Level::Failure => Status::Breaking,
        Level::Unknown => Status::CouldNotTell,
        Level::Warning | Level::Note => Status::Fine,
    }
}

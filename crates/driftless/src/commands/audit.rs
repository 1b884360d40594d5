//! `audit`: probes how a server's tools really behave.

use std::time::Duration;

use anyhow::Context;
use driftless_capture::{Plan, Server, shown_target};
use driftless_contract::text::printable;
use driftless_contract::{Target, read_json};
use driftless_gate::audit::{self, Wishes};
use driftless_gate::{Configuration, Gate, Settings, Way, oauth};
use driftless_net::IpNet;
use driftless_report::check::{CheckReport, ServerReport};
use serde_json::json;

use crate::observation::{Observer, runnable_targets};
use crate::options::{self, EngineOptions, Global, LaunchOptions};
use crate::output::{print, print_json, say};
use crate::progress::Meter;
use crate::project::{own_places, print_report};
use crate::status::{CouldNotTell, Status};

#[derive(clap::Args)]
#[command(after_help = "Outside the sandbox, only tools that you name or that are marked read-only are called.")]
pub struct Arguments {
    /// npm:NAME[@VERSION], pypi:NAME[@VERSION], a URL, registry:NAME or "cmd:COMMAND LINE"
    target: String,
    /// Probe only this tool, whatever it may change; repeat for more
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// A good call for a tool, where its schema does not give one. It names the tool too
    #[arg(long = "call", value_name = "TOOL=JSON")]
    calls: Vec<String>,
    /// The read that shows what an idempotent tool wrote. It names both
    #[arg(long = "pair", value_name = "WRITE=READ")]
    pairs: Vec<String>,
    /// List the calls, and make none
    #[arg(long)]
    dry_run: bool,
    /// Seconds for a tool to answer
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = options::seconds)]
    call_timeout: Duration,
    /// Confine a cmd: target too, and probe all its tools
    #[arg(long)]
    sandbox: bool,
    /// Let a listing's endpoints be on this private network
    #[arg(long, value_name = "CIDR")]
    allow_net: Vec<IpNet>,
    /// Print the last words of a server that fails
    #[arg(long)]
    show_stderr: bool,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let (target, wishes) = (options::target(&arguments.target)?, arguments.wishes()?);
    let (engine, mut launch) = (arguments.engine.engine()?, arguments.launch.launch()?);
    let mut gate = Gate::new(&engine, own_places()?, Configuration::default(), Settings::default());
    gate.shows_stderr = arguments.show_stderr;
    if let Target::Hosted(url) = &target {
        oauth::sign(&gate.places, &gate.http()?, url, &mut launch).await;
    }
    let observer =
        Observer { engine: &engine, launch: &launch, is_sandboxed: arguments.sandbox, allowed: &arguments.allow_net };
    let mut report = ServerReport::named(&shown_target(&target));
    let meter = Meter::start(&report.name, "probing");
    let (server, target) = server_of(&observer, target).await?;
    let Some(mut live) = gate.connect(Way::direct(server, &target), &mut report).await else {
        drop(meter);
        return print_report(global, &CheckReport { servers: vec![report], ..CheckReport::default() })
            .map(|_| Status::CouldNotTell);
    };
    let plan = gate.plan_audit(&mut live, &wishes, &mut report).await?;
    if arguments.dry_run {
        live.close().await;
        drop(meter);
        return list(global, &plan).map(|()| Status::Fine);
    }
    gate.audit(live, &plan, arguments.call_timeout, &mut report).await;
    engine.prune_cache().await;
    drop(meter);
    print_report(global, &CheckReport { servers: vec![report], ..CheckReport::default() })
}

/// Also returns what a listing stands for.
async fn server_of<'e>(observer: &Observer<'e>, target: Target) -> anyhow::Result<(Server<'e>, Target)> {
    let (listing, target) = match target {
        Target::Listing(name) => {
            let listing = observer.listing(&name).await?;
            let first = runnable_targets(&listing)?.swap_remove(0);
            (Some(listing), first)
        }
        target => (None, target),
    };
    let Target::Package { package, version } = &target else {
        return Ok((observer.server(&target, listing.is_some())?.context("nothing to audit")?, target));
    };
    let catalog = observer.engine.catalog(package).await?;
    let listed = listing.as_ref().and_then(|listing| listing.entry_for(package));
    let started = observer
        .engine
        .start(Plan { listed, ..Plan::new(package, catalog.find(version.as_deref())?, observer.launch) })
        .await?;
    if let Some(server) = started.server.clone().filter(|_| started.recipe().is_some()) {
        return Ok((server, target));
    }
    let why = started.observe().await?.failure.map(|failure| failure.to_string()).unwrap_or_default();
    Err(CouldNotTell(format!("{target} did not start: {why}")).into())
}

fn list(global: &Global, plan: &audit::Plan) -> anyhow::Result<()> {
    if global.wants_json()? {
        return print_json(&json!({"calls": plan.calls().collect::<Vec<_>>(), "problems": plan.notes}));
    }
    plan.notes.iter().for_each(|note| say(&format!("note: {}", [&*note.tool, &note.message].join(" ").trim())));
    let line = |probe: &audit::Probe| {
        let purpose = json!(probe.purpose).as_str().unwrap_or_default().replace('_', " ");
        format!("{purpose:<16}  {}\n", printable(&probe.shown()))
    };
    print(&plan.calls().map(line).collect::<String>())
}

impl Arguments {
    fn wishes(&self) -> anyhow::Result<Wishes> {
        let mut wishes = Wishes { tools: self.tools.clone(), ..Wishes::default() };
        for call in &self.calls {
            let (tool, json) = call.split_once('=').context("--call takes TOOL=JSON")?;
            let call = read_json(json.as_bytes()).ok().filter(|call| call.is_object());
            wishes.calls.insert(
                tool.to_owned(),
                call.with_context(|| format!("the --call for `{tool}` is not a JSON object"))?,
            );
        }
        for pair in &self.pairs {
            let (write, read) = pair.split_once('=').context("--pair takes WRITE=READ")?;
            wishes.pairs.push((write.to_owned(), read.to_owned()));
        }
        Ok(wishes)
    }
}

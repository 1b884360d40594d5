//! `worker` and `crawl`: the service's workers, for good or for one pass.

use std::time::Duration;

use driftless_capture::Engine;
use driftless_crawler::{Capacity, Service, Tally};
use driftless_net::{Guard, IpNet};
use driftless_store::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::status::status_text;
use crate::options::{EngineOptions, Global};
use crate::output::{print, print_json};
use crate::status::Status;
use crate::{logs, signals};

#[derive(clap::Args)]
pub struct WorkerOptions {
    /// Packages in the sandbox at once [default: twice the cores]
    #[arg(long, value_name = "N", env = "DRIFTLESS_WORKERS", value_parser = clap::value_parser!(u16).range(..=1024))]
    pub workers: Option<u16>,
    /// Endpoints visited at once
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u16).range(..=4096))]
    endpoints: u16,
    /// Endpoints of one host visited at once, by all workers together
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    per_host: u16,
    /// Admit endpoints on this private network
    #[arg(long, value_name = "CIDR", env = "DRIFTLESS_ALLOW_NET", value_delimiter = ',')]
    pub allow_net: Vec<IpNet>,
    /// Seconds until the jobs of a worker that has died go to another
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(2..=3600))]
    lease: u64,
    /// How the hosts that are asked can reach you: an email or https: address, sent in User-Agent
    #[arg(long, value_name = "ADDRESS", env = "DRIFTLESS_CONTACT", value_parser = contact)]
    pub contact: Option<Url>,
    #[command(flatten)]
    engine: EngineOptions,
}

fn contact(text: &str) -> Result<Url, &'static str> {
    let is_email = text.contains('@') && !text.contains([':', ' ']);
    let url = Url::parse(&if is_email { format!("mailto:{text}") } else { text.to_owned() }).ok();
    let is_usable = |url: &Url| ["http", "https", "mailto"].contains(&url.scheme()) && url.password().is_none();
    url.filter(is_usable).ok_or("expected an address such as ops@example.com or https://example.com/crawler")
}

impl WorkerOptions {
    /// A service that was set up without a contact must still start, so it is asked for and not demanded.
    fn announce_contact(&self) {
        match &self.contact {
            Some(contact) => driftless_net::set_contact(contact.clone()),
            None if self.engine.registry.as_deref() == Some("official") => tracing::warn!(
                "give the hosts that this crawl asks a way to reach you: pass --contact, or set DRIFTLESS_CONTACT"
            ),
            None => {}
        }
    }
}

#[derive(clap::Args)]
pub struct CrawlArguments {
    /// Exit when nothing is due
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    options: WorkerOptions,
}

/// Runs until `stop`.
pub async fn work(
    global: &Global,
    options: &WorkerOptions,
    store: &Store,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    run_service(global, options, store, stop, false).await.map(drop)
}

async fn run_service(
    global: &Global,
    options: &WorkerOptions,
    store: &Store,
    stop: CancellationToken,
    once: bool,
) -> anyhow::Result<Tally> {
    raise_the_limit_of_open_files();
    options.announce_contact();
    let capacity = Capacity {
        packages: options.workers.map_or(Engine::cores() * 2, usize::from),
        endpoints: options.endpoints.into(),
        per_host: options.per_host.into(),
        lease: Duration::from_secs(options.lease),
        once,
    };
    let guard = Guard::allowing(&options.allow_net);
    let service = Service::new(options.engine.engine()?, store.clone(), global.clock(), guard, capacity)?;
    Ok(service.run(stop).await?)
}

/// The usual soft limit of 1,024 descriptors is less than a crawl's sockets.
fn raise_the_limit_of_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map(|maximum| maximum.min(65_536));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted.max(limit.current), ..limit });
}

pub async fn run(global: &Global, options: WorkerOptions) -> anyhow::Result<Status> {
    logs::start();
    let stop = signals::stop_token()?;
    let store = global.store().await?;
    work(global, &options, &store, stop).await?;
    store.close().await;
    Ok(Status::Fine)
}

pub async fn crawl(global: &Global, CrawlArguments { once, options }: CrawlArguments) -> anyhow::Result<Status> {
    if !once {
        return run(global, options).await;
    }
    logs::start();
    let is_json = global.wants_json()?;
    let clock = global.clock();
    let stop = signals::stop_token()?;
    let store = global.store().await?;
    let tally = run_service(global, &options, &store, stop.clone(), true).await?;
    let status = store.status(clock.now()).await?;
    store.close().await;
    match is_json {
        true => print_json(&json!({"jobs": tally.jobs, "faults": tally.faults, "status": status}))?,
        false => {
            print(&format!("Jobs done: {}. Faults of ours: {}.\n\n{}", tally.jobs, tally.faults, status_text(&status)))?
        }
    }
    Ok(if tally.faults > 0 || stop.is_cancelled() { Status::CouldNotTell } else { Status::Fine })
}

//! `serve`: the pages and the API, with the workers beside them.

use std::net::SocketAddr;

use anyhow::{Context, ensure};
use driftless_net::IpNet;
use driftless_ownership::{Issuer, Verifier};
use driftless_web::Settings;
use tokio::net::TcpListener;
use url::Url;

use super::worker::{WorkerOptions, work};
use crate::options::Global;
use crate::output::print;
use crate::status::Status;
use crate::{logs, signals};

/// It is not an option, since anyone on the machine can read a command line.
const TOKEN_VARIABLE: &str = "DRIFTLESS_OPERATOR_TOKEN";
const MIN_TOKEN_LENGTH: usize = 16;

#[derive(clap::Args)]
#[command(
    after_help = "Operator actions over HTTP need the token in DRIFTLESS_OPERATOR_TOKEN. --workers 0 serves only pages and the API."
)]
pub struct Arguments {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", env = "DRIFTLESS_LISTEN")]
    listen: SocketAddr,
    /// The address that the public uses, for links in feeds and badges and for maintainers' reports [default: the request's host]
    #[arg(long, value_name = "URL", env = "DRIFTLESS_PUBLIC_URL", value_parser = public_url)]
    public_url: Option<Url>,
    /// Where maintainers can dispute a break: an https: or mailto: address
    #[arg(long, value_name = "URL", env = "DRIFTLESS_DISPUTES", value_parser = disputes)]
    disputes: Option<Url>,
    /// A reverse proxy whose X-Forwarded-For names the client
    #[arg(long, value_name = "CIDR", env = "DRIFTLESS_TRUSTED_PROXY", value_delimiter = ',')]
    trusted_proxy: Vec<IpNet>,
    /// Scans that one client may ask for in an hour
    #[arg(long, value_name = "N", default_value_t = 20, env = "DRIFTLESS_SCANS_PER_HOUR")]
    scans_per_hour: u32,
    /// Requested scans that may wait at once, from all clients together
    #[arg(long, value_name = "N", default_value_t = 200, env = "DRIFTLESS_MAX_OPEN_SCANS")]
    max_open_scans: u32,
    /// A CI whose tokens prove who reports for the repositories of HOST; repeat for more
    #[arg(long, value_name = "URL=HOST", env = "DRIFTLESS_OIDC_ISSUER", value_delimiter = ',', default_values = Issuer::DEFAULTS)]
    oidc_issuer: Vec<Issuer>,
    /// The name server to ask for a domain's key [default: this machine's]
    #[arg(long, value_name = "ADDR:PORT", env = "DRIFTLESS_NAME_SERVER")]
    name_server: Option<SocketAddr>,
    #[command(flatten)]
    worker: WorkerOptions,
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()) && url.path() == "/");
    url.ok_or("expected an address without a path, such as https://scores.example")
}

fn disputes(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https", "mailto"].contains(&url.scheme()));
    url.ok_or("expected an address such as https://example.com/issues or mailto:scores@example.com")
}

fn operator_token() -> anyhow::Result<Option<String>> {
    let variable = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
    let token = variable.trim();
    if token.is_empty() {
        return Ok(None);
    }
    ensure!(token.len() >= MIN_TOKEN_LENGTH, "{TOKEN_VARIABLE} needs at least {MIN_TOKEN_LENGTH} characters");
    Ok(Some(token.to_owned()))
}

impl Arguments {
    pub fn has_workers(&self) -> bool {
        self.worker.workers != Some(0)
    }
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let has_workers = arguments.has_workers();
    let Arguments {
        listen,
        public_url,
        disputes,
        trusted_proxy,
        scans_per_hour,
        max_open_scans,
        oidc_issuer,
        name_server,
        mut worker,
    } = arguments;
    worker.contact = worker.contact.or_else(|| disputes.clone()).or_else(|| public_url.clone());
    let operator_token = operator_token()?;
    logs::start();
    let clock = global.clock();
    let stop = signals::stop_token()?;
    let store = global.store().await?;
    let listener = TcpListener::bind(listen).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {listen}; name another address with --listen"))?;
    let address = format!("http://{}", listener.local_addr()?);
    let audience = public_url.as_ref().map_or(address.clone(), |url| url.origin().ascii_serialization());
    let settings = Settings {
        verifier: Some(Verifier::new(audience, oidc_issuer, name_server)?),
        public_url,
        disputes,
        operator_token,
        trusted_proxies: trusted_proxy,
        scans_per_hour,
        max_open_scans,
        clock: Box::new(move || clock.now()),
    };
    print(&format!("Serving on {address}\n"))?;

    // Whichever half ends first takes the other with it.
    let pages = async {
        let _stops = stop.drop_guard_ref();
        tokio::spawn(driftless_web::serve(listener, store.clone(), settings, stop.clone())).await
    };
    let workers = async {
        if !has_workers {
            return Ok(());
        }
        let _stops = stop.drop_guard_ref();
        work(global, &worker, &store, stop.clone()).await
    };
    let (served, worked) = tokio::join!(pages, workers);
    store.close().await;
    served?;
    worked.map(|()| Status::Fine)
}

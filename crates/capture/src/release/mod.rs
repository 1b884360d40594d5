//! Installs a release and finds out how to start it.

mod remedy;

use std::sync::Arc;
use std::time::Duration;

use driftless_contract::text::shortened;
use driftless_contract::{Conditions, Contract, Failure, Package, Phase, Reason, Startup};
use driftless_install::{Additions, Depth, HeldBack, Installed, Request, dependency_cutoff};
use driftless_sources::Release;
use driftless_sources::listing::{ListedPackage, Listing};
use jiff::Timestamp;

pub(crate) use self::remedy::Remedies;
use crate::network::lacks_network;
use crate::observed::CAPTURES_PER_OBSERVATION;
use crate::recipe::{Goal, Search};
use crate::server::Kind;
use crate::{CaptureError, Connection, Engine, Launch, Observed, Outcome, Recipe, Secrets, Server, output};

const MAX_EXECUTABLES_RECORDED: usize = 32;
/// npm names one conflict at a time, and each costs a fetch.
const MAX_HOLD_BACK_RETRIES: usize = 16;

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub package: &'a Package,
    pub release: &'a Release,
    pub additions: &'a Additions,
    /// None for today's dependencies.
    pub cutoff: Option<Timestamp>,
    pub held_back: Option<&'a HeldBack>,
    /// By the clock that dates the captures.
    pub now: Timestamp,
    /// Such as `Node 22`. None for the machine's default.
    pub runtime_line: Option<&'a str>,
    /// Whether its dependencies must come from the default index, since the result will be served.
    pub is_for_the_public: bool,
    pub launch: &'a Launch,
    /// What started another release of this package.
    pub recipe: Option<&'a Recipe>,
    /// What that release listed. A list that lacks some of them may lack a setting.
    pub known_tools: Option<&'a Contract>,
    /// Whether a server that lists some tools is given settings and calls that may bring out more.
    pub seeks_more_tools: bool,
    pub listed: Option<&'a ListedPackage>,
}

impl<'a> Plan<'a> {
    pub fn new(package: &'a Package, release: &'a Release, launch: &'a Launch) -> Self {
        let cutoff = Some(dependency_cutoff(release.published));
        Self {
            package,
            release,
            additions: Additions::NONE,
            cutoff,
            held_back: None,
            now: Timestamp::now(),
            runtime_line: None,
            is_for_the_public: false,
            launch,
            recipe: None,
            known_tools: None,
            seeks_more_tools: launch.is_empty(),
            listed: None,
        }
    }

    fn request(self, depth: Depth) -> Request<'a> {
        let Self { package, release, additions, cutoff, held_back, now, runtime_line, is_for_the_public, .. } = self;
        let must_match_npm = false;
        Request {
            package,
            release,
            additions,
            cutoff,
            held_back,
            now,
            depth,
            must_match_npm,
            runtime_line,
            is_for_the_public,
        }
    }

    fn depth(&self) -> Depth {
        self.recipe.map(|recipe| recipe.depth).unwrap_or_default()
    }
}

/// A release that has been installed before it is known how to start it.
pub struct Unstarted {
    depth: Depth,
    installed: Result<Arc<Installed>, Failure>,
}

/// A release whose first run is under way, or has failed.
pub struct Started<'e> {
    /// Holds the installed files.
    pub server: Option<Server<'e>>,
    first_run: Result<Connection, Failure>,
    startup: Option<Startup>,
}

impl<'e> Started<'e> {
    /// The recipe, if it worked.
    pub fn recipe(&self) -> Option<&Recipe> {
        if self.first_run.is_err() {
            return None;
        }
        self.server.as_ref()?.recipe()
    }

    /// Late tools may be missing from it.
    pub fn first_list(&self) -> Option<&Contract> {
        Some(&self.first_run.as_ref().ok()?.contract)
    }

    /// For a release that is known to list all its tools at once.
    pub fn skip_waiting(&mut self) {
        if let Some(server) = &mut self.server {
            server.settle = Duration::ZERO;
        }
    }

    /// What `observe` will give if every run lists what this one did at first, without the other lists.
    /// None where the first list is known to be a part.
    pub fn expected(&self) -> Option<Observed> {
        let set_up = self.set_up();
        let (Ok(connection), Some(server)) = (&self.first_run, &self.server) else {
            return Some(Observed { failure: self.first_run.as_ref().err().cloned(), ..set_up });
        };
        if connection.contract.entries().is_empty() || self.recipe()?.listing_tool.is_some() {
            return None;
        }
        let list = server.secrets.scrub_contract(connection.contract.clone());
        Some(Observed { captures: vec![list; CAPTURES_PER_OBSERVATION], conditions: server.conditions(), ..set_up })
    }

    pub async fn observe(self) -> Result<Observed, CaptureError> {
        let Observed { dependencies, notes, recipe, startup, .. } = self.set_up();
        let observed = match (self.first_run, &self.server) {
            (Ok(connection), Some(server)) => server.observe_unless_offline(connection).await?,
            (first_run, _) => Observed { failure: first_run.err(), ..Observed::default() },
        };
        Ok(Observed { dependencies, notes, recipe, startup, ..observed })
    }

    /// How it was installed and started, with no capture.
    fn set_up(&self) -> Observed {
        let (recipe, startup) = (self.recipe().cloned(), self.startup.clone());
        let mut observed = Observed { recipe, startup, ..Observed::default() };
        if let Some(installed) = self.server.as_ref().and_then(Server::installed) {
            observed.dependencies = installed.contents.dependencies.clone();
            observed.notes = installed.notes.clone();
        }
        observed.notes.extend(self.recipe().and_then(Recipe::note));
        observed
    }
}

impl Server<'_> {
    /// A server that gets its tools over a network may list none, and only say why on the side.
    async fn observe_unless_offline(&self, connection: Connection) -> Result<Observed, CaptureError> {
        let output = connection.output();
        let observed = self.observe_from(connection).await?;
        let is_empty = observed.captures.first().is_some_and(|list| list.entries().is_empty());
        if !is_empty || !lacks_network(&output) {
            return Ok(observed);
        }
        let failure = Failure::new(Phase::List, Reason::Unreachable, "it listed no tool").with_stderr(output);
        Ok(self.diagnose_and_scrub(failure).into())
    }

    /// None unless it is an installed release.
    pub fn conditions(&self) -> Option<Conditions> {
        let Kind::Release(installed, recipe) = &self.kind else { return None };
        let names = installed.contents.executables.iter().map(|executable| &executable.name);
        let others = names.filter(|name| **name != recipe.executable).take(MAX_EXECUTABLES_RECORDED);
        let other_executables = others.map(|name| shortened(name, 100)).collect();
        Some(recipe.add_to(Conditions { other_executables, ..installed.conditions.clone() }))
    }

    /// The same release, started as another was. It keeps its own executable if it lacks the other's.
    pub(crate) fn launched_like(&self, other: &Recipe) -> Self {
        let mut server = self.clone();
        if let Kind::Release(installed, recipe) = &mut server.kind {
            recipe.args = other.args.clone();
            recipe.env = other.env.clone();
            recipe.files = other.files.clone();
            recipe.widening = other.widening;
            recipe.listing_tool = other.listing_tool.clone();
            if installed.executable(&other.executable).is_some() {
                recipe.executable = other.executable.clone();
            }
        }
        server
    }
}

impl Engine {
    async fn install(&self, request: Request<'_>) -> Outcome<Arc<Installed>> {
        let _core = self.reserve_core().await;
        let installed = self.install_holding_back_what_it_allows(request).await?;
        Ok(installed.map(Arc::new).map_err(|failure| output::cleaned(failure, &Secrets::default())))
    }

    /// By demanding one newer dependency, a release does not answer for all the others that moved.
    async fn install_holding_back_what_it_allows(&self, request: Request<'_>) -> Outcome<Installed> {
        // Unboxed, its future nests too deeply for the compiler in the crates above.
        let mut installed = Box::pin(self.install_by_kind(request)).await?;
        let Some(mut held_back) = request.held_back.cloned() else { return Ok(installed) };
        for _ in 0..MAX_HOLD_BACK_RETRIES {
            let Err(failure) = &installed else { break };
            let Some(fewer) = held_back.without_conflicts_in(failure) else { break };
            held_back = fewer;
            installed = Box::pin(self.install_by_kind(Request { held_back: Some(&held_back), ..request })).await?;
        }
        Ok(installed)
    }

    /// Installs a release to be run with a known recipe, and does not start it.
    pub(crate) async fn prepare(&self, plan: Plan<'_>, recipe: &Recipe) -> Outcome<Server<'_>> {
        let installed = self.install(plan.request(recipe.depth)).await?;
        Ok(installed.map(|installed| self.release_server(plan, installed, recipe.clone()).numbered_as_repeat()))
    }

    /// As `prepare`, but with npm wherever bun could have installed other files.
    pub(crate) async fn prepare_as_users_do(&self, plan: Plan<'_>, recipe: &Recipe) -> Outcome<Server<'_>> {
        let installed = self.install(Request { must_match_npm: true, ..plan.request(recipe.depth) }).await?;
        Ok(installed.map(|installed| self.release_server(plan, installed, recipe.clone()).numbered_as_repeat()))
    }

    fn release_server(&self, plan: Plan<'_>, installed: Arc<Installed>, recipe: Recipe) -> Server<'_> {
        Server::new(self, Kind::Release(installed, recipe), &plan.package.clone().into(), plan.launch)
    }

    pub async fn start(&self, plan: Plan<'_>) -> Result<Started<'_>, CaptureError> {
        let unstarted = self.install_ahead(plan).await?;
        self.start_installed(plan, unstarted).await
    }

    /// Downloads the runtime that it asks for, if the machine lacks it. No core is held meanwhile.
    pub async fn provide_runtime(&self, plan: Plan<'_>) -> Result<(), CaptureError> {
        if plan.release.origin.is_none() {
            self.installer().await?.provide_runtime(plan.request(plan.depth())).await;
        }
        Ok(())
    }

    pub async fn install_ahead(&self, plan: Plan<'_>) -> Result<Unstarted, CaptureError> {
        let depth = plan.depth();
        Ok(Unstarted { depth, installed: self.install(plan.request(depth)).await? })
    }

    /// Installs it again, if the plan has since come to need another depth.
    pub async fn start_installed(&self, plan: Plan<'_>, mut unstarted: Unstarted) -> Result<Started<'_>, CaptureError> {
        if unstarted.depth != plan.depth() {
            unstarted = self.install_ahead(plan).await?;
        }
        let installed = match unstarted.installed {
            Ok(installed) => installed,
            Err(failure) => return Ok(Started { server: None, first_run: Err(failure), startup: None }),
        };
        let listed = self.listed_entry(plan, &installed).await;
        let goal = Goal {
            package: plan.package,
            listed: listed.as_ref(),
            known: plan.recipe,
            known_tools: plan.known_tools,
            has_user_arguments: !plan.launch.args.is_empty(),
            seeks_more_tools: plan.seeks_more_tools,
        };
        let search = Search::new(goal, &installed);
        let mut server = self.release_server(plan, installed, Recipe::default());
        let first_run = server.first_run(plan, search).await?;
        let executable = server.recipe().filter(|_| first_run.is_ok()).map(|recipe| recipe.executable.as_str());
        let startup = server.installed().map(|installed| installed.startup(plan.release, executable));
        Ok(Started { server: Some(server), first_run, startup })
    }

    /// From the caller, else the package's own `server.json`, else the registry listing that the package claims.
    async fn listed_entry(&self, plan: Plan<'_>, installed: &Installed) -> Option<ListedPackage> {
        let entry = |listing: Listing| listing.entry_for(plan.package).cloned();
        let contents = &installed.contents;
        if let Some(listed) = plan.listed {
            return Some(listed.clone());
        }
        let packaged = contents.server_json.as_ref().and_then(|json| entry(Listing::from_json(json)));
        if packaged.is_some() || plan.recipe.is_some() {
            return packaged;
        }
        let name = plan.release.listing_name.as_deref().or_else(|| listing_name_in(&contents.readme))?;
        let registry = self.settings.registry.as_ref()?;
        let listing = registry.latest(name).await.ok()?;
        entry(listing)
    }
}

fn listing_name_in(readme: &str) -> Option<&str> {
    let (_, rest) = readme.split_once("mcp-name:")?;
    rest.split_whitespace().next()
}

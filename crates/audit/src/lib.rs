//! Probes how a server's tools really behave.

mod effects;
mod plan;
mod probes;
mod run;

use driftless_capture::redacted_target;
use driftless_contract::Target;
use driftless_gate::{Connector, LaunchRecipe};
use driftless_report::check::ServerReport;
use driftless_scan::ScanError;
use driftless_scan::resolve::Resolver;

pub use plan::{Plan, PlanError, Selection};
pub use probes::{Probe, Purpose};
pub use run::Audit;

pub enum Started<'e> {
    /// No tool has been called yet.
    Ready(Box<Audit<'e>>),
    /// The report says why.
    NoAnswer(Box<ServerReport>),
}

/// Of a listing, the first member is taken.
pub async fn start<'e>(
    connector: Connector<'e>,
    resolver: &Resolver<'e>,
    target: &Target,
) -> Result<Started<'e>, ScanError> {
    let resolved = resolver.resolve_one(target).await?;
    let server = resolver.ready_server(&resolved).await?;
    let recipe = LaunchRecipe::new(server, matches!(resolved.target(), Target::Hosted(_)));
    let mut report = ServerReport::named(&redacted_target(target));
    let Some(mut server) = connector.connect(recipe, &mut report).await else {
        return Ok(Started::NoAnswer(Box::new(report)));
    };
    // The plan must have the late tools too.
    server.settle(connector.settle_time()).await;
    server.describe(&mut report);
    Ok(Started::Ready(Box::new(Audit::new(connector, server, report))))
}

//! The public service: pages, the JSON API, feeds, badges and an MCP server. It serves only the public profile.

mod address;
mod admission;
mod allowance;
mod api;
mod app;
mod cached;
mod choosing;
mod escape;
mod finding;
mod freshness;
mod http;
mod limiter;
mod lookup;
mod mcp;
mod pages;
mod problem;
mod reports;
mod scans;
mod show;
mod sought;
mod stats;
mod steps;
mod unread;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use driftless_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use app::Settings;
pub use mcp::serve_stdio;

use crate::app::App;
use crate::problem::Result;

/// Serves until `stop`, and then finishes the requests in hand.
pub async fn serve(listener: TcpListener, store: Store, settings: Settings, stop: CancellationToken) {
    http::listen(listener, router(store, settings), stop).await;
}

/// Every route. A request needs the client's address as its `ConnectInfo`.
pub fn router(store: Store, settings: Settings) -> Router {
    let app = App::new(store, settings);
    let (api, document) = api::routes();
    let for_programs = api
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route_service("/mcp", mcp::over_http(app.clone()));
    let routes = Router::new().merge(http::open_to_all_origins(for_programs)).merge(pages::routes(&document));
    let unread = app.unread.clone();
    http::guarded(routes.with_state(app), unread)
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    app.store.ping().await?;
    Ok("ok\n")
}

async fn metrics(State(app): State<App>) -> Result<String> {
    let measure = async { app.store.status(app.now()).await.map(|status| status.metrics()) };
    let text = app.metrics.get(measure).await?;
    Ok(text.to_string())
}

//! `mcp`: the stored scores as an MCP server on standard input and output.

use driftless_web::Settings;

use crate::options::Global;
use crate::status::Status;

pub async fn run(global: &Global) -> anyhow::Result<Status> {
    let clock = global.clock();
    let store = global.store().await?;
    driftless_web::serve_stdio(store.clone(), Settings::read_only(move || clock.now())).await?;
    store.close().await;
    Ok(Status::Fine)
}

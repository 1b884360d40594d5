//! A server built on the official Rust SDK.

use std::sync::Arc;

use rmcp::transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};

use crate::support::{Loopback, Machine, each};

#[track_caller]
pub fn assert_greets(machine: &Machine, arguments: &[&str]) {
    assert_eq!(each(&machine.run(&[&["capture"], arguments].concat()).exits(0).json()["tools"], "name"), "greet");
}

#[derive(Clone)]
struct Greeter;

#[tool_router]
impl Greeter {
    #[tool(description = "Says hello")]
    fn greet(&self) -> String {
        "Hello".into()
    }
}

#[tool_handler]
impl ServerHandler for Greeter {}

#[test]
fn rmcp_is_captured_over_both_of_its_transports() {
    let (machine, runtime) = (Machine::new(), tokio::runtime::Runtime::new().unwrap());
    let service =
        StreamableHttpService::new(|| Ok(Greeter), Arc::new(LocalSessionManager::default()), Default::default());
    assert_greets(&machine, &[&Loopback::serve(axum::Router::new().nest_service("/mcp", service)).url("/mcp")]);

    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let relay = format!(
        "process.stdin.pipe(net.connect({}, '127.0.0.1')).pipe(process.stdout)",
        listener.local_addr().unwrap().port()
    );
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(async { Greeter.serve(stream).await.unwrap().waiting().await });
        }
    });
    assert_greets(&machine, &[&format!("cmd:node -e \"{relay}\"")]);
}

//! `scan` of a hosted endpoint.

use serde_json::json;

use crate::support::{Behaviour, Endpoints, Machine, each, tools};

#[test]
fn an_endpoint_is_scored_from_visit_to_visit() {
    let (machine, endpoints) = (Machine::new(), Endpoints::start());
    let url = endpoints.set("/mcp", Behaviour::Lists(tools("a b")));
    let first = machine.json(&["scan", &url, "--now", "2026-06-29T10:00:00Z"]);
    assert_eq!((&first["status"], &first["score"]), (&json!("building"), &json!(51)));
    endpoints.set("/mcp", Behaviour::Lists(tools("a")));
    let second = machine.json(&["scan", &url, "--now", "2026-06-30T18:00:00Z"]);
    assert_eq!((&second["status"], each(&second["changes"][0]["findings"], "tool")), (&json!("unstable"), "b".into()));
    assert!(endpoints.take_seen().iter().all(|seen| seen.method != "tools/call"));
}

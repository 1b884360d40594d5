//! `proxy`, `adapt` and `usage`, with a server that answers each request with the text that it got.

mod adapt;
mod enforce;
mod install;
mod passing;
mod sdks;
mod usage;

use serde_json::{Value, json};

use crate::support::{Background, StdioClient, Team, fixture_path};

const TRANSPORTS: [&str; 3] = ["stdio", "http", "sse"];

/// A project that has locked the mirror server as `s`.
struct Mirror {
    team: Team,
    hosted: Option<Background>,
}

impl Mirror {
    fn locked(transport: &str, tools: Value) -> Self {
        let team = Team::new();
        let file = team.write("tools.json", json!({"tools": tools}).to_string());
        let script = fixture_path("mirror.js").display().to_string();
        let arguments = [script.as_str(), transport, &file];
        let hosted = (transport != "stdio").then(|| Background::listening(&mut team.command_of("node", &arguments)));
        team.configure(json!({"s": match &hosted {
            Some((_, url)) => json!({"type": transport, "url": url}),
            None => json!({"command": "node", "args": arguments}),
        }}));
        team.trusting("lock").exits(0);
        Self { team, hosted: hosted.map(|(process, _)| process) }
    }

    fn lists(&self, tools: Value) {
        self.offers(json!({"tools": tools}));
    }

    fn offers(&self, all: Value) {
        let written = self.team.write("tools.new", all.to_string());
        std::fs::rename(&written, written.replace("tools.new", "tools.json")).unwrap();
    }

    fn proxy(&self, options: &str) -> StdioClient {
        StdioClient::start(&mut self.team.command(&format!("proxy s --config .mcp.json {options}")))
    }

    fn client(&self, options: &str) -> StdioClient {
        let mut client = self.proxy(options);
        client.initialize("2025-11-25");
        client
    }
}

fn taking(name: &str, properties: Value, required: &[&str]) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

fn find(orders: &[&str]) -> Value {
    taking("find", json!({"text": {"type": "string"}, "sort": {"enum": orders}}), &["text"])
}

/// The `params` of the call that reached the server.
#[track_caller]
fn received(result: &Value) -> Value {
    serde_json::from_str::<Value>(result["got"].as_str().unwrap_or_else(|| panic!("{result}"))).unwrap()["params"]
        .take()
}

#[track_caller]
fn refusal(result: &Value) -> &str {
    assert!(result["isError"] == true && result.get("got").is_none(), "{result}");
    result["content"][0]["text"].as_str().unwrap()
}

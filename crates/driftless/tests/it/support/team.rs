//! A project folder and a home folder of a test's own, for the commands that read client configurations.

use std::process::Command;

use serde_json::{Value, json};

use super::{Machine, Ran, fixture_path};

pub struct Team {
    pub machine: Machine,
    /// Variables for every command.
    pub env: Vec<(String, String)>,
}

impl Team {
    pub fn new() -> Self {
        Self::on(Machine::new())
    }

    pub fn on(machine: Machine) -> Self {
        machine.write("project/.git/HEAD", "");
        machine.write("home/.keep", "");
        Self { machine, env: Vec::new() }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn folder(&self) -> String {
        self.machine.path("project").canonicalize().unwrap().display().to_string()
    }

    /// Into the project's folder, or with `~/` into the home folder. Returns the path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = name.strip_prefix("~/").map_or(format!("project/{name}"), |name| format!("home/{name}"));
        self.machine.write(&path, contents)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.machine.path("project").join(name)).unwrap_or_default()
    }

    /// Writes the project's `.mcp.json`.
    pub fn configure(&self, servers: Value) {
        self.write(".mcp.json", format!("{:#}", json!({"mcpServers": servers})));
    }

    /// An entry for the plain fixture server. Calling it again changes the server and not the entry.
    pub fn server(&self, name: &str, fixture: Value) -> Value {
        let target = self.machine.own_server(&format!("servers/{name}"), &fixture);
        json!({"command": "node", "args": [target.strip_prefix("cmd:node ").unwrap()]})
    }

    /// The arguments are split at spaces.
    pub fn command(&self, line: &str) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_driftless"), &line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn command_of(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.machine.command_of(program, arguments);
        for moved in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"] {
            command.env_remove(moved);
        }
        command.current_dir(self.folder()).env("HOME", self.machine.path("home")).envs(self.env.clone());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Runs with the project's `.mcp.json` named, and so trusted.
    pub fn trusting(&self, line: &str) -> Ran {
        self.run(&format!("{line} --config .mcp.json"))
    }
}

/// An entry for the notes server, with these arguments.
pub fn notes(words: &str) -> Value {
    let script = fixture_path("notes.js").display().to_string();
    json!({"command": "node", "args": ([&*script].into_iter().chain(words.split_whitespace()).collect::<Vec<_>>())})
}

impl Ran {
    /// Each server of a JSON report as `name=outcome`, with spaces between.
    pub fn outcomes(&self) -> String {
        let json = self.json();
        let servers = json["servers"].as_array().unwrap().iter();
        servers
            .map(|server| format!("{}={}", server["name"], server["outcome"]).replace('"', ""))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

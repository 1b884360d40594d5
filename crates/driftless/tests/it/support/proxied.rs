//! A client that speaks to a process line by line.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Background, Ran};

pub struct StdioClient {
    pub process: Background,
    lines: Receiver<String>,
    /// The lines that came while a reply was awaited.
    pub passed_over: Vec<String>,
    last_id: u64,
}

impl StdioClient {
    pub fn start(command: &mut Command) -> Self {
        let mut process =
            Background::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let output = BufReader::new(process.0.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, lines, passed_over: Vec::new(), last_id: 0 }
    }

    /// Returns the server's greeting.
    pub fn initialize(&mut self, revision: &str) -> Value {
        let info = json!({"name": "test", "version": "1"});
        let reply =
            self.ask("initialize", json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info}));
        self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        reply["result"].clone()
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        self.lines.recv_timeout(Duration::from_secs(60)).expect("a line")
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string());
        self.reply_to(json!(self.last_id))
    }

    #[track_caller]
    pub fn reply_to(&mut self, id: Value) -> Value {
        loop {
            let line = self.line();
            match serde_json::from_str::<Value>(&line) {
                Ok(reply) if reply["id"] == id && reply.get("method").is_none() => return reply,
                _ => self.passed_over.push(line),
            }
        }
    }

    /// Over all pages, by name.
    pub fn tools(&mut self) -> Value {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.ask("tools/list", params)["result"].take();
            tools.extend(page["tools"].as_array().unwrap().clone());
            params = json!({"cursor": page["nextCursor"]});
            if page["nextCursor"].is_null() {
                tools.sort_by_key(|tool| tool["name"].to_string());
                return tools.into();
            }
        }
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"].take()
    }

    pub fn close(mut self) -> Ran {
        self.process.0.stdin = None;
        self.wait()
    }

    pub fn wait(mut self) -> Ran {
        let (mut log, mut stderr) = (self.process.0.stderr.take().unwrap(), String::new());
        log.read_to_string(&mut stderr).unwrap();
        let status = self.process.0.wait().unwrap().code().unwrap_or(-1);
        Ran { status, stdout: Vec::from_iter(self.lines.try_iter()).join("\n"), stderr }
    }
}

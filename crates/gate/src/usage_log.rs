//! Reads calls from a gateway's log, in JSON Lines.

use driftless_contract::read_text;
use serde::Serialize;
use serde_json::Value;

use crate::{GateError, Locked, UsageRecord};

/// Where logs have each part of a call, as JSON Pointers.
const TOOL: [&str; 5] = ["/params/name", "/tool", "/tool_name", "/toolName", "/name"];
const ARGUMENTS: [&str; 6] = ["/params/arguments", "/arguments", "/args", "/tool_input", "/input", "/params"];
const SERVER: [&str; 3] = ["/server", "/server_name", "/serverName"];

#[derive(Default, Serialize)]
pub struct Imported {
    #[serde(skip)]
    pub record: UsageRecord,
    pub calls: usize,
    /// Calls of a server or a tool that the lock lacks.
    pub not_locked: usize,
    /// Lines that hold no call with its arguments.
    pub other_lines: usize,
}

struct LoggedCall<'a> {
    server: Option<&'a str>,
    tool: &'a str,
    arguments: Value,
}

/// A call that names no server goes to the one of `servers` that has its tool. An error never quotes the log.
pub fn read_call_log(bytes: &[u8], servers: &[&Locked]) -> Result<Imported, GateError> {
    let text = read_text(bytes).map_err(|error| GateError::Input(error.to_string()))?;
    let mut imported = Imported::default();
    let lines = text.trim_end_matches('\x1a').split_inclusive('\n').flat_map(|line| line.trim_end().split('\r'));
    for (line, number) in lines.zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let error = |why: String| GateError::Input(format!("line {number}: {why}"));
        let json: Value = serde_json::from_str(line)
            .map_err(|cause| error(format!("it is not JSON, from column {}", cause.column())))?;
        let Some(call) = LoggedCall::of(&json) else {
            imported.other_lines += 1;
            continue;
        };
        let may_be_meant = |locked: &&&Locked| {
            call.server.is_none_or(|name| locked.is_named_by(name))
                && locked.contract.tools().any(|tool| tool.name() == call.tool)
        };
        let mut meant = servers.iter().filter(may_be_meant);
        let Some(locked) = meant.next() else {
            imported.not_locked += 1;
            continue;
        };
        if let Some(other) = meant.find(|other| other.name != locked.name) {
            return Err(error(format!(
                "`{}` and `{}` both have its tool; name one with --server",
                locked.name, other.name
            )));
        }
        imported.calls += usize::from(imported.record.add_call(locked, None, call.tool, &call.arguments));
    }
    Ok(imported)
}

impl<'a> LoggedCall<'a> {
    fn of(line: &'a Value) -> Option<Self> {
        let is_a_request = line.get("method").is_some() && line.pointer(TOOL[0]).is_some();
        if line.get("method").is_some_and(|method| method != "tools/call") {
            return None;
        }
        let text_at = |pointers: &[&str]| pointers.iter().find_map(|pointer| line.pointer(pointer)?.as_str());
        let (tools, places) = if is_a_request { (&TOOL[..1], &ARGUMENTS[..1]) } else { (&TOOL[1..], &ARGUMENTS[1..]) };
        let arguments = match places.iter().find_map(|pointer| line.pointer(pointer)) {
            Some(Value::String(text)) => serde_json::from_str(text).ok()?,
            Some(arguments) => arguments.clone(),
            // Another line without them may be a result, or a call whose arguments were not logged.
            None => is_a_request.then_some(Value::Null)?,
        };
        let name = text_at(tools)?;
        // As Claude Code and Codex name a server's tool.
        let (server, tool) = match name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            Some((server, tool)) => (Some(server), tool),
            None => (text_at(&SERVER), name),
        };
        (arguments.is_object() || arguments.is_null()).then_some(Self { server, tool, arguments })
    }
}

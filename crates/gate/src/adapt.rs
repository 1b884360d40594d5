//! Proposes adapters for a server's broken tools, and writes them into `driftless.toml`.

use std::collections::BTreeSet;

use driftless_clients::{EditedText, FileError};
use driftless_contract::Contract;
use driftless_contract::text::printable;
use driftless_diff::adapter::{Adapter, propose};
use driftless_report::adapt::{AdaptReport, AdaptedTool, Origin};
use driftless_report::check::ServerReport;
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table};

use crate::adapters::has_changed;
use crate::files::{rewrite, write_shared};
use crate::{Gate, GateError, Locked};

impl Gate<'_> {
    /// Starts or reaches the server. Nothing is written.
    pub async fn adapt(&self, label: &str, locked: &Locked) -> AdaptReport {
        let mut server = ServerReport::named(label);
        let listed = self.confirmed_list(locked, &mut server).await;
        let tools = listed.map(|listed| self.adapted_tools(locked, &listed, &server)).unwrap_or_default();
        let mut report = AdaptReport { server, tools, ..AdaptReport::default() };
        let adapters = self.adapters_after(&report, locked);
        report.is_approved =
            adapters == self.settings.of(&locked.name).adapters && self.unapproved_adapters(&locked.name).is_none();
        // All that `--yes` would approve is shown.
        report.settings = with_adapters("", &locked.name, &adapters).unwrap_or_default();
        report
    }

    async fn confirmed_list(&self, locked: &Locked, report: &mut ServerReport) -> Option<Contract> {
        let entry = self.entry_in_force(locked).map_err(|problem| report.problems.push(*problem)).ok()?;
        let server = self.connect_entry(entry, Some(locked), report).await?;
        let server = self.compare_and_confirm(server, locked, report).await?;
        let listed = server.contract.clone();
        server.close().await;
        Some(listed)
    }

    fn adapted_tools(&self, locked: &Locked, listed: &Contract, report: &ServerReport) -> Vec<AdaptedTool> {
        let written = &self.settings.of(&locked.name).adapters;
        let findings = [&report.findings[..], &report.milder].concat();
        let broken = findings.iter().filter(|finding| finding.is_breaking()).map(|finding| finding.tool.as_str());
        let with_adapter = written.iter().map(|adapter| adapter.tool.as_str());
        let names: BTreeSet<&str> =
            broken.chain(with_adapter.filter(|tool| has_changed(tool, &locked.contract, listed))).collect();
        let verified = |adapter: Adapter, origin: Origin| {
            let (cautions, refusal) = match adapter.verify(&locked.contract, listed) {
                Ok(cautions) => (cautions, None),
                Err(refusal) => (Vec::new(), Some(*refusal)),
            };
            AdaptedTool {
                tool: adapter.tool.clone(),
                origin,
                adapter: Some(adapter),
                cautions,
                refusal,
                breaks: Vec::new(),
            }
        };
        let row = |tool: &str| {
            let own =
                written.iter().find(|adapter| adapter.tool == tool).map(|own| verified(own.clone(), Origin::Written));
            let proposal = || propose(tool, &findings, &locked.contract, listed).filter(is_readable);
            let best = match own {
                Some(own) if own.fits() => Some(own),
                own => match proposal().map(|adapter| verified(adapter, Origin::Proposed)) {
                    Some(proposed) if proposed.fits() => Some(proposed),
                    proposed => own.or(proposed),
                },
            };
            let breaks =
                findings.iter().filter(|finding| finding.tool == tool && finding.is_breaking()).cloned().collect();
            AdaptedTool { tool: tool.to_owned(), breaks, ..best.unwrap_or_default() }
        };
        names.into_iter().map(row).collect()
    }

    /// Those that are written, with each proposal that fits in place of its tool's.
    fn adapters_after(&self, report: &AdaptReport, locked: &Locked) -> Vec<Adapter> {
        let proposed = Vec::from_iter(report.proposals().cloned());
        let written = self.settings.of(&locked.name).adapters.iter();
        let kept = written.filter(|adapter| !proposed.iter().any(|other| other.tool == adapter.tool));
        kept.chain(&proposed).cloned().collect()
    }

    /// Writes the proposals of a report, and approves them with the server's other adapters.
    pub fn accept_adapters(&self, report: &mut AdaptReport, locked: &Locked) -> Result<(), GateError> {
        let path = &self.settings.path;
        let proposed = Vec::from_iter(report.proposals().cloned());
        if !proposed.is_empty() {
            let bytes = if path.exists() {
                std::fs::read(path).map_err(|error| FileError::new(path, error))?
            } else {
                Vec::new()
            };
            let mut file = EditedText::of(path, &bytes)?;
            let edited =
                with_adapters(&file.text, &locked.name, &proposed).map_err(|why| FileError::unwritten(path, why))?;
            file.text = edited.replace("\r\n", "\n").replace('\n', file.line_end());
            if path.exists() { rewrite(path, &file.bytes())? } else { write_shared(path, &file.text)? }
        }
        self.request_for_adapters(&locked.name, &self.adapters_after(report, locked)).approve()?;
        report.is_approved = true;
        Ok(())
    }
}

/// The user approves what they can see, and the names in a proposal are the server's.
fn is_readable(adapter: &Adapter) -> bool {
    let text = json!(adapter).to_string();
    printable(&text) == text
}

/// The settings with these adapters last, in place of any for the same tools.
fn with_adapters(settings: &str, server: &str, adapters: &[Adapter]) -> Result<String, String> {
    let mut document: DocumentMut = settings.parse().map_err(|_| "it is not valid TOML")?;
    let inline = || format!("the settings of `{server}` are an inline table or list; write them under headers");
    let mut table = document.as_table_mut();
    for key in ["servers", server] {
        let mut implied = Table::new();
        implied.set_implicit(true);
        table = table.entry(key).or_insert(Item::Table(implied)).as_table_mut().ok_or_else(inline)?;
    }
    let list =
        table.entry("adapters").or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut().ok_or_else(inline)?;
    list.retain(|written| !adapters.iter().any(|new| written.get("tool").and_then(Item::as_str) == Some(&new.tool)));
    list.extend(adapters.iter().map(table_of));
    Ok(document.to_string())
}

/// With one rule on each line.
fn table_of(adapter: &Adapter) -> Table {
    let mut table = Table::new();
    for (key, json) in json!(adapter).as_object().into_iter().flatten() {
        let mut value = toml_value(json);
        if let Some(rules) = value.as_array_mut() {
            rules.iter_mut().for_each(|rule| rule.decor_mut().set_prefix("\n  "));
            rules.set_trailing_comma(true);
            rules.set_trailing("\n");
        }
        table.insert(key, value.into());
    }
    table
}

fn toml_value(json: &Value) -> toml_edit::Value {
    match json {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::Array(items) => items.iter().map(toml_value).collect(),
        Value::Object(members) => {
            InlineTable::from_iter(members.iter().map(|(key, inner)| (key, toml_value(inner)))).into()
        }
        Value::String(_) | Value::Null => json.as_str().unwrap_or_default().into(),
    }
}
